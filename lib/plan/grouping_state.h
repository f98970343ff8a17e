/* What the parts of grouping share. A family is a set of roots that may share a unit, such as the
 * kernels of one module. Each step sorts the roots into families, and cuts each family, in order of
 * name, into units. The cuts follow from bids: numbers that some roots draw from their names. */
#pragma once

#include "lib/plan/grouping.h"

/* How a root that has shared code is grouped. */
struct step {
    uint32_t times_shared; /* its unit is this many times that code larger; or 0 for no end */
    bool spares_others;    /* it applies only to roots that are mostly shared code */
    bool spans_cluster;    /* with any root of its cluster, and not only with its like */
};

/* A root's part in one step of grouping. */
struct member {
    uint32_t root;
    const char *stem;   /* the name by which it is sorted, and draws its bid */
    const char *family; /* or NULL if another member stands for it */
    uint64_t cost;
    bool is_for_sharing; /* its family is of the roots that have the same shared code */
    bool is_pooled;      /* that family was too small for a unit */
    uint64_t bid;        /* to end its unit; or 0 for none */
    bool ends_unit;
};

struct grouping {
    struct graph *graph;
    struct roots roots;
    uint64_t *module_costs; /* of each module's roots */
    const struct step *step;
    VEC(struct member) members; /* for each root of code that no rule has placed */
};

/* The size, in instructions, that its unit should have if it shares no code. */
uint64_t grouping_unit_cost(const struct graph *graph, const struct root *root);

bool grouping_is_mostly_shared(const struct root *root);

/* Lists the members, in the order in which their families are cut. */
void families_assign(struct grouping *grouping);

/* Sets `ends_unit`. */
void boundaries_find(struct grouping *grouping);
