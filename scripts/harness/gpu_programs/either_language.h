// For programs that compile both as CUDA and as OpenMP.
#pragma once

#include "check.h"

#ifdef __CUDA__
#define DEVICE __device__
#define KERNEL __global__
#define BEGIN_DEVICE
#define END_DEVICE
#define ON_ONE_THREAD
#define LAUNCH(kernel) kernel<<<1, 1>>>
#define COMPUTE(out, rounds, step) compute(out, rounds, [](unsigned x) { return step; });
#else
#define DEVICE
#define KERNEL
#define BEGIN_DEVICE _Pragma("omp begin declare target")
#define END_DEVICE _Pragma("omp end declare target")
#define ON_ONE_THREAD _Pragma("omp target")
#define LAUNCH(kernel) kernel
#endif
