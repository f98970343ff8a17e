/* Launches a target region's kernel, in the shape that LLVM 19's libomptarget would choose. */
#pragma once

#include "device/kernel.h"

/* What the construct's clauses and loop ask for. 0 leaves it to the runtime. */
struct region_shape {
    uint64_t trip_count;
    uint32_t teams, threads;
    uint32_t dynamic_lds_bytes;
};

/* `values` has room at index 0 for the launch environment, which comes before the arguments. */
void openmp_launch(const struct kernel *kernel, struct region_shape shape, void **values,
                   size_t count);
