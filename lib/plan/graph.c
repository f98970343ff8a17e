#include "lib/plan/graph.h"

#include "lib/plan/names.h"

/* Larger constants have one definition, so that the image does not grow with the number of units.
 */
enum { LARGEST_COPIED_BYTES = 1024 };

bool graph_is_source_location(const struct program *program, uint32_t node) {
    const struct module *module = program_module_of(program, node);
    return program->nodes.items[node].symbol->flags & SYMBOL_SOURCE_LOCATION &&
           module->summary.has_debug_info && !module->is_runtime;
}

static enum sharing sharing_of(const struct program *program, uint32_t index) {
    const struct node *node = &program->nodes.items[index];
    const struct symbol *symbol = node->symbol;
    const struct target *target = program->target;
    if (symbol->kind != SYMBOL_VARIABLE || symbol->binding == BINDING_LIST)
        return SHARING_CODE;
    if (symbol->binding == BINDING_BORROWED)
        return SHARING_COPIED;
    if (graph_is_source_location(program, index))
        return symbol->references.count ? SHARING_STATE : SHARING_COPIED; /* its text follows it */
    if (symbol->address_space && symbol->address_space == target->block_address_space)
        return SHARING_PER_BLOCK;

    bool is_named_outside = node->is_exported || symbol->flags & (SYMBOL_KEPT | SYMBOL_IN_SECTION);
    bool is_read_only =
        symbol->flags & SYMBOL_CONSTANT
            ? !(node->is_exported && symbol->flags & SYMBOL_INTERPOSABLE)
            : !is_named_outside && !(node->uses & (SYMBOL_WRITTEN | SYMBOL_ESCAPES));
    if (!is_read_only || symbol->flags & SYMBOL_HOST_WRITTEN)
        return SHARING_STATE;

    /* The runtime hands its strings around, but never compares their addresses. */
    bool address_matters =
        node->uses & SYMBOL_ESCAPES && !(symbol->flags & SYMBOL_SOURCE_LOCATION) &&
        !(symbol->flags & SYMBOL_UNNAMED_ADDRESS && program_module_of(program, index)->is_runtime);
    bool is_in_bank = symbol->address_space && symbol->address_space == target->bank_address_space;
    return is_named_outside || address_matters || is_in_bank || symbol->size > LARGEST_COPIED_BYTES
               ? SHARING_READ_ONLY
               : SHARING_COPIED;
}

struct graph graph_build(struct arena *arena, const struct program *program) {
    static const char *const openmp_callees[] = {
        "__kmpc_barrier_simple_generic",
        "__kmpc_barrier_simple_spmd",
        "__kmpc_get_hardware_num_threads_in_block",
        "__kmpc_get_hardware_thread_id_in_block",
        "__kmpc_get_warp_size",
        "__kmpc_kernel_end_parallel",
        "__kmpc_kernel_parallel",
    };
    struct graph graph = {.arena = arena,
                          .program = program,
                          .sharing = ARENA_NEW(arena, enum sharing, program->nodes.count),
                          .kernel_start = program_find_body(program, "__kmpc_target_init"),
                          .visited = ARENA_NEW(arena, uint32_t, program->nodes.count)};
    for (uint32_t i = 0; i < program->nodes.count; i++)
        if (program_has_body(program, i))
            graph.sharing[i] = sharing_of(program, i);
    for (size_t i = 0; i < COUNT_OF(openmp_callees); i++) {
        uint32_t node = program_find_body(program, openmp_callees[i]);
        if (node != NO_NODE)
            VEC_PUSH(arena, graph.openmp_callees, node);
    }
    return graph;
}

const struct symbol *graph_symbol(const struct graph *graph, uint32_t node) {
    return graph->program->nodes.items[node].symbol;
}

bool graph_has_one_owner(const struct graph *graph, uint32_t node) {
    return graph->sharing[node] == SHARING_READ_ONLY || graph->sharing[node] == SHARING_STATE;
}

bool graph_is_root(const struct graph *graph, uint32_t node) {
    return program_has_body(graph->program, node) && graph->sharing[node] != SHARING_PER_BLOCK &&
           (program_needs_anyway(graph->program, node) || graph_is_addressed(graph, node));
}

bool graph_starts_threads(const struct graph *graph, uint32_t node) {
    const struct symbol *symbol = graph_symbol(graph, node);
    return symbol->flags & SYMBOL_KERNEL || symbol->binding == BINDING_LIST;
}

bool graph_is_addressed(const struct graph *graph, uint32_t node) {
    return graph->is_addressed && node != NO_NODE && graph->is_addressed[node];
}

uint32_t graph_follow(const struct graph *graph, uint32_t from, struct reference reference) {
    uint32_t node = program_follow(graph->program, from, reference);
    return reference.kind == REFERENCE_ENTRY ||
                   (reference.kind == REFERENCE_ADDRESS && graph_is_addressed(graph, node))
               ? NO_NODE
               : node;
}

struct node_list graph_roots(const struct graph *graph) {
    struct node_list roots = {0};
    for (uint32_t node = 0; node < graph->program->nodes.count; node++)
        if (graph_is_root(graph, node))
            VEC_PUSH(graph->arena, roots, node);
    return roots;
}

bool graph_calls_numbered_printf(const struct graph *graph, uint32_t node) {
    const struct program *program = graph->program;
    const struct symbol *symbols = program_module_of(program, node)->summary.symbols.items;
    if (!program->target->numbers_printf_formats)
        return false;
    VEC_EACH (reference, graph_symbol(graph, node)->references)
        if (program_follow(program, node, *reference) == NO_NODE &&
            text_equal(symbols[reference->symbol].name, "printf"))
            return true;
    return false;
}

const char *graph_describe(const struct graph *graph, struct arena *arena, uint32_t node) {
    return text_format(arena, "'%s' in %s",
                       names_for_people(arena, graph_symbol(graph, node)->name),
                       program_module_of(graph->program, node)->input->name);
}

static void push(struct graph *graph, uint32_t node) {
    if (node != NO_NODE && graph->visited[node] != graph->walks)
        VEC_PUSH(graph->arena, graph->stack, node);
}

struct node_list graph_walk(struct graph *graph, struct node_list starts, graph_filter *enter,
                            const void *context) {
    graph->walks++;
    graph->reached.count = 0;
    for (size_t i = starts.count; i-- > 0;)
        push(graph, starts.items[i]);
    while (graph->stack.count) {
        uint32_t node = graph->stack.items[--graph->stack.count];
        if (graph->visited[node] == graph->walks)
            continue;
        graph->visited[node] = graph->walks;
        VEC_PUSH(graph->arena, graph->reached, node);
        if (enter && !enter(context, node))
            continue;
        if (node == graph->kernel_start)
            VEC_EACH (callee, graph->openmp_callees)
                push(graph, *callee);
        if (graph->program->late_callees)
            VEC_EACH (callee, graph->program->late_callees[node])
                push(graph, *callee);
        const struct symbol *symbol = graph_symbol(graph, node);
        for (size_t i = symbol->references.count; i-- > 0;)
            push(graph, graph_follow(graph, node, symbol->references.items[i]));
    }
    return graph->reached;
}
