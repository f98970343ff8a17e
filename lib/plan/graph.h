/* What each definition of the program uses. These are facts, and no later pass changes them.
 *
 * Most edges are the references in the summaries. The rest are calls that appear only after the
 * cut: those that OpenMPOpt adds to a kernel, and those that an earlier plan's findings show. A
 * table of entries has no edges to its kernels, since only the host calls through it. */
#pragma once

#include "lib/plan/findings.h"
#include "lib/plan/reach.h"

struct graph {
    const struct program *program;
    uint32_t kernel_start; /* the runtime's function that every OpenMP kernel calls, or NO_NODE */

    /* The functions whose addresses the program takes, and for each node one that takes its
     * address, or NO_NODE. */
    struct node_list pointer_targets;
    uint32_t *taker;

    /* This starts from what the image needs anyway, and follows every edge. */
    struct reach all;

    /* What may run when each node does, but for calls through pointers. Taking a function's
     * address does not run it, so the pointer targets are starts too. */
    struct reach direct;

    struct node_list *late_callees; /* for each node */
    uint32_t *found; /* for each node, a bit for each kind of finding that is about it */
};

struct graph graph_build(struct arena *arena, const struct program *program,
                         const struct findings *findings);

/* Returns what a unit gets along with each node. It does not get the body of a function for taking
 * its address if `is_addressed_apart` marks it, or for calling it if `is_called_apart` does. Those
 * functions are starts. Either may be NULL. */
struct reach graph_connect(struct arena *arena, const struct graph *graph,
                           const bool *is_addressed_apart, const bool *is_called_apart);

/* A FINDING_LATE_CALL is about its callee. */
static inline bool graph_has_finding(const struct graph *graph, uint32_t node,
                                     enum finding_kind kind) {
    return graph->found[node] >> kind & 1;
}

/* Returns the function other than a kernel whose address a reference takes, or NO_NODE. */
uint32_t graph_address_taken(const struct program *program, uint32_t from,
                             struct reference reference);

/* True if it calls a printf whose formats the back end numbers. */
bool graph_calls_numbered_printf(const struct program *program, uint32_t node);
