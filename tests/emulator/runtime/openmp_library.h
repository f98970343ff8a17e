/* What an OpenMP program registers: its images, and its table of kernels and variables. The
 * structures are those of LLVM 19's libomptarget. */
#pragma once

#include "device/kernel.h"

/* Loads the images that are not yet loaded, and runs their constructors. Every construct starts so.
 */
void openmp_load_libraries(void);

/* The kernel that a target region's host address stands for. */
struct kernel openmp_kernel(const void *host_address);

/* The stack that libomptarget gives each lane of a kernel whose stack is dynamic. */
uint32_t openmp_dynamic_stack_bytes(void);
