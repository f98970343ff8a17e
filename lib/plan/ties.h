/* Joins the roots that must share a unit for the program to be right.
 *
 * All roots that placement has given the same tie are joined. A kernel cannot be copied, so
 * whatever refers to it joins it. And a few roots follow a kernel: the variables that describe it
 * to OpenMP, and an exported function that uses its block memory.
 *
 * Each tie makes a unit of its own, and two become one only if a root has both. If `a` and `b`
 * print, and `c` and `d` are OpenMP kernels at -O0, there are two units, unless `c` prints too. */
#pragma once

#include "lib/plan/roots.h"

void ties_join(const struct placement *placement, struct roots *roots);

/* Says for each tie, by its bit, what makes it; or leaves it NULL. */
void ties_describe(struct arena *arena, const struct placement *placement, struct roots roots,
                   const char **ret_causes);
