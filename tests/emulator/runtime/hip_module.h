/* What a HIP program registers: its bundles, and the host addresses that stand for its kernels and
 * variables. As in ROCm, an image is loaded, and its constructors run, when it is first needed. */
#pragma once

#include "device/kernel.h"

/* hipLimitStackSize. */
extern size_t hip_stack_limit;

/* The stack that ROCm gives each lane of a kernel whose stack is dynamic. */
uint32_t hip_dynamic_stack_bytes(const struct kernel *kernel);

/* These give NULL for an address that was not registered, and fault if the image lacks it. */
const struct kernel *hip_kernel(const void *host_address);
const struct symbol *hip_variable(const void *host_address);
