/* Passes down from the kernels what each function may assume of its callers: see job/callers.h.
 *
 * Take a kernel with launch bounds of 256 that calls `step(tile, 3)`, which passes both on to
 * `solve`. If nothing else calls those two, then `solve` runs in work-groups of at most 256
 * threads, its first argument points into that shared array, and its second is 3.
 *
 * Nothing is assumed of a function that may be called in a way that the summaries do not show. */
#pragma once

#include "lib/plan/traits.h"

struct callers {
    uint32_t count;      /* of the definitions that call it directly */
    bool are_all_known;  /* it is not exported, its address is not taken, and so on */
    bool is_called_back; /* by the OpenMP runtime, from a list of constructors, or by an alias */
    bool has_other_file; /* a file that only declares it calls it */
    bool is_recursive;
    struct arguments arguments;
    struct launch_bounds bounds;
};

struct callers_of_all {
    struct callers *items;
    uint32_t *index_of; /* for each node. A node that is no function, or is a kernel, has 0 */
};

struct callers_of_all callers_find(struct arena *arena, const struct graph *graph,
                                   const uint32_t *traits);

static inline const struct callers *callers_of(struct callers_of_all all, uint32_t node) {
    return &all.items[all.index_of[node]];
}
