/* Spells out a planned unit: which slices of which modules it is made of, and what it exports.
 *
 * A unit's key is made from the bytes of its slices, so nothing may get into them that its own code
 * does not need. A slice lists its definitions in order of use, under names with placeholders. And
 * an inline function is a slice by itself, since which file's copy prevails may change with any
 * edit, while the function does not. */
#pragma once

#include "lib/plan/plan.h"
#include "lib/plan/unit.h"

struct debug_policy {
    bool keeps_real_values; /* and so real names, in units that have debug information */
    bool is_in_every_unit;  /* since ptxas is asked to add its own */
};

struct units units_from_plan(struct arena *arena, const struct plan *plan,
                             struct debug_policy debug);
