#include "lib/plan/pointers.h"

#include "lib/plan/names.h"

#include <stdlib.h>
#include <string.h>

struct block_variable {
    uint32_t node;
    uint32_t alignment;
    const char *stem;
};

struct search {
    struct graph *graph;
    bool *is_addressed;
    struct node_list addressed;
    uint32_t *taker;       /* for each of those, something that takes its address */
    uint32_t *names_taken; /* for each function, how many of its names are addressed */
    bool *is_seen;
    VEC(struct block_variable) block_variables; /* that they reach */
};

static void find_addressed(struct search *search) {
    struct graph *graph = search->graph;
    struct node_list live = graph_walk(graph, graph_roots(graph), NULL, NULL);
    VEC_EACH (node, live) {
        /* The OpenMP runtime calls only what the same kernel has just passed it. */
        if (program_module_of(graph->program, *node)->is_runtime)
            continue;
        VEC_EACH (reference, graph_symbol(graph, *node)->references) {
            uint32_t taken = program_follow(graph->program, *node, *reference);
            if (taken == NO_NODE || reference->kind != REFERENCE_ADDRESS ||
                graph->sharing[taken] != SHARING_CODE || search->is_addressed[taken] ||
                graph_symbol(graph, taken)->flags & SYMBOL_KERNEL)
                continue;
            /* A borrowed function's address is that of its definition, outside the bitcode. */
            if (graph_symbol(graph, taken)->binding == BINDING_BORROWED)
                continue;
            search->is_addressed[taken] = true;
            search->taker[taken] = *node;
            VEC_PUSH(graph->arena, search->addressed, taken);
        }
    }
}

static bool is_block_memory(const struct program *program, const struct symbol *symbol) {
    return symbol->kind == SYMBOL_VARIABLE && symbol->address_space &&
           symbol->address_space == program->target->block_address_space;
}

/* AMDGPU finds these through a table that has a row for each kernel of the same object. */
static const char *find_kernel_table_use(const struct graph *graph, uint32_t node) {
    const struct program *program = graph->program;
    const struct module *module = program_module_of(program, node);
    VEC_EACH (reference, graph_symbol(graph, node)->references) {
        uint32_t body = program_follow(program, node, *reference);
        const struct symbol *used = body == NO_NODE
                                        ? &module->summary.symbols.items[reference->symbol]
                                        : graph_symbol(graph, body);
        if (is_block_memory(program, used) && (!used->size || used->flags & SYMBOL_BARRIER))
            return text_format(graph->arena, "the %s '%s'",
                               used->flags & SYMBOL_BARRIER ? "named barrier"
                                                            : "dynamic shared memory",
                               names_for_people(graph->arena, used->name));
    }
    return NULL;
}

static bool has_native_object(const struct program *program) {
    VEC_EACH (module, program->modules)
        if (module->summary.is_native)
            return true;
    return false;
}

/* Returns what it is about `node` that a unit with no kernels cannot have, or NULL. */
static const char *find_obstacle(const struct graph *graph, uint32_t node) {
    const struct program *program = graph->program;
    if (graph->sharing[node] == SHARING_PER_BLOCK && program_module_of(program, node)->is_runtime)
        return "the OpenMP runtime's state, which is optimised for each kernel";
    if (graph->sharing[node] == SHARING_PER_BLOCK && has_native_object(program))
        return text_format(graph->arena, "the shared memory %s, in a program with native objects",
                           graph_describe(graph, graph->arena, node));
    if (!program->target->needs_whole_call_graph)
        return NULL;
    if (graph_symbol(graph, node)->flags & SYMBOL_KERNEL)
        return text_format(graph->arena, "the kernel %s",
                           graph_describe(graph, graph->arena, node));
    if (graph_calls_numbered_printf(graph, node))
        return "printf, whose formats are numbered in each object";
    return find_kernel_table_use(graph, node);
}

static bool is_unseen(const void *context, uint32_t node) {
    const struct search *search = context;
    return !search->is_seen[node];
}

/* LLVM gives LDS this much, so that it can move it in wide pieces. */
static uint32_t alignment_of(const struct symbol *symbol) {
    uint32_t alignment = symbol->alignment ? symbol->alignment : 1;
    while (alignment < 16 && alignment < symbol->size)
        alignment *= 2;
    return alignment;
}

