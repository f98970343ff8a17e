/* Estimates the work that each root brings to its unit, in instructions.
 *
 * A *shared function* is one that stays out of line and that several roots reach. A root's *shared
 * cost* is that of the shared functions that it reaches, with all that they reach. Its unit pays
 * that once, however many of its roots have it. The rest is the root's *own cost*, which it pays in
 * any unit. The OpenMP runtime counts for nothing here, since it is part of a unit's fixed cost.
 *
 * For example, kernels `a` and `b` have 100 instructions each. Both call `helper`, which has 20 and
 * is inlined, and `solve`, which has 5,000 and is not. Each has an own cost of 120, and a shared
 * cost of 5,000. */
#pragma once

#include "lib/plan/roots.h"

/* Returns whether each node is a shared function. */
bool *costs_measure(struct arena *arena, const struct placement *placement, struct roots roots);

/* Its own cost, and what any root costs beside its instructions. */
uint64_t costs_of_root(const struct placement *placement, const struct root *root);

/* The size that its unit should have if it shares no code. */
uint64_t costs_of_unit(const struct placement *placement, const struct root *root);

bool costs_is_mostly_shared(const struct placement *placement, const struct root *root);
