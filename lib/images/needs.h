/* Holds a split image against what its kernels need. On a GPU, a kernel that has too little fails
 * with no word of why, or gives wrong results. */
#pragma once

#include "lib/images/usage.h"

/* Each returns NULL, or what is wrong, as the rest of a sentence. */
const char *needs_check_amdgpu(struct arena *arena, const char *processor, struct usage kernels,
                               const struct image_needs *needs);
const char *needs_check_cubin(struct arena *arena, struct usage kernels, struct usage functions,
                              const struct image_needs *needs);
const char *needs_check_openmp_modes(struct arena *arena, struct bytes image);
