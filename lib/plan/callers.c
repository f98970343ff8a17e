#include "lib/plan/callers.h"

static bool has_unknown_callers(const struct graph *graph, uint32_t node) {
    const struct symbol *symbol = program_symbol(graph->program, node);
    return program_needs_anyway(graph->program, node) || graph->taker[node] != NO_NODE ||
           symbol->flags & (SYMBOL_KEPT | SYMBOL_STANDARD | SYMBOL_ALIASED) ||
           graph->program->nodes.items[node].uses & SYMBOL_ESCAPES ||
           program_module_of(graph->program, node)->is_runtime ||
           graph_has_finding(graph, node, FINDING_LATE_CALL);
}

/* Puts what is known of the caller's parameters in the place of those that it passes on. */
static struct arguments pass_on(struct arguments passed, struct arguments own,
                                struct argument *room) {
    struct arguments result = {room, passed.count, .has_function = passed.has_function,
                               .has_local = passed.has_local};
    for (size_t i = 0; i < passed.count; i++) {
        struct argument argument = passed.items[i];
        if (!argument.parameter) {
            room[i] = argument;
            continue;
        }
        room[i] = argument.parameter <= own.count ? own.items[argument.parameter - 1]
                                                  : (struct argument){0};
        if (argument.is_offset)
            room[i] = (struct argument){.is_in_block_memory = room[i].is_in_block_memory,
                                        .may_fold = room[i].is_constant || room[i].may_fold};
        result.has_function |= own.has_function && !argument.is_offset;
        result.has_local |= own.has_local;
    }
    return result;
}

static void add_call(struct arena *arena, const struct program *program, struct callers_of_all all,
                     uint32_t caller, struct reference reference) {
    uint32_t callee = program_follow(program, caller, reference);
    if (reference.kind != REFERENCE_CALL || callee == NO_NODE || !all.index_of[callee])
        return;
    struct callers *callers = &all.items[all.index_of[callee]];
    const struct summary *summary = &program_module_of(program, caller)->summary;
    const struct symbol *declared = &summary->symbols.items[reference.symbol];
    struct argument room[MOST_KNOWN_ARGUMENTS];
    struct arguments passed =
        pass_on(summary_arguments(summary, reference), callers_of(all, caller)->arguments, room);
    callers->has_other_file |= declared->binding <= BINDING_UNDEFINED;
    callers->is_called_back |=
        reference.is_for_runtime || program_symbol(program, caller)->kind != SYMBOL_FUNCTION;
    callers->are_all_known &= !callers->is_called_back;

    /* In a recursion, the callee's turn has come before some of its callers'. */
    if (!callers->are_all_known || callers->is_recursive ||
        !text_equal(summary_prototype(summary, declared),
                    summary_prototype(&program_module_of(program, callee)->summary,
                                      program_symbol(program, callee))))
        passed.count = 0;
    if (!callers->count++)
        VEC_APPEND(arena, callers->arguments, passed);
    arguments_join(&callers->arguments, passed);
}

/* A program has few distinct bounds, so each is spread as its index here. */
struct bounds_table {
    VEC_FIELDS(struct launch_bounds);
    struct map indices;
};

static uint32_t index_of_bounds(struct bounds_table *table, struct launch_bounds bounds) {
    uint32_t index = map_get(&table->indices, BYTES_IN(bounds));
    if (index != MAP_ABSENT)
        return index;
    VEC_PUSH(table->indices.arena, *table, bounds);
    return *map_at(&table->indices, bytes_copy(table->indices.arena, BYTES_IN(bounds)),
                   (uint32_t)table->count - 1);
}

static uint32_t join_bounds(const void *context, uint32_t known, uint32_t arriving) {
    struct bounds_table *table = *(struct bounds_table *const *)context;
    if (known == UINT32_MAX || arriving == UINT32_MAX || known == arriving)
        return known == UINT32_MAX ? arriving : known;
    return index_of_bounds(table, launch_bounds_join(table->items[known], table->items[arriving]));
}

/* On AMDGPU a pointer target must suit any kernel, as under stock. nvlink instead refuses a kernel
 * that may call a function with more registers than its bounds allow. */
static void pass_bounds_down(const struct graph *graph, const uint32_t *traits,
                             struct callers_of_all all) {
    AUTO_ARENA struct arena scratch = {0};
    const struct program *program = graph->program;
    struct bounds_table *table = &(struct bounds_table){.indices = {.arena = &scratch}};
    uint32_t *values = reach_new_values(&scratch, graph->direct.count);
    struct launch_bounds of_targets = {0};
    VEC_EACH (node, graph->direct.live) {
        struct launch_bounds bounds = summary_bounds(&program_module_of(program, *node)->summary,
                                                     program_symbol(program, *node));
        if (symbol_starts_threads(program_symbol(program, *node)) ||
            (all.index_of[*node] && !callers_of(all, *node)->are_all_known))
            values[*node] = index_of_bounds(table, bounds);
        if (traits[*node] & TRAIT_POINTER_CALL)
            of_targets = launch_bounds_join(
                of_targets, (struct launch_bounds){.most_registers = bounds.most_registers});
    }
    VEC_EACH (target, graph->pointer_targets)
        values[*target] = index_of_bounds(table, of_targets);
    reach_spread(&graph->direct, TO_USES, values, join_bounds, (const void *)&table);
    VEC_EACH (node, graph->direct.live)
        if (all.index_of[*node] && values[*node] != UINT32_MAX)
            all.items[all.index_of[*node]].bounds = table->items[values[*node]];
}

struct callers_of_all callers_find(struct arena *arena, const struct graph *graph,
                                   const uint32_t *traits) {
    AUTO_ARENA struct arena scratch = {0};
    const struct program *program = graph->program;
    const struct reach *reach = &graph->direct;
    struct callers_of_all all = {.index_of = ARENA_NEW(arena, uint32_t, reach->count)};
    uint32_t count = 1;
    VEC_EACH (node, reach->live)
        if (program_symbol(program, *node)->kind != SYMBOL_VARIABLE &&
            !program_is_kernel(program, *node))
            all.index_of[*node] = count++;
    all.items = ARENA_NEW(arena, struct callers, count);
    if (count == 1)
        return all;
    const uint32_t *leaders = reach_find_leaders(&scratch, reach);
    VEC_EACH (node, reach->live)
        if (all.index_of[*node])
            all.items[all.index_of[*node]] =
                (struct callers){.are_all_known = !has_unknown_callers(graph, *node),
                                 .is_recursive = reach_is_in_cycle(reach, leaders, *node)};
    for (size_t i = reach->live.count; i-- > 0;)
        VEC_EACH (reference, program_symbol(program, reach->live.items[i])->references)
            add_call(arena, program, all, reach->live.items[i], *reference);
    pass_bounds_down(graph, traits, all);
    return all;
}
