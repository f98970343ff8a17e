#include "lib/plan/placement.h"

static bool place_pointer_targets(struct arena *arena, struct placement *placement,
                                  struct findings *findings) {
    const struct graph *graph = placement->graph;
    struct node_list block_memory = {0};
    const char *obstacle = pointers_find_obstacle(arena, graph, placement->sharing, &block_memory);
    if (obstacle) {
        findings_add(findings, (struct finding){FINDING_POINTERS_TOGETHER, obstacle});
        return false;
    }
    VEC_EACH (function, graph->pointer_targets)
        placement->places[*function].kind = PLACE_OWN_UNIT;
    if (graph->program->target->needs_whole_call_graph)
        placement->pinned_bytes = pointers_pin(graph->program, block_memory, placement->pinned);
    else /* nvlink gives each kernel the shared memory of all that it may call */
        VEC_EACH (variable, block_memory)
            placement->sharing[*variable] = SHARING_STATE;
    return true;
}

/* Returns the needs of the node's own code. If it takes the address of a function that has no unit
 * of its own, that function is tied, so that it still has one address. */
static uint32_t read_node(struct placement *placement, uint32_t node) {
    const struct program *program = placement->program;
    struct place *places = placement->places;
    uint32_t needs = (placement->sharing[node] == SHARING_PER_BLOCK ? NEED_BLOCK_MEMORY : 0) |
                     (node == placement->graph->kernel_start ? NEED_OPENMP_RUNTIME : 0);
    if (program_module_of(program, node)->is_runtime)
        return needs; /* it calls only what the same kernel has just passed it */
    if (program_symbol(program, node)->flags & SYMBOL_CALLS_INDIRECTLY) {
        needs |= NEED_POINTER_TARGETS;
        places[node].causes |= TIE_ADDRESSES;
    }
    if (graph_calls_numbered_printf(program, node)) {
        needs |= NEED_PRINTF_FORMATS;
        places[node].causes |= TIE_PRINTF;
    }
    VEC_EACH (reference, program_symbol(program, node)->references) {
        uint32_t taken = graph_address_taken(program, node, *reference);
        if (taken == NO_NODE || placement_has_own_unit(placement, taken))
            continue;
        needs |= NEED_POINTER_TARGETS;
        uint32_t aliasee = program_aliasee(program, taken);
        if (placement->why_together) {
            places[taken].ties |= TIE_ADDRESSES;
            places[aliasee == NO_NODE ? taken : aliasee].ties |= TIE_ADDRESSES;
        }
    }
    return needs;
}

static uint32_t ties_for_needs(const struct placement *placement, uint32_t needs) {
    return (needs & NEED_POINTER_TARGETS && placement->why_together ? TIE_ADDRESSES : 0) |
           (needs & NEED_PRINTF_FORMATS ? TIE_PRINTF : 0);
}

/* Some ties follow from what a root is, and so say nothing about its callers. */
static void tie_root(struct placement *placement, uint32_t node, bool has_indirect_call) {
    const struct program *program = placement->program;
    const struct symbol *symbol = program_symbol(program, node);
    struct place *place = &placement->places[node];
    if (symbol->binding == BINDING_LIST)
        place->causes |= TIE_CONSTRUCTORS;
    if (place->needs & NEED_OPENMP_RUNTIME && symbol->flags & SYMBOL_UNOPTIMISED)
        place->causes |= TIE_UNOPTIMISED;
    place->ties |= place->causes & (TIE_CONSTRUCTORS | TIE_UNOPTIMISED);

    /* Anyone may have an exported function's address, and an AMDGPU kernel that calls through a
     * pointer gets the resources only of the functions in its own object. */
    if (placement->why_together && has_indirect_call && program->target->needs_whole_call_graph &&
        symbol_is_code(symbol) && !(symbol->flags & SYMBOL_KERNEL))
        place->ties |= TIE_ADDRESSES;

    /* We cannot see which kernels a native object's code runs under. If it may call a function that
     * uses block memory, there must be only one copy of that memory. */
    if (program->has_native_object && place->needs & NEED_BLOCK_MEMORY &&
        (ties_for_needs(placement, place->needs) || program->nodes.items[node].is_named_by_object))
        place->causes |= TIE_BLOCK_MEMORY;
}

static void tie_nodes(struct placement *placement, const uint32_t *needs) {
    struct node_list live = placement->reach->live;
    uint32_t causes = 0;
    VEC_EACH (node, live)
        causes |= placement->places[*node].causes;
    VEC_EACH (node, live) {
        struct place *place = &placement->places[*node];
        place->needs = needs[*node];
        place->ties |= ties_for_needs(placement, place->needs);
        place->is_root =
            placement->sharing[*node] != SHARING_PER_BLOCK &&
            (program_needs_anyway(placement->program, *node) || place->kind == PLACE_OWN_UNIT);
        if (place->is_root)
            tie_root(placement, *node, causes & TIE_ADDRESSES);
        causes |= place->causes;
    }
    VEC_EACH (node, live) {
        struct place *place = &placement->places[*node];
        if (place->needs & NEED_BLOCK_MEMORY)
            place->ties |= causes & TIE_BLOCK_MEMORY;
        if (place->ties && place->kind == PLACE_COPIED)
            place->kind = PLACE_TIED;
    }
}

bool placement_decide(struct arena *arena, const struct graph *graph,
                      const struct inlining *inlining, struct findings *findings,
                      struct placement *ret_placement) {
    const struct finding *together = findings_first(findings, FINDING_POINTERS_TOGETHER);
    const struct program *program = graph->program;
    size_t count = program->nodes.count;
    struct placement placement = {program,
                                  graph,
                                  inlining,
                                  &graph->along,
                                  together ? together->text : NULL,
                                  .places = ARENA_NEW(arena, struct place, count),
                                  .sharing = ARENA_NEW(arena, enum sharing, count),
                                  .pinned = ARENA_NEW(arena, struct pinned_variable, count)};
    VEC_EACH (node, graph->all.live)
        placement.sharing[*node] = sharing_of(program, *node);
    if (!together && !place_pointer_targets(arena, &placement, findings))
        return false;

    AUTO_ARENA struct arena scratch = {0};
    uint32_t *needs = ARENA_NEW(&scratch, uint32_t, count);
    VEC_EACH (node, placement.reach->live)
        needs[*node] = read_node(&placement, *node);
    reach_spread(placement.reach, TO_USERS, needs, reach_unite, NULL);
    tie_nodes(&placement, needs);
    *ret_placement = placement;
    return true;
}
