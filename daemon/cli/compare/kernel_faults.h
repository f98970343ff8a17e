/* Holds each of our kernels against the code that it reaches, and against stock's kernel.
 *
 * A unit knows more or less than the whole program, so to have less than stock's is no fault. A
 * fault needs evidence that the kernel uses what it lacks. And since we read the code only in part,
 * whatever we would also find in stock's kernel does not count. */
#pragma once

#include "daemon/cli/compare/fault.h"
#include "daemon/cli/compare/reach.h"

struct judged_kernel {
    struct reach *reach;
    const struct kernel *kernel;
};

void kernel_faults_add(struct arena *arena, struct judged_kernel stock, struct judged_kernel ours,
                       bool has_same_instructions, struct faults *faults);
