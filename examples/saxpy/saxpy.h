#pragma once

#include <hip/hip_runtime.h>

// It is in another file than its caller, so the program needs a device link.
__device__ float blend(float a, float x, float y);