/* Returns what follows a function's name in the reason that it cannot have a unit; or NULL. */
static const char *check_function(struct search *search, uint32_t function) {
    struct graph *graph = search->graph;
    const struct symbol *symbol = graph_symbol(graph, function);
    /* Declared apart, the two would be taken for different addresses. */
    if (symbol->kind == SYMBOL_ALIAS || symbol->flags & SYMBOL_ALIASED) {
        uint32_t aliasee =
            symbol->kind == SYMBOL_ALIAS && symbol->references.count
                ? program_follow(graph->program, function, symbol->references.items[0])
                : function;
        if (aliasee == NO_NODE || search->names_taken[aliasee]++)
            return "has its address taken under another name too";
    }
    if (graph->program->target->needs_whole_call_graph &&
        symbol->flags & (SYMBOL_KEPT | SYMBOL_STANDARD) && symbol->binding != BINDING_LOCAL)
        return "is 'used' or a library function, so code generation may add direct calls to it";

    struct node_list reached =
        graph_walk(graph, (struct node_list){&function, 1}, is_unseen, search);
    VEC_EACH (node, reached) {
        if (search->is_seen[*node])
            continue;
        search->is_seen[*node] = true;
        const char *obstacle = find_obstacle(graph, *node);
        if (obstacle)
            return text_format(graph->arena, "uses %s", obstacle);
        const struct symbol *used = graph_symbol(graph, *node);
        if (graph->sharing[*node] == SHARING_PER_BLOCK)
            VEC_PUSH(graph->arena, search->block_variables,
                     (struct block_variable){*node, alignment_of(used),
                                             names_stem(graph->arena, used->name)});
    }
    return NULL;
}

static int compare_block_variables(const void *a, const void *b) {
    const struct block_variable *one = a, *other = b;
    if (one->alignment != other->alignment)
        return one->alignment > other->alignment ? -1 : 1;
    int order = strcmp(one->stem, other->stem);
    return order ? order : (one->node > other->node) - (one->node < other->node);
}

static void pin(struct search *search, struct pointers *pointers) {
    const struct graph *graph = search->graph;
    VEC_SORT(search->block_variables, compare_block_variables);
    uint64_t end = 0;
    VEC_EACH (variable, search->block_variables) {
        const struct node *node = &graph->program->nodes.items[variable->node];
        end = (end + variable->alignment - 1) / variable->alignment * variable->alignment;
        /* OpenMPOpt reasons about every access to a variable that it can see all of. */
        pointers->pinned[variable->node] = (struct pinned_variable){
            .address = (uint32_t)end,
            .alignment = variable->alignment,
            .escapes = node->uses & (SYMBOL_ESCAPES | SYMBOL_LENT) || graph->program->has_openmp};
        end += node->symbol->size;
    }
    /* So much is far more than any GPU has, and the back end says so. */
    pointers->pinned_bytes = end < INT32_MAX ? (uint32_t)end : INT32_MAX;
}

struct pointers pointers_split(struct graph *graph, const char *veto) {
    struct arena *arena = graph->arena;
    size_t count = graph->program->nodes.count;
    struct pointers pointers = {veto, ARENA_NEW(arena, struct pinned_variable, count)};
    if (veto)
        return pointers;
    struct search search = {
        graph, ARENA_NEW(arena, bool, count), .taker = ARENA_NEW(arena, uint32_t, count),
        .names_taken = ARENA_NEW(arena, uint32_t, count), .is_seen = ARENA_NEW(arena, bool, count)};
    find_addressed(&search);
    graph->is_addressed = search.is_addressed;
    VEC_EACH (function, search.addressed) {
        const char *reason = check_function(&search, *function);
        if (!reason)
            continue;
        pointers.why_together = text_format(
            arena, "%s, whose address is in %s, %s", graph_describe(graph, arena, *function),
            graph_describe(graph, arena, search.taker[*function]), reason);
        graph->is_addressed = NULL;
        return pointers;
    }
    if (graph->program->target->needs_whole_call_graph)
        pin(&search, &pointers);
    else /* nvlink gives each kernel the shared memory of all that it may call */
        VEC_EACH (variable, search.block_variables)
            graph->sharing[variable->node] = SHARING_STATE;
    return pointers;
}
