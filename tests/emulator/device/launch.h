/* Runs a kernel to its end. */
#pragma once

#include "device/kernel.h"

struct launch {
    const struct kernel *kernel;
    uint32_t groups[3], group_size[3];
    unsigned dimensions;
    uint32_t dynamic_lds_bytes;
    uint32_t dynamic_stack_bytes; /* A lane's whole stack, if the kernel's is dynamic. */
    void **arguments;             /* The address of each that is not hidden. */
};

void launch_run(const struct launch *launch);

/* Runs a kernel that has no arguments in one work-item, as constructors and destructors are. */
void launch_alone(const struct kernel *kernel, uint32_t dynamic_stack_bytes);
