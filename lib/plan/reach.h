/* Answers questions about what a node reaches, or what reaches it.
 *
 * Thousands of kernels may reach one table of thousands of functions, and a walk from each kernel
 * would take their product in time. So the planner *spreads* a value along the edges instead, which
 * visits an edge only when the value at its start has changed. To learn which kernels print, it
 * marks the functions that call printf, and spreads that mark to their users. */
#pragma once

#include "lib/resolve/program.h"

struct reach {
    size_t count;            /* of nodes */
    struct node_list *uses;  /* for each node, in the order in which it first uses them */
    struct node_list *users; /* for each node, those among the live ones */
    struct node_list starts;
    struct node_list live; /* all that the starts reach, each after its uses if no cycle forbids */
};

struct reach reach_build(struct arena *arena, struct node_list *uses, size_t count,
                         struct node_list starts);

/* Returns a value for each of `count` nodes or roots, all UINT32_MAX, which stands for none. */
uint32_t *reach_new_values(struct arena *arena, size_t count);

/* Returns a node's value, given that which it has and a neighbour's. It must never go back to an
 * earlier value, or a spread might not end. */
typedef uint32_t reach_combiner(const void *context, uint32_t known, uint32_t arriving);

#define SEVERAL (UINT32_MAX - 1)

/* The first unites sets of bits. The second keeps a number while no other has arrived, and then
 * gives SEVERAL. */
reach_combiner reach_unite, reach_one_or_several;

enum reach_direction { TO_USERS, TO_USES };

void reach_spread(const struct reach *reach, enum reach_direction direction, uint32_t *values,
                  reach_combiner *combine, const void *context);

/* Returns a *leader* for each live node. It is the same for nodes that can all come to each other,
 * and is the last of them in `live`. */
uint32_t *reach_find_leaders(struct arena *arena, const struct reach *reach);

/* True if the node can come back to itself. */
bool reach_is_in_cycle(const struct reach *reach, const uint32_t *leaders, uint32_t node);

/* Makes one walk after another, each in time proportional to what it lists. */
struct walker {
    struct arena *arena;
    const struct node_list *uses;
    uint32_t *visited; /* the number of the last walk to reach each node */
    uint32_t walks;
    struct node_list reached, stack;
};

struct walker walker_new(struct arena *arena, const struct reach *reach);

/* Decides whether a walk goes on through the uses of a node that it has reached. */
typedef bool walker_filter(const void *context, uint32_t node);

/* Lists what `starts` reach, depth first in order of use, which does not depend on what else is in
 * their modules. `enter` may be NULL. The list lasts until the next walk. */
struct node_list walker_list(struct walker *walker, struct node_list starts, walker_filter *enter,
                             const void *context);
