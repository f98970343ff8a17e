/* Decides which of the functions that pointers lead to, such as virtual ones, can have units of
 * their own.
 *
 * Such a *pointer target* must be defined once, since it has one address. It can be compiled apart
 * from the kernels unless it needs something that only a kernel's own object has. Then it is *tied*
 * instead: it shares a unit with all that takes its address, and with all that calls through any
 * pointer. A target that does either of those things is so tied too. The rest keep their own units.
 *
 * For example, if one method uses AMDGPU's dynamic LDS, it is compiled with the kernels that make
 * virtual calls. The other methods are not, unless they make virtual calls themselves. */
#pragma once

#include "lib/plan/traits.h"

struct pointers {
    const char *why_tied; /* of the first target that is; or NULL if none is */
    bool ties_all;        /* by a finding */

    /* For each node, whether it is a tied target, or comes to one or may do so by a pointer. */
    uint32_t *is_tied;
};

struct pointers pointers_decide(struct arena *arena, const struct graph *graph,
                                const uint32_t *traits, const struct findings *findings);
