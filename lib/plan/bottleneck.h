/* Says why a unit is as large as it is, and what would make it smaller, for `explain`.
 *
 * Each function that the unit has stays there for a reason, which is its verdict (cuts.h). We add
 * up the instructions under each verdict, and explain the one that has the most. */
#pragma once

#include "lib/plan/plan.h"
#include "lib/plan/unit.h"

struct bottleneck {
    const char *cause;  /* a clause; or NULL if the unit is no larger than units usually are */
    const char *advice; /* a sentence; or NULL */
};

struct bottleneck bottleneck_explain(struct arena *arena, const struct plan *plan,
                                     const struct unit *unit, const struct findings *findings);
