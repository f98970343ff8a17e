/* The program as the planner sees it: what may be copied, and what each definition reaches. */
#pragma once

#include "lib/plan/program.h"
#include "lib/plan/slice.h"

/* How a definition is shared between the units that reach it. */
enum sharing {
    SHARING_CODE,      /* each has a private copy */
    SHARING_COPIED,    /* likewise: data whose address does not matter */
    SHARING_PER_BLOCK, /* likewise, but it has state, so one copy within a unit */
    SHARING_READ_ONLY, /* one defines it, and the others may see its value */
    SHARING_STATE,     /* one defines it, and the others declare it */
};

struct graph {
    struct arena *arena;
    const struct program *program;
    enum sharing *sharing; /* for each node with a body */

    /* OpenMPOpt adds calls to these, so whatever starts an OpenMP kernel reaches them. */
    uint32_t kernel_start;
    struct node_list openmp_callees;

    /* For each node, if pointers.h gives such functions units of their own; or NULL. Taking the
     * address of one then does not reach it. */
    bool *is_addressed;

    uint32_t *visited; /* the number of the last walk to reach each node */
    uint32_t walks;
    struct node_list reached;
    struct node_list stack;
};

struct graph graph_build(struct arena *arena, const struct program *program);

const struct symbol *graph_symbol(const struct graph *graph, uint32_t node);

/* With debug information, OpenMP gives its runtime each construct's file and line as data. That is
 * kept out of the units with code, which would otherwise change whenever a line moves. */
bool graph_is_source_location(const struct program *program, uint32_t node);

bool graph_has_one_owner(const struct graph *graph, uint32_t node);

/* True if the image must have it, whether or not anything refers to it. */
bool graph_is_root(const struct graph *graph, uint32_t node);
struct node_list graph_roots(const struct graph *graph);

/* True if it calls a printf whose formats the back end numbers. */
bool graph_calls_numbered_printf(const struct graph *graph, uint32_t node);

/* Its name and its file, for people. */
const char *graph_describe(const struct graph *graph, struct arena *arena, uint32_t node);

/* True for a kernel, and for a list of constructors, from which a GPU's back end makes one. */
bool graph_starts_threads(const struct graph *graph, uint32_t node);

bool graph_is_addressed(const struct graph *graph, uint32_t node);

/* Returns the body that a reference brings into its user's unit, or NO_NODE. */
uint32_t graph_follow(const struct graph *graph, uint32_t from, struct reference reference);

/* Decides whether a walk goes on through the references of a node that it has reached. */
typedef bool graph_filter(const void *context, uint32_t node);

/* Lists the bodies that `starts` reach, depth first in order of use, which does not depend on what
 * else is in their modules. `enter` may be NULL. The list lasts until the next walk. */
struct node_list graph_walk(struct graph *graph, struct node_list starts, graph_filter *enter,
                            const void *context);
