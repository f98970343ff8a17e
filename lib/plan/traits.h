/* Finds what each function does that bears on where its code can go. A function has the traits of
 * all that it calls directly, so a kernel that calls `report`, which calls printf, prints too. */
#pragma once

#include "lib/plan/graph.h"

enum trait {
    TRAIT_BLOCK_MEMORY = 1 << 0, /* it uses LDS or __shared__ variables of a fixed size */
    TRAIT_DYNAMIC_BLOCK_MEMORY = 1
                                 << 1, /* or a named barrier, which AMDGPU finds in the same way */
    TRAIT_OPENMP_RUNTIME = 1 << 2,     /* it calls a GPU's */
    TRAIT_OPENMP_STATE = 1 << 3,       /* and with it uses the runtime's block memory */
    TRAIT_KERNEL = 1 << 4,             /* it is a kernel, or refers to one */
    TRAIT_PRINTF = 1 << 5,             /* it calls a printf whose formats the back end numbers */
    TRAIT_POINTER_CALL = 1 << 6,
    TRAIT_ACCUMULATORS = 1 << 7, /* its assembly asks for AMDGPU's accumulator registers */
};

/* Returns the traits of each node. */
uint32_t *traits_find(struct arena *arena, const struct graph *graph);

/* Names the first thing that gives the node one of those traits, such as "the kernel 'k' in a.o".
 * It must have one, and that must not be one of the last two. */
const char *traits_describe(struct arena *arena, const struct graph *graph, uint32_t node,
                            uint32_t traits);
