/* Gives an address to the AMDGPU LDS that functions with units of their own use.
 *
 * LLVM lays out LDS for one object, so a function and a kernel in different units would disagree.
 * Such a variable is therefore *pinned*: it has one address in every unit. A kernel that reaches
 * pinned variables through other units keeps room for them at the start of its LDS, and its own
 * variables come after. Any other kernel has private copies.
 *
 * A kernel pays for all the room up to its last pinned variable, so those that more kernels use
 * come first. Variables that no kernel has together may overlap. If kernel `a` reaches `board` and
 * `rows`, and `b` reaches `board` and `sums`, then `board` is at 0, and the other two both follow
 * it. The variables of pointer targets come before all others, since a pointer may lead to any. */
#pragma once

#include "lib/job/parameters.h"
#include "lib/plan/cuts.h"

struct pinning {
    struct pinned_variable
        *variables; /* for each node, with no name. Its alignment is 0 if it is not pinned */
    uint32_t *kernel_bytes; /* for each node, the room that it keeps */
    uint32_t pointer_bytes; /* the room for the variables of pointer targets */
};

/* `by_pointers` and `by_calls` are the variables that the two kinds of function reach. Returns
 * false if some kernel would pay for a variable that it cannot reach, having marked it in the
 * inputs' `keeps_lds_callees`. */
bool pinning_lay_out(struct arena *arena, const struct cut_inputs *inputs, const bool *is_cut,
                     struct node_list by_pointers, struct node_list by_calls,
                     struct pinning *ret_pinning);
