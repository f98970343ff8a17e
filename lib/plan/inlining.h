/* Foresees which functions will stay out of line under stock.
 *
 * A unit's copy of a function that stock inlines costs nothing more, since stock has that code in
 * each caller too. A copy of one that stays out of line is work and code that stock does not have.
 * We cannot run the inliner to find out, so we go by its main rule. A function stays out of line if
 * it is `noinline` or recursive, or if it has several callers and is large with all that is inlined
 * into it.
 *
 * For example, the limit on a GPU is 500 instructions. If two kernels call `step`, which has 300
 * and is the only caller of `flux`, which has 300 more, then only `flux` is inlined. */
#pragma once

#include "lib/plan/reach.h"

struct inlining {
    uint32_t size; /* in instructions, with all that is inlined into it */
    bool is_out_of_line;
    bool is_never_inlined;        /* so we are sure of that */
    bool is_called_in_own_module; /* so the compiler has already declined to inline it */

    /* LLVM inlines a function of any size into its only caller. In a unit with one of those
     * kernels, `step` has only one, so the unit must make it seem to have another. */
    bool needs_second_caller;
};

/* Returns one for each node. `reach` is one of the graph's. */
struct inlining *inlining_foresee(struct arena *arena, const struct program *program,
                                  const struct reach *reach);

/* Its own instructions, or 0 for data and for the OpenMP runtime. */
uint32_t inlining_cost_of(const struct program *program, uint32_t node);
