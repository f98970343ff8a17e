#include "lib/plan/traits.h"

#include "lib/names/display.h"

/* Returns the definition, or where there is none, the declaration. */
static const struct symbol *symbol_used(const struct program *program, uint32_t node,
                                        struct reference reference) {
    uint32_t body = program_follow(program, node, reference);
    return body == NO_NODE
               ? &program_module_of(program, node)->summary.symbols.items[reference.symbol]
               : program_symbol(program, body);
}

static const struct symbol *dynamic_block_memory_of(const struct program *program, uint32_t node) {
    VEC_EACH (reference, program_symbol(program, node)->references) {
        const struct symbol *used = symbol_used(program, node, *reference);
        if (program_is_block_memory(program, used) && (!used->size || used->flags & SYMBOL_BARRIER))
            return used;
    }
    return NULL;
}

/* The runtime may also be linked into each file as that is compiled, or not be in the link. */
static bool calls_openmp_runtime(const struct program *program, uint32_t node) {
    if (!program->has_openmp || program->target->family == TARGET_CPU)
        return false;
    VEC_EACH (reference, program_symbol(program, node)->references)
        if (text_starts_with(symbol_used(program, node, *reference)->name, "__kmpc_"))
            return true;
    return program_module_of(program, node)->is_runtime;
}

static uint32_t own_traits(const struct program *program, uint32_t node) {
    const struct symbol *symbol = program_symbol(program, node);
    bool is_runtime = program_module_of(program, node)->is_runtime;
    bool is_block_memory = program_is_block_memory(program, symbol);
    /* The runtime calls only what the same kernel has just passed it. */
    bool calls_indirectly = symbol->flags & SYMBOL_CALLS_INDIRECTLY && !is_runtime;
    return (is_block_memory ? TRAIT_BLOCK_MEMORY : 0) |
           (dynamic_block_memory_of(program, node) ? TRAIT_DYNAMIC_BLOCK_MEMORY : 0) |
           (calls_openmp_runtime(program, node) ? TRAIT_OPENMP_RUNTIME : 0) |
           (is_block_memory && is_runtime ? TRAIT_OPENMP_STATE : 0) |
           (symbol->flags & SYMBOL_KERNEL ? TRAIT_KERNEL : 0) |
           (graph_calls_numbered_printf(program, node) ? TRAIT_PRINTF : 0) |
           (calls_indirectly ? TRAIT_POINTER_CALL : 0) |
           (symbol->flags & SYMBOL_NAMES_ACCUMULATORS ? TRAIT_ACCUMULATORS : 0);
}

uint32_t *traits_find(struct arena *arena, const struct graph *graph) {
    uint32_t *traits = ARENA_NEW(arena, uint32_t, graph->direct.count);
    VEC_EACH (node, graph->direct.live)
        traits[*node] = own_traits(graph->program, *node);
    reach_spread(&graph->direct, TO_USERS, traits, reach_unite, NULL);
    return traits;
}

static const char *describe_own(struct arena *arena, const struct program *program, uint32_t node,
                                uint32_t traits) {
    if (traits & TRAIT_OPENMP_STATE)
        return "the OpenMP runtime's state, which is optimised for each kernel";
    if (traits & TRAIT_OPENMP_RUNTIME)
        return "the OpenMP runtime, which is optimised for each kernel";
    if (traits & TRAIT_PRINTF)
        return "printf, whose formats are numbered in each object";
    if (traits & (TRAIT_KERNEL | TRAIT_BLOCK_MEMORY))
        return text_format(arena, "the %s %s", traits & TRAIT_KERNEL ? "kernel" : "shared memory",
                           program_describe(arena, program, node));
    const struct symbol *used = dynamic_block_memory_of(program, node);
    return text_format(arena, "the %s '%s'",
                       used->flags & SYMBOL_BARRIER ? "named barrier" : "dynamic shared memory",
                       names_for_people(arena, used->name));
}

const char *traits_describe(struct arena *arena, const struct graph *graph, uint32_t node,
                            uint32_t traits) {
    AUTO_ARENA struct arena scratch = {0};
    struct walker walker = walker_new(&scratch, &graph->direct);
    struct node_list reached = walker_list(&walker, (struct node_list){&node, 1}, NULL, NULL);
    VEC_EACH (other, reached)
        if (own_traits(graph->program, *other) & traits)
            return describe_own(arena, graph->program, *other,
                                own_traits(graph->program, *other) & traits);
    return "";
}
