#include "lib/plan/grouping.h"

/* Costs are in instructions. */
enum {
    ROOT_COST = 40,
    OPENMP_KERNEL_COST = 60,
    OPENMP_UNIT_COST = 1500, /* each unit optimises its own copy of the runtime */
    CHEAP_SHARED_COST = 500, /* so little may be compiled again and again */
};

enum {
    MAX_UNPARTED_TWINS = 8,
    UNOPTIMISED_SPEED_UP = 4, /* for each instruction, while a unit's fixed cost stays the same */
};

/* One in three random numbers is higher than both of its neighbours. */
enum { BIDS_IN_A_UNIT = 3 };

/* A root that is large enough for a unit of its own always ends one. */
#define CERTAIN_BID UINT64_MAX

/* Copies may add this part to the program. At -O0 nothing is inlined, so nearly everything is
 * shared, and that bound would leave one unit. There a copy counts for less. */
enum { COPIES_ONE_IN = 12, FREE_COPIES_COST = 100, UNOPTIMISED_DISCOUNT = 2 };

/* How a root that has shared code is grouped. */
struct step {
    uint32_t times_shared; /* its unit is this many times that code larger; or 0 for no end */
    bool spares_others;    /* it applies only to roots that are mostly shared code */
    bool spans_cluster;    /* with any root of its cluster, and not only with its like */
};

static const struct step steps[] = {
    {.times_shared = 2, .spares_others = true},
    {.times_shared = 4},
    {.times_shared = 12},
    {.times_shared = 32},
    {.times_shared = 12, .spans_cluster = true},
    {.times_shared = 32, .spans_cluster = true},
    {.times_shared = 0, .spans_cluster = true},
};

struct grouping {
    struct graph *graph;
    struct roots roots;
    uint64_t *module_costs; /* of each module's roots */
    const struct step *step;
};

uint64_t grouping_cost_of(const struct root *root) {
    return root->own_cost + (root->uses_runtime ? OPENMP_KERNEL_COST : ROOT_COST);
}

static uint64_t unit_cost_for(const struct graph *graph, const struct root *root) {
    uint64_t cost = root->uses_runtime ? OPENMP_UNIT_COST : graph->program->target->unit_cost;
    return graph_symbol(graph, root->node)->flags & SYMBOL_UNOPTIMISED ? cost * UNOPTIMISED_SPEED_UP
                                                                       : cost;
}

static bool is_mostly_shared(const struct root *root) {
    return root->shared_cost > grouping_cost_of(root) && root->shared_cost > CHEAP_SHARED_COST;
}

static bool is_grouped_for_sharing(const struct grouping *grouping, const struct root *root) {
    return grouping->step->spares_others ? is_mostly_shared(root) : root->shared_cost > 0;
}

/* Where it comes from, in a way that does not depend on the link order. A library's small modules
 * stay apart from the program's, so that another program over it has the same units of it. */
static const char *home_of(const struct grouping *grouping, const struct root *root) {
    const struct graph *graph = grouping->graph;
    const struct node *node = &graph->program->nodes.items[root->node];
    if (node->is_multiply_defined)
        return "many";
    if (grouping->module_costs[node->module] < unit_cost_for(graph, root) / 2)
        return program_module_of(graph->program, root->node)->input->is_optional ? "small members"
                                                                                 : "small objects";
    return text_format(graph->arena, "%u", node->module);
}

/* Only roots of one family share a unit. */
static const char *family_of(const struct grouping *grouping, const struct root *root) {
    const struct graph *graph = grouping->graph;
    bool is_kernel = graph_symbol(graph, root->node)->flags & SYMBOL_KERNEL;
    /* See pointers.h: these are compiled in turn, and have their LDS laid out differently. */
    const char *role = !graph->program->target->needs_whole_call_graph ? ""
                       : graph_is_addressed(graph, root->node)         ? "addressed"
                       : is_kernel && root->calls_indirectly           ? "indirect"
                                                                       : "";
    if (root->shared_cost && grouping->step->spans_cluster)
        return text_format(graph->arena, "%s cluster %u", role, root->cluster);
    if (is_mostly_shared(root))
        return text_format(graph->arena, "%s over %u", role, root->heaviest_shared);
    return text_format(graph->arena, "%s %s %s", role, is_kernel ? "kernels" : "functions",
                       home_of(grouping, root));
}

static uint64_t round_to_power_of_two(uint64_t cost) {
    return UINT64_C(1) << (63 - __builtin_clzll(cost + cost / 2));
}

/* Roots of one family and one stem, such as the OpenMP kernels of one function. */
struct twins {
    uint32_t count;
    uint32_t passed;
    uint64_t cost;
};

