/* Groups roots into units by their cost, where correctness leaves the choice open.
 *
 * A unit should be large enough to make its fixed cost a small part of its time, and otherwise
 * small, so that an edit compiles little. But each unit compiles its own copy of a shared function
 * (costs.h), so small units multiply that work. We enlarge them in proportion to the code that they
 * share: with a factor of 4, kernels that share 1,000 instructions are grouped until a unit has
 * 4,000 more of its own. We try ever larger factors, until the copies add little to the program.
 *
 * Each time, buckets.h says which roots may share a unit, and boundaries.h where each ends. */
#pragma once

#include "lib/plan/roots.h"

/* Joins the roots of code that no rule has tied. Returns false if even the largest units have too
 * many copies. `is_shared` says which nodes are shared functions. */
bool grouping_join(const struct placement *placement, struct roots *roots, const bool *is_shared);
