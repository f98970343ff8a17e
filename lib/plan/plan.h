/* Cuts a program into units. The result depends on the program alone, and a change to one kernel
 * leaves the units of the others as they were. */
#pragma once

#include "lib/config/settings.h"
#include "lib/plan/graph.h"

#define NO_UNIT UINT32_MAX

struct unit_plan {
    struct node_list roots; /* what it defines for the image and for other units */
    uint64_t cost;
    uint32_t ties; /* its kernels' */
};

struct plan {
    VEC(struct unit_plan) units;
    uint32_t *owner;       /* for each root and each variable with one owner, its unit */
    const char **new_name; /* for each variable that is a root only because units share it */
};

struct plan plan_units(struct graph *graph, enum split_mode split);
