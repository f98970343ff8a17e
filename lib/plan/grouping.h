/* Groups roots into units by their cost, where correctness leaves the choice open.
 *
 * A unit should be large enough to make its fixed cost a small part of its time, and otherwise
 * small, so that an edit compiles little. But each unit compiles its own copy of the out-of-line
 * functions that it reaches, which stock compiles once. So units grow, in steps, until those copies
 * add little to the program.
 *
 * families.c says which roots may share a unit, and boundaries.c where each unit ends. */
#pragma once

#include "lib/config/settings.h"
#include "lib/plan/roots.h"

/* Joins the roots of code that no rule has placed. Returns false if even the largest units have too
 * many copies. */
bool grouping_join(struct graph *graph, const struct inlining *inlining, struct roots *roots,
                   enum split_mode split);

/* In instructions, without what it shares. */
uint64_t grouping_cost_of(const struct root *root);
