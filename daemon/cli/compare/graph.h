/* A directed graph that answers one question for all of its nodes at once, in linear time. */
#pragma once

#include "daemon/cli/compare/image.h"

struct digraph {
    struct arena *arena;
    size_t count;
    struct part_numbers *predecessors; /* of each node */
};

struct digraph digraph_new(struct arena *arena, size_t count);
void digraph_add_edge(struct digraph *graph, uint32_t from, uint32_t to);

/* Returns for each node the first of `goals` that it is or can reach, or NO_PART. */
const uint32_t *digraph_first_reached(const struct digraph *graph, struct part_numbers goals);
