#include "daemon/cli/compare/graph.h"

struct digraph digraph_new(struct arena *arena, size_t count) {
    return (struct digraph){arena, count, ARENA_NEW(arena, struct part_numbers, count)};
}

void digraph_add_edge(struct digraph *graph, uint32_t from, uint32_t to) {
    VEC_PUSH(graph->arena, graph->predecessors[to], from);
}

const uint32_t *digraph_first_reached(const struct digraph *graph, struct part_numbers goals) {
    uint32_t *reached = ARENA_NEW(graph->arena, uint32_t, graph->count);
    uint32_t *pending = ARENA_NEW(graph->arena, uint32_t, graph->count);
    for (size_t i = 0; i < graph->count; i++)
        reached[i] = NO_PART;
    VEC_EACH (goal, goals) {
        if (reached[*goal] != NO_PART)
            continue;
        reached[*goal] = pending[0] = *goal;
        for (size_t count = 1; count;) {
            struct part_numbers predecessors = graph->predecessors[pending[--count]];
            VEC_EACH (node, predecessors) {
                if (reached[*node] == NO_PART) {
                    reached[*node] = *goal;
                    pending[count++] = *node;
                }
            }
        }
    }
    return reached;
}
