/* Functions whose addresses are taken, such as virtual ones. Each is *addressed*: one unit defines
 * it, and the others only declare it. So it has one address, and editing it does not compile the
 * kernels that call it through a pointer. A unit that also calls it directly has a private copy.
 *
 * nvlink works out a kernel's resources across objects, and a CPU needs none. An AMDGPU kernel's
 * are fixed when it is compiled. So there, addressed functions are in units with no kernels, which
 * are compiled first and report the most registers that they use. And the LDS that they use is
 * *pinned*: it has one address for them and for every kernel that calls through a pointer, which
 * has its own LDS after it. */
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
