/* Foresees which functions will stay out of line under stock. A unit's copy of one of those is work
 * and code that stock does not have, where a copy of any other is inlined there too. */
#pragma once

#include "lib/plan/graph.h"

struct inlining {
    uint32_t size; /* in instructions, with all that is inlined into it */
    bool is_out_of_line;

    /* LLVM inlines a function of any size into its only caller, and in a unit it may have only one.
     * So the unit must make it seem to have another. */
    bool needs_second_caller;
};

/* Returns one for each node. */
struct inlining *inlining_foresee(struct graph *graph);

/* Its own instructions, or 0 for data and for the OpenMP runtime. */
uint32_t inlining_cost_of(const struct graph *graph, uint32_t node);
