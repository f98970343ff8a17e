#include "lib/plan/inlining.h"

enum { LARGEST_SIZE = 1 << 28 };

/* Sizes are rough, so a function gets a second caller well before we expect that to matter. */
enum { MARGIN = 3 };

struct call_count {
    uint32_t count;
    bool is_in_own_module;
    bool is_recursive;
    bool uses_runtime;
    bool is_finished;
};

struct forecast {
    const struct program *program;
    struct call_count *callers;
    struct inlining *result;
};

uint32_t inlining_cost_of(const struct program *program, uint32_t node) {
    const struct symbol *symbol = program_symbol(program, node);
    return symbol->kind == SYMBOL_FUNCTION && !program_module_of(program, node)->is_runtime
               ? symbol->size
               : 0;
}

static uint32_t callee_of(const struct program *program, uint32_t node,
                          struct reference reference) {
    return reference.kind == REFERENCE_CALL ? program_follow(program, node, reference) : NO_NODE;
}

/* Returns the node's callees, having counted it among their callers. */
static struct node_list count_calls(struct arena *arena, struct forecast *forecast, uint32_t node) {
    const struct node *nodes = forecast->program->nodes.items;
    struct node_list callees = {0};
    VEC_EACH (reference, nodes[node].symbol->references) {
        uint32_t callee = callee_of(forecast->program, node, *reference);
        if (callee == NO_NODE)
            continue;
        VEC_PUSH(arena, callees, callee);
        forecast->callers[callee].count += 1U + reference->is_repeated;
        forecast->callers[callee].is_in_own_module |= nodes[callee].module == nodes[node].module;
    }
    return callees;
}

/* Its callees have been finished, unless they are part of a recursion with it. */
static void finish(struct forecast *forecast, uint32_t node) {
    const struct program *program = forecast->program;
    const struct symbol *symbol = program_symbol(program, node);
    struct call_count *callers = &forecast->callers[node];
    uint64_t size = inlining_cost_of(program, node);
    callers->uses_runtime = program_module_of(program, node)->is_runtime;
    VEC_EACH (reference, symbol->references) {
        uint32_t callee = callee_of(program, node, *reference);
        if (callee == NO_NODE)
            continue;
        callers->uses_runtime |= forecast->callers[callee].uses_runtime;
        forecast->callers[callee].is_recursive |= !forecast->callers[callee].is_finished;
        if (!forecast->result[callee].is_out_of_line)
            size += (uint64_t)forecast->result[callee].size << reference->is_repeated;
    }
    callers->is_finished = true;
    struct inlining *result = &forecast->result[node];
    result->size = size < LARGEST_SIZE ? (uint32_t)size : LARGEST_SIZE;
    if (!inlining_cost_of(program, node) || symbol->flags & (SYMBOL_KERNEL | SYMBOL_ALWAYS_INLINED))
        return;
    uint32_t limit = program->target->inline_limit;
    bool is_never_inlined = symbol->flags & SYMBOL_NEVER_INLINED || callers->is_recursive;
    bool may_be_too_large = callers->count > 1 && size > limit / MARGIN;
    result->is_out_of_line =
        is_never_inlined || (may_be_too_large && (size > limit || callers->is_in_own_module));
    result->is_never_inlined = is_never_inlined;
    result->is_called_in_own_module = callers->is_in_own_module;
    /* OpenMPOpt does much less for a function unless it knows every caller. */
    result->needs_second_caller = may_be_too_large && !is_never_inlined && !callers->uses_runtime;
}

struct inlining *inlining_foresee(struct arena *arena, const struct program *program,
                                  const struct reach *reach) {
    AUTO_ARENA struct arena scratch = {0};
    size_t count = program->nodes.count;
    struct forecast forecast = {program, ARENA_NEW(&scratch, struct call_count, count),
                                ARENA_NEW(arena, struct inlining, count)};
    struct node_list *callees = ARENA_NEW(&scratch, struct node_list, count);
    struct walker walker = walker_new(&scratch, reach);
    struct node_list live = walker_list(&walker, reach->starts, NULL, NULL);
    /* A function that must exist whatever is inlined counts as having one more caller. */
    VEC_EACH (node, live)
        forecast.callers[*node].count =
            (program_symbol(program, *node)->flags & SYMBOL_ESCAPES) != 0;
    VEC_EACH (node, reach->starts)
        forecast.callers[*node].count = 1;
    VEC_EACH (node, live)
        callees[*node] = count_calls(&scratch, &forecast, *node);
    struct node_list callees_first = reach_build(&scratch, callees, count, live).live;
    VEC_EACH (node, callees_first)
        finish(&forecast, *node);
    return forecast.result;
}