/* Only a root with a bid above 0 can end a unit. A hash of its name decides whether it has one,
 * with odds in proportion to its rough cost, and another hash how high it is. Twins differ only by
 * their position, which an addition shifts, so a few of them count as one root. */
static uint64_t bid_to_end_unit(const struct grouping *grouping, const struct root *root,
                                const char *family, struct twins *twins, struct map *ordinals) {
    const struct graph *graph = grouping->graph;
    const char *identity = root->stem;
    uint64_t cost = twins->cost;
    if (twins->count > MAX_UNPARTED_TWINS) {
        identity = text_format(graph->arena, "%s %u", identity,
                               graph_symbol(graph, root->node)->signature);
        const char *kind = text_format(graph->arena, "%s %s", family, identity);
        identity =
            text_format(graph->arena, "%s %u", identity, (*map_at(ordinals, bytes_of(kind), 0))++);
        cost = grouping_cost_of(root);
    } else if (++twins->passed < twins->count) {
        return 0;
    }
    uint64_t unit_cost = unit_cost_for(graph, root);
    if (is_grouped_for_sharing(grouping, root) && !grouping->step->times_shared)
        return 0;
    if (is_grouped_for_sharing(grouping, root))
        unit_cost += grouping->step->times_shared * round_to_power_of_two(root->shared_cost);
    cost = round_to_power_of_two(cost);
    if (2 * cost >= unit_cost)
        return CERTAIN_BID;
    uint64_t odds = bytes_hash(bytes_of(text_format(graph->arena, "%s may end a unit", identity)));
    if ((odds >> 40) * unit_cost >= BIDS_IN_A_UNIT * cost << 24)
        return 0;
    return 1 + (bytes_hash(bytes_of(text_format(graph->arena, "%s bids", identity))) >> 1);
}

/* A unit ends at a bid that is higher than its family's bids on either side. That makes units far
 * more even than if each root decided alone, and adding or removing one still changes at most two.
 * The ends of a family count as certain bids, so that no scrap is left at either. */
static bool *find_ends(struct arena *arena, const char **families, const uint64_t *bids,
                       uint32_t count) {
    bool *ends_unit = ARENA_NEW(arena, bool, count), *has_risen = ARENA_NEW(arena, bool, count);
    struct map last_bidders = {.arena = arena};
    for (uint32_t i = 0; i < count; i++) {
        if (!bids[i])
            continue;
        ends_unit[i] = bids[i] == CERTAIN_BID;
        uint32_t *last = map_at(&last_bidders, bytes_of(families[i]), NO_ROOT);
        if (*last != NO_ROOT) {
            has_risen[i] = bids[i] > bids[*last];
            ends_unit[*last] |= has_risen[*last] && !has_risen[i];
        }
        *last = i;
    }
    return ends_unit;
}

static void join_families(const struct grouping *grouping) {
    const struct graph *graph = grouping->graph;
    struct arena *arena = graph->arena;
    struct roots roots = grouping->roots;
    const char **families = ARENA_NEW(arena, const char *, roots.count);
    uint32_t *first_twin = ARENA_NEW(arena, uint32_t, roots.count);
    struct twins *twins = ARENA_NEW(arena, struct twins, roots.count);
    struct map firsts = {.arena = arena};
    for (uint32_t i = 0; i < roots.count; i++) {
        const struct root *root = &roots.items[i];
        if (root->is_placed || graph->sharing[root->node] != SHARING_CODE)
            continue;
        families[i] = family_of(grouping, root);
        first_twin[i] =
            *map_at(&firsts, bytes_of(text_format(arena, "%s %s", families[i], root->stem)), i);
        twins[first_twin[i]].count++;
        twins[first_twin[i]].cost += grouping_cost_of(root);
    }

    uint64_t *bids = ARENA_NEW(arena, uint64_t, roots.count);
    struct map ordinals = {.arena = arena};
    for (uint32_t i = 0; i < roots.count; i++)
        if (families[i])
            bids[i] = bid_to_end_unit(grouping, &roots.items[i], families[i], &twins[first_twin[i]],
                                      &ordinals);
    const bool *ends_unit = find_ends(arena, families, bids, (uint32_t)roots.count);

    /* For each family, a root of the unit that has not ended yet. */
    struct map open = {.arena = arena};
    for (uint32_t i = 0; i < roots.count; i++) {
        if (!families[i])
            continue;
        uint32_t *last = map_at(&open, bytes_of(families[i]), NO_ROOT);
        if (*last != NO_ROOT)
            roots_join(roots, i, *last);
        *last = ends_unit[i] ? NO_ROOT : i;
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
    VEC_EACH (root, *roots) {
        if (root->is_placed || !is_grouped_for_sharing(grouping, root) ||
            !(is_mostly_shared(root) || grouping->step->spans_cluster))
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
