#include "lib/plan/pointers.h"

#include "lib/names/display.h"
#include "lib/names/placeholders.h"

#include <stdlib.h>
#include <string.h>

struct search {
    struct arena *arena;
    const struct program *program;
    const enum sharing *sharing;
    struct walker walker;
    uint32_t *names_taken; /* for each function, how many of its names have their address taken */
    bool *is_seen;
    struct node_list block_memory;
};

/* AMDGPU finds these through a table that has a row for each kernel of the same object. */
static const char *find_kernel_table_use(const struct search *search, uint32_t node) {
    const struct program *program = search->program;
    const struct module *module = program_module_of(program, node);
    VEC_EACH (reference, program_symbol(program, node)->references) {
        uint32_t body = program_follow(program, node, *reference);
        const struct symbol *used = body == NO_NODE
                                        ? &module->summary.symbols.items[reference->symbol]
                                        : program_symbol(program, body);
        if (program_is_block_memory(program, used) && (!used->size || used->flags & SYMBOL_BARRIER))
            return text_format(search->arena, "the %s '%s'",
                               used->flags & SYMBOL_BARRIER ? "named barrier"
                                                            : "dynamic shared memory",
                               names_for_people(search->arena, used->name));
    }
    return NULL;
}

/* Returns what it is about `node` that a unit with no kernels cannot have, or NULL. */
static const char *check_node(const struct search *search, uint32_t node) {
    const struct program *program = search->program;
    if (search->sharing[node] == SHARING_PER_BLOCK && program_module_of(program, node)->is_runtime)
        return "the OpenMP runtime's state, which is optimised for each kernel";
    if (search->sharing[node] == SHARING_PER_BLOCK && program->has_native_object)
        return text_format(search->arena, "the shared memory %s, in a program with native objects",
                           program_describe(search->arena, program, node));
    if (!program->target->needs_whole_call_graph)
        return NULL;
    if (program_is_kernel(program, node))
        return text_format(search->arena, "the kernel %s",
                           program_describe(search->arena, program, node));
    if (graph_calls_numbered_printf(program, node))
        return "printf, whose formats are numbered in each object";
    return find_kernel_table_use(search, node);
}

static bool is_unseen(const void *context, uint32_t node) {
    const struct search *search = context;
    return !search->is_seen[node];
}

/* Returns what follows a function's name in the reason that it cannot have a unit; or NULL. */
static const char *check_function(struct search *search, uint32_t function) {
    const struct symbol *symbol = program_symbol(search->program, function);
    /* Declared apart, a function and its alias would be taken for different addresses. */
    uint32_t aliasee = program_aliasee(search->program, function);
    if (aliasee == NO_NODE || search->names_taken[aliasee]++)
        return "has its address taken under another name too";
    if (search->program->target->needs_whole_call_graph &&
        symbol->flags & (SYMBOL_KEPT | SYMBOL_STANDARD) && symbol->binding != BINDING_LOCAL)
        return "is 'used' or a library function, so code generation may add direct calls to it";

    struct node_list reached =
        walker_list(&search->walker, (struct node_list){&function, 1}, is_unseen, search);
    VEC_EACH (node, reached) {
        if (search->is_seen[*node])
            continue;
        search->is_seen[*node] = true;
        const char *obstacle = check_node(search, *node);
        if (obstacle)
            return text_format(search->arena, "uses %s", obstacle);
        if (search->sharing[*node] == SHARING_PER_BLOCK)
            VEC_PUSH(search->arena, search->block_memory, *node);
    }
    return NULL;
}

const char *pointers_find_obstacle(struct arena *arena, const struct graph *graph,
                                   const enum sharing *sharing,
                                   struct node_list *ret_block_memory) {
    const struct program *program = graph->program;
    struct search search = {arena,
                            program,
                            sharing,
                            walker_new(arena, &graph->along),
                            .names_taken = ARENA_NEW(arena, uint32_t, program->nodes.count),
                            .is_seen = ARENA_NEW(arena, bool, program->nodes.count)};
    VEC_EACH (function, graph->pointer_targets) {
        const char *reason = check_function(&search, *function);
        if (reason)
            return text_format(arena, "%s, whose address is in %s, %s",
                               program_describe(arena, program, *function),
                               program_describe(arena, program, graph->taker[*function]), reason);
    }
    *ret_block_memory = search.block_memory;
    return NULL;
}

struct block_variable {
    uint32_t node;
    uint32_t alignment;
    const char *stem;
};

/* The most aligned come first, which leaves the least padding. */
static int compare_block_variables(const void *a, const void *b) {
    const struct block_variable *one = a, *other = b;
    if (one->alignment != other->alignment)
        return COMPARE(other->alignment, one->alignment);
    int order = strcmp(one->stem, other->stem);
    return order ? order : COMPARE(one->node, other->node);
}

uint32_t pointers_pin(const struct program *program, struct node_list block_memory,
                      struct pinned_variable *pinned) {
    AUTO_ARENA struct arena scratch = {0};
    VEC(struct block_variable) variables = {0};
    VEC_EACH (node, block_memory) {
        const struct symbol *symbol = program_symbol(program, *node);
        VEC_PUSH(&scratch, variables,
                 (struct block_variable){*node, lds_alignment(symbol->alignment, symbol->size),
                                         names_stem(&scratch, symbol->name)});
    }
    VEC_SORT(variables, compare_block_variables);
    uint64_t end = 0;
    VEC_EACH (variable, variables) {
        const struct node *node = &program->nodes.items[variable->node];
        end = (end + variable->alignment - 1) / variable->alignment * variable->alignment;
        /* OpenMPOpt reasons about every access to a variable that it can see all of. */
        pinned[variable->node] = (struct pinned_variable){
            .address = (uint32_t)end,
            .alignment = variable->alignment,
            .escapes = node->uses & (SYMBOL_ESCAPES | SYMBOL_LENT) || program->has_openmp};
        end += node->symbol->size;
    }
    /* So much is far more than any GPU has, and the back end says so. */
    return end < INT32_MAX ? (uint32_t)end : INT32_MAX;
}
