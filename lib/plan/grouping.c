#include "lib/plan/grouping.h"

#include "lib/plan/grouping_state.h"

/* Costs are in instructions. */
enum {
    ROOT_COST = 40,
    OPENMP_KERNEL_COST = 60,
    OPENMP_UNIT_COST = 1500, /* each unit optimises its own copy of the runtime */
    CHEAP_SHARED_COST = 500, /* so little may be compiled again and again */
};

/* At -O0 an instruction compiles this much faster, while a unit's fixed cost stays the same. */
enum { UNOPTIMISED_SPEED_UP = 4 };

/* Copies may add this part to the program. At -O0 nothing is inlined, so nearly everything is
 * shared, and that bound would leave one unit. There a copy counts for less. */
enum { COPIES_ONE_IN = 12, FREE_COPIES_COST = 100, UNOPTIMISED_DISCOUNT = 2 };

static const struct step steps[] = {
    {.times_shared = 2, .spares_others = true},
    {.times_shared = 4},
    {.times_shared = 12},
    {.times_shared = 32},
    {.times_shared = 12, .spans_cluster = true},
    {.times_shared = 32, .spans_cluster = true},
    {.times_shared = 0, .spans_cluster = true},
};

uint64_t grouping_cost_of(const struct root *root) {
    return root->own_cost + (root->uses_runtime ? OPENMP_KERNEL_COST : ROOT_COST);
}

uint64_t grouping_unit_cost(const struct graph *graph, const struct root *root) {
    uint64_t cost = root->uses_runtime ? OPENMP_UNIT_COST : graph->program->target->unit_cost;
    return graph_symbol(graph, root->node)->flags & SYMBOL_UNOPTIMISED ? cost * UNOPTIMISED_SPEED_UP
                                                                       : cost;
}

bool grouping_is_mostly_shared(const struct root *root) {
    return root->shared_cost > grouping_cost_of(root) && root->shared_cost > CHEAP_SHARED_COST;
}

static void join_families(struct grouping *grouping) {
    families_assign(grouping);
    boundaries_find(grouping);

    /* For each family, a root of the unit that has not ended yet. */
    struct map open = {.arena = grouping->graph->arena};
    VEC_EACH (member, grouping->members) {
        if (!member->family)
            continue;
        uint32_t *last = map_at(&open, bytes_of(member->family), NO_ROOT);
        if (*last != NO_ROOT)
            roots_join(grouping->roots, member->root, *last);
        *last = member->ends_unit ? NO_ROOT : member->root;
    }
}

/* A unit has the code of what it defines and calls, and not of what other units' data refers to. */
static bool is_code(const void *graph, uint32_t node) {
    return ((const struct graph *)graph)->sharing[node] == SHARING_CODE;
}

static bool has_few_copies(const struct grouping *grouping, const struct inlining *inlining) {
    struct graph *graph = grouping->graph;
    struct roots roots = grouping->roots;
    AUTO_ARENA struct arena scratch = {0};
    struct node_list *units = ARENA_NEW(&scratch, struct node_list, roots.count);
    uint64_t total = 0, copies = 0;
    for (uint32_t i = 0; i < roots.count; i++) {
        total += roots.items[i].own_cost;
        if (roots.items[i].shared_cost)
            VEC_PUSH(&scratch, units[roots_leader(roots, i)], roots.items[i].node);
    }
    bool *is_compiled = ARENA_NEW(&scratch, bool, graph->program->nodes.count);
    for (uint32_t i = 0; i < roots.count; i++) {
        struct node_list reached = graph_walk(graph, units[i], is_code, graph);
        VEC_EACH (node, reached) {
            if (!inlining[*node].is_out_of_line)
                continue;
            bool is_unoptimised = graph_symbol(graph, *node)->flags & SYMBOL_UNOPTIMISED;
            if (is_compiled[*node])
                copies += inlining[*node].size / (is_unoptimised ? UNOPTIMISED_DISCOUNT : 1);
            else if (roots.reachers[*node] > 1)
                total += inlining[*node].size;
            is_compiled[*node] = true;
        }
    }
    return copies <= FREE_COPIES_COST + total / COPIES_ONE_IN;
}

static void mark_sharing(const struct grouping *grouping, struct roots *roots) {
    uint32_t *culprit = &roots->culprits[__builtin_ctz(TIE_SHARED_CODE)];
    VEC_EACH (member, grouping->members) {
        struct root *root = &roots->items[member->root];
        if (!member->is_for_sharing)
            continue;
        root->ties |= TIE_SHARED_CODE;
        if (*culprit == NO_NODE)
            *culprit = root->heaviest_shared;
    }
}

bool grouping_join(struct graph *graph, const struct inlining *inlining, struct roots *roots,
                   enum split_mode split) {
    if (split == SPLIT_MAX)
        return true;
    const struct program *program = graph->program;
    struct grouping grouping = {graph, *roots,
                                ARENA_NEW(graph->arena, uint64_t, program->modules.count), steps};
    uint32_t *tied = ARENA_NEW(graph->arena, uint32_t, roots->count);
    for (uint32_t i = 0; i < roots->count; i++) {
        const struct root *root = &roots->items[i];
        const struct node *node = &program->nodes.items[root->node];
        tied[i] = root->parent;
        if (graph->sharing[root->node] == SHARING_CODE && !node->is_multiply_defined)
            grouping.module_costs[node->module] += grouping_cost_of(root);
    }
    for (;; grouping.step++) {
        for (uint32_t i = 0; i < roots->count; i++)
            roots->items[i].parent = tied[i];
        join_families(&grouping);
        bool is_bounded = has_few_copies(&grouping, inlining);
        if (is_bounded || !grouping.step->times_shared) {
            mark_sharing(&grouping, roots);
            return is_bounded;
        }
    }
}
