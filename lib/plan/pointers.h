/* Functions whose addresses are taken, such as virtual ones. Each is *addressed*: it is defined
 * once, in a unit with no kernels, and other units only declare it. So it has one address, and
 * editing it does not compile the kernels that call it through a pointer. A unit that also calls it
 * directly has a private copy for that.
 *
 * nvlink works out a kernel's resources across objects, and a CPU needs none. An AMDGPU kernel's
 * are fixed when it is compiled, so it is told two things about the functions that it cannot see:
 *
 *   registers   Their units are compiled first, and report the most that they use.
 *   LDS         What they use is *pinned*: it has one address in every unit, and a kernel that
 * calls through a pointer has its own LDS after it. */
#pragma once

#include "lib/job/parameters.h"
#include "lib/plan/graph.h"

struct pointers {
    /* Why all code that takes or calls through addresses must share one unit instead; or NULL. */
    const char *why_together;

    struct pinned_variable
        *pinned; /* for each node, with no name; its alignment is 0 if it is not */
    uint32_t pinned_bytes;
};

/* Sets the graph's `is_addressed`, unless they must stay together. `veto` is a reason for that from
 * outside the program, or NULL. */
struct pointers pointers_split(struct graph *graph, const char *veto);
