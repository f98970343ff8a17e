/* Tells a unit what it must know about the calls that cross its border: what its cut functions may
 * assume, what its own callees in other units are like, and where pinned LDS is.
 *
 * All of it goes into the unit's key. So it says as little of other units as the code allows: that
 * a callee uses LDS, for example, but not which or how much. */
#pragma once

#include "lib/plan/owners.h"
#include "lib/plan/unit.h"

struct border {
    struct arena *arena;
    const struct placement *placement;
    const struct owners *owners;
    uint32_t unit;
    struct node_list contents; /* all that the unit has */

    /* Returns what the unit calls a node. */
    const char *(*name)(void *context, uint32_t node);
    void *context;
};

/* Sets the unit's call parameters and its most registers, and adds to its imports. */
void calls_provide(const struct border *border, struct unit *unit);
