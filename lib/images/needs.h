/* Holds a split image against what its kernels need. On a GPU, a kernel that has too little fails
 * with no word of why, or gives wrong results. */
#pragma once

#include "lib/images/usage.h"

/* Both are NULL if there is none. */
struct kernel_fault {
    const char *kernel;
    const char *text; /* the rest of a sentence about it */
};

struct kernel_fault needs_check_amdgpu(struct arena *arena, const char *processor,
                                       struct usage kernels, const struct image_needs *needs);
struct kernel_fault needs_check_cubin(struct arena *arena, struct usage kernels,
                                      struct usage functions, const struct image_needs *needs);
struct kernel_fault needs_check_openmp_modes(struct arena *arena, struct bytes image);
