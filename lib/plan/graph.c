#include "lib/plan/graph.h"

uint32_t graph_address_taken(const struct program *program, uint32_t from,
                             struct reference reference) {
    uint32_t node =
        reference.kind == REFERENCE_ADDRESS ? program_follow(program, from, reference) : NO_NODE;
    const struct symbol *symbol = node == NO_NODE ? NULL : program_symbol(program, node);
    return symbol && symbol_is_code(symbol) && !(symbol->flags & SYMBOL_KERNEL) ? node : NO_NODE;
}

bool graph_calls_numbered_printf(const struct program *program, uint32_t node) {
    const struct symbol *symbols = program_module_of(program, node)->summary.symbols.items;
    if (!program->target->numbers_printf_formats)
        return false;
    VEC_EACH (reference, program_symbol(program, node)->references)
        if (program_follow(program, node, *reference) == NO_NODE &&
            text_equal(symbols[reference->symbol].name, "printf"))
            return true;
    return false;
}

/* Returns each node's late callees. A finding has symbols, since nodes differ between plans. */
static struct node_list *take_findings(struct arena *arena, struct graph *graph,
                                       const struct findings *findings) {
    const struct program *program = graph->program;
    struct node_list *late_callees = ARENA_NEW(arena, struct node_list, program->nodes.count);
    AUTO_ARENA struct arena scratch = {0};
    struct map nodes = {.arena = &scratch};
    for (uint32_t i = 0; findings->count && i < program->nodes.count; i++)
        map_at(&nodes, BYTES_IN(program->nodes.items[i].symbol), i);
    VEC_EACH (finding, *findings) {
        uint32_t node = map_get(&nodes, BYTES_IN(finding->symbol)), subject = node;
        if (finding->callee)
            subject = symbol_is_global_definition(finding->callee)
                          ? program_find_body(program, finding->callee->name)
                          : map_get(&nodes, BYTES_IN(finding->callee));
        if (node == NO_NODE || subject == NO_NODE)
            continue;
        graph->found[subject] |= 1U << finding->kind;
        if (finding->callee)
            VEC_PUSH(arena, late_callees[node], subject);
    }
    return late_callees;
}

static void add_openmp_callees(struct arena *arena, const struct program *program,
                               struct node_list *uses) {
    static const char *const names[] = {
        "__kmpc_kernel_parallel",
        "__kmpc_kernel_end_parallel",
        "__kmpc_get_warp_size",
        "__kmpc_get_hardware_thread_id_in_block",
        "__kmpc_get_hardware_num_threads_in_block",
        "__kmpc_barrier_simple_spmd",
        "__kmpc_barrier_simple_generic",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (program_find_body(program, names[i]) != NO_NODE)
            VEC_PUSH(arena, *uses, program_find_body(program, names[i]));
}

static bool is_marked(const bool *marks, uint32_t node) {
    return marks && marks[node];
}

struct reach graph_connect(struct arena *arena, const struct graph *graph,
                           const bool *is_addressed_apart, const bool *is_called_apart) {
    const struct program *program = graph->program;
    struct node_list *uses = ARENA_NEW(arena, struct node_list, program->nodes.count), starts = {0};
    for (uint32_t node = 0; node < program->nodes.count; node++) {
        if (!program_has_body(program, node))
            continue;
        if (program_needs_anyway(program, node) || is_marked(is_addressed_apart, node) ||
            is_marked(is_called_apart, node))
            VEC_PUSH(arena, starts, node);
        VEC_EACH (reference, program_symbol(program, node)->references) {
            uint32_t used = program_follow(program, node, *reference);
            if (used != NO_NODE && reference->kind != REFERENCE_ENTRY &&
                !is_marked(reference->kind == REFERENCE_CALL ? is_called_apart : is_addressed_apart,
                           used))
                VEC_PUSH(arena, uses[node], used);
        }
        struct node_list late = graph->late_callees[node];
        for (size_t i = late.count; i-- > 0;)
            if (!is_marked(is_called_apart, late.items[i]))
                VEC_PUSH(arena, uses[node], late.items[i]);
        if (node == graph->kernel_start)
            add_openmp_callees(arena, program, &uses[node]);
    }
    return reach_build(arena, uses, program->nodes.count, starts);
}

static void find_pointer_targets(struct arena *arena, struct graph *graph, struct node_list live) {
    const struct program *program = graph->program;
    VEC_EACH (node, live) {
        /* The OpenMP runtime calls only what the same kernel has just passed it. */
        if (program_module_of(program, *node)->is_runtime)
            continue;
        VEC_EACH (reference, program_symbol(program, *node)->references) {
            uint32_t taken = graph_address_taken(program, *node, *reference);
            /* A borrowed function's address is that of its definition, outside the bitcode. */
            if (taken == NO_NODE || graph->taker[taken] != NO_NODE ||
                program_symbol(program, taken)->binding == BINDING_BORROWED)
                continue;
            graph->taker[taken] = *node;
            VEC_PUSH(arena, graph->pointer_targets, taken);
        }
    }
}

struct graph graph_build(struct arena *arena, const struct program *program,
                         const struct findings *findings) {
    AUTO_ARENA struct arena scratch = {0};
    struct graph graph = {program, program_find_body(program, "__kmpc_target_init"),
                          .taker = reach_new_values(arena, program->nodes.count),
                          .found = ARENA_NEW(arena, uint32_t, program->nodes.count)};
    graph.late_callees = take_findings(arena, &graph, findings);
    graph.direct = graph.all = graph_connect(arena, &graph, NULL, NULL);
    struct walker walker = walker_new(&scratch, &graph.all);
    find_pointer_targets(arena, &graph, walker_list(&walker, graph.all.starts, NULL, NULL));
    bool *is_target = ARENA_NEW(&scratch, bool, program->nodes.count);
    VEC_EACH (target, graph.pointer_targets)
        is_target[*target] = true;
    if (graph.pointer_targets.count)
        graph.direct = graph_connect(arena, &graph, is_target, NULL);
    return graph;
}
