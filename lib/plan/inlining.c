#include "lib/plan/inlining.h"

enum { LARGEST_SIZE = 1 << 28 };

/* Sizes are rough, so a function gets a second caller well before we expect that to matter. */
enum { MARGIN = 3 };

enum progress { UNVISITED, ENTERED, FINISHED };

struct callers {
    uint32_t count;
    bool is_in_own_module; /* so the compiler has already declined to inline it */
    bool is_recursive;
    bool uses_runtime;
    enum progress progress;
};

struct forecast {
    struct graph *graph;
    struct callers *callers;
    struct inlining *result;
};

uint32_t inlining_cost_of(const struct graph *graph, uint32_t node) {
    const struct symbol *symbol = graph_symbol(graph, node);
    return symbol->kind == SYMBOL_FUNCTION && !program_module_of(graph->program, node)->is_runtime
               ? symbol->size
               : 0;
}

static uint32_t callee_of(const struct graph *graph, uint32_t node, struct reference reference) {
    return reference.kind == REFERENCE_CALL ? graph_follow(graph, node, reference) : NO_NODE;
}

static void count_callers(struct forecast *forecast, struct node_list live) {
    const struct graph *graph = forecast->graph;
    const struct node *nodes = graph->program->nodes.items;
    VEC_EACH (node, live) {
        forecast->callers[*node].count +=
            graph_is_root(graph, *node) || nodes[*node].symbol->flags & SYMBOL_ESCAPES;
        VEC_EACH (reference, nodes[*node].symbol->references) {
            uint32_t callee = callee_of(graph, *node, *reference);
            if (callee == NO_NODE)
                continue;
            forecast->callers[callee].count += 1U + reference->is_repeated;
            forecast->callers[callee].is_in_own_module |=
                nodes[callee].module == nodes[*node].module;
        }
    }
}

/* Its callees have been finished, unless they are part of a recursion with it. */
static void finish(struct forecast *forecast, uint32_t node) {
    const struct graph *graph = forecast->graph;
    const struct symbol *symbol = graph_symbol(graph, node);
    struct callers *callers = &forecast->callers[node];
    uint64_t size = inlining_cost_of(graph, node);
    callers->uses_runtime = program_module_of(graph->program, node)->is_runtime;
    VEC_EACH (reference, symbol->references) {
        uint32_t callee = callee_of(graph, node, *reference);
        if (callee == NO_NODE)
            continue;
        callers->uses_runtime |= forecast->callers[callee].uses_runtime;
        forecast->callers[callee].is_recursive |= forecast->callers[callee].progress != FINISHED;
        if (!forecast->result[callee].is_out_of_line)
            size += (uint64_t)forecast->result[callee].size << reference->is_repeated;
    }
    callers->progress = FINISHED;
    struct inlining *result = &forecast->result[node];
    result->size = size < LARGEST_SIZE ? (uint32_t)size : LARGEST_SIZE;
    if (!inlining_cost_of(graph, node) || symbol->flags & (SYMBOL_KERNEL | SYMBOL_ALWAYS_INLINED))
        return;
    uint32_t limit = graph->program->target->inline_limit;
    bool is_never_inlined = symbol->flags & SYMBOL_NEVER_INLINED || callers->is_recursive;
    bool may_be_too_large = callers->count > 1 && size > limit / MARGIN;
    result->is_out_of_line =
        is_never_inlined || (may_be_too_large && (size > limit || callers->is_in_own_module));
    /* OpenMPOpt does much less for a function unless it knows every caller. */
    result->needs_second_caller = may_be_too_large && !is_never_inlined && !callers->uses_runtime;
}

struct inlining *inlining_foresee(struct graph *graph) {
    AUTO_ARENA struct arena scratch = {0};
    size_t count = graph->program->nodes.count;
    struct forecast forecast = {graph, ARENA_NEW(&scratch, struct callers, count),
                                ARENA_NEW(graph->arena, struct inlining, count)};
    struct node_list live = graph_walk(graph, graph_roots(graph), NULL, NULL), stack = {0};
    count_callers(&forecast, live);
    for (size_t i = live.count; i-- > 0;)
        VEC_PUSH(&scratch, stack, live.items[i]);
    while (stack.count) {
        uint32_t node = stack.items[stack.count - 1];
        enum progress *progress = &forecast.callers[node].progress;
        if (*progress != UNVISITED) {
            stack.count--;
            if (*progress == ENTERED)
                finish(&forecast, node);
            continue;
        }
        *progress = ENTERED;
        VEC_EACH (reference, graph_symbol(graph, node)->references) {
            uint32_t callee = callee_of(graph, node, *reference);
            if (callee != NO_NODE && forecast.callers[callee].progress == UNVISITED)
                VEC_PUSH(&scratch, stack, callee);
        }
    }
    return forecast.result;
}
