/* Finds the device image in a HIP program's offload bundle. */
#pragma once

#include "device/image.h"

/* Loads the first image that can be emulated. The bundle may be compressed. */
struct image *bundle_load(const char *bundle);
