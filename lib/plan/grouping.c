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

/* A root's part in one step of grouping. */
struct member {
    const char *family; /* or NULL if its unit is settled */
    uint64_t cost;
    bool is_for_sharing; /* its family is of the roots that have the same shared code */
    bool is_pooled;      /* that family was too small for a unit */
    uint64_t bid;
    bool ends_unit;
};

struct grouping {
    struct graph *graph;
    struct roots roots;
    uint64_t *module_costs; /* of each module's roots */
    const struct step *step;
    struct member *members; /* for each root */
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

/* A library's small parts stay apart from the program's, so that another program over it has the
 * same units of it. */
static const char *pool_of(const struct graph *graph, const struct root *root) {
    return program_module_of(graph->program, root->node)->input->is_optional ? "small members"
                                                                             : "small objects";
}

/* Where it comes from, in a way that does not depend on the link order. */
static const char *home_of(const struct grouping *grouping, const struct root *root) {
    const struct graph *graph = grouping->graph;
    const struct node *node = &graph->program->nodes.items[root->node];
    if (node->is_multiply_defined)
        return "many";
    if (grouping->module_costs[node->module] < unit_cost_for(graph, root) / 2)
        return pool_of(graph, root);
    return text_format(graph->arena, "%u", node->module);
}

static bool is_kernel(const struct graph *graph, const struct root *root) {
    return graph_symbol(graph, root->node)->flags & SYMBOL_KERNEL;
}

/* See pointers.h: these are compiled in turn, and have their LDS laid out differently. */
static const char *role_of(const struct graph *graph, const struct root *root) {
    return !graph->program->target->needs_whole_call_graph    ? ""
           : graph_is_addressed(graph, root->node)            ? "addressed"
           : is_kernel(graph, root) && root->calls_indirectly ? "indirect"
                                                              : "";
}

/* Only roots of one family share a unit. */
static struct member member_for(const struct grouping *grouping, const struct root *root) {
    const struct graph *graph = grouping->graph;
    const char *role = role_of(graph, root);
    struct member member = {.cost = grouping_cost_of(root), .is_for_sharing = true};
    if (root->shared_cost && grouping->step->spans_cluster) {
        member.family = text_format(graph->arena, "%s cluster %u", role, root->cluster);
    } else if (is_mostly_shared(root)) {
        member.family = text_format(graph->arena, "%s over %u", role, root->heaviest_shared);
    } else {
        member.family =
            text_format(graph->arena, "%s %s %s", role,
                        is_kernel(graph, root) ? "kernels" : "functions", home_of(grouping, root));
        member.is_for_sharing = false;
    }
    return member;
}

/* A program may have thousands of tiny families, each over a function of its own. Such a family
 * stays together, and its first root stands for it among the others. */
static void pool_small_families(struct grouping *grouping) {
    const struct graph *graph = grouping->graph;
    struct roots roots = grouping->roots;
    uint32_t *first = ARENA_NEW(graph->arena, uint32_t, roots.count);
    uint64_t *costs = ARENA_NEW(graph->arena, uint64_t, roots.count); /* under the first's index */
    struct map firsts = {.arena = graph->arena};
    for (uint32_t i = 0; i < roots.count; i++) {
        const struct member *member = &grouping->members[i];
        if (!member->is_for_sharing)
            continue;
        first[i] = *map_at(&firsts, bytes_of(member->family), i);
        costs[first[i]] += member->cost + (first[i] == i ? roots.items[i].shared_cost : 0);
    }
    for (uint32_t i = 0; i < roots.count; i++) {
        const struct root *root = &roots.items[i];
        struct member *member = &grouping->members[i];
        if (!member->is_for_sharing ||
            costs[first[i]] >= unit_cost_for(graph, &roots.items[first[i]]) / 2)
            continue;
        *member = (struct member){.cost = costs[i], .is_pooled = true};
        if (first[i] == i)
            member->family = text_format(graph->arena, "%s families %s", role_of(graph, root),
                                         pool_of(graph, root));
        else
            roots_join(roots, i, first[i]);
    }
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
static uint64_t bid_to_end_unit(const struct grouping *grouping, uint32_t index,
                                struct twins *twins, struct map *ordinals) {
    const struct graph *graph = grouping->graph;
    const struct root *root = &grouping->roots.items[index];
    const struct member *member = &grouping->members[index];
    const char *identity = root->stem;
    uint64_t cost = twins->cost;
    if (twins->count > MAX_UNPARTED_TWINS) {
        identity = text_format(graph->arena, "%s %u", identity,
                               graph_symbol(graph, root->node)->signature);
        const char *kind = text_format(graph->arena, "%s %s", member->family, identity);
        identity =
            text_format(graph->arena, "%s %u", identity, (*map_at(ordinals, bytes_of(kind), 0))++);
        cost = member->cost;
    } else if (++twins->passed < twins->count) {
        return 0;
    }
    uint64_t unit_cost = unit_cost_for(graph, root);
    if (!member->is_pooled && is_grouped_for_sharing(grouping, root)) {
        if (!grouping->step->times_shared)
            return 0;
        unit_cost += grouping->step->times_shared * round_to_power_of_two(root->shared_cost);
    }
    cost = round_to_power_of_two(cost);
    if (2 * cost >= unit_cost)
        return CERTAIN_BID;
    uint64_t odds = bytes_hash(bytes_of(text_format(graph->arena, "%s may end a unit", identity)));
    if ((odds >> 40) * unit_cost >= BIDS_IN_A_UNIT * cost << 24)
        return 0;
    return 1 + (bytes_hash(bytes_of(text_format(graph->arena, "%s bids", identity))) >> 1);
}

static void take_bids(struct grouping *grouping) {
    struct arena *arena = grouping->graph->arena;
    struct roots roots = grouping->roots;
    struct member *members = grouping->members;
    uint32_t *first_twin = ARENA_NEW(arena, uint32_t, roots.count);
    struct twins *twins = ARENA_NEW(arena, struct twins, roots.count);
    struct map firsts = {.arena = arena}, ordinals = {.arena = arena};
    for (uint32_t i = 0; i < roots.count; i++) {
        if (!members[i].family)
            continue;
        const char *kind = text_format(arena, "%s %s", members[i].family, roots.items[i].stem);
        first_twin[i] = *map_at(&firsts, bytes_of(kind), i);
        twins[first_twin[i]].count++;
        twins[first_twin[i]].cost += members[i].cost;
    }
    for (uint32_t i = 0; i < roots.count; i++)
        if (members[i].family)
            members[i].bid = bid_to_end_unit(grouping, i, &twins[first_twin[i]], &ordinals);
}

/* A unit ends at a bid that is higher than its family's bids on either side. That makes units far
 * more even than if each root decided alone, and adding or removing one still changes at most two.
 * The ends of a family count as certain bids, so that no scrap is left at either. */
static void find_ends(struct arena *arena, struct member *members, size_t count) {
    bool *has_risen = ARENA_NEW(arena, bool, count);
    struct map last_bidders = {.arena = arena};
    for (uint32_t i = 0; i < count; i++) {
        if (!members[i].bid)
            continue;
        members[i].ends_unit = members[i].bid == CERTAIN_BID;
        uint32_t *last = map_at(&last_bidders, bytes_of(members[i].family), NO_ROOT);
        if (*last != NO_ROOT) {
            has_risen[i] = members[i].bid > members[*last].bid;
            members[*last].ends_unit |= has_risen[*last] && !has_risen[i];
        }
        *last = i;
    }
}

static void join_families(struct grouping *grouping) {
    const struct graph *graph = grouping->graph;
    struct roots roots = grouping->roots;
    struct member *members = grouping->members;
    for (uint32_t i = 0; i < roots.count; i++) {
        const struct root *root = &roots.items[i];
        if (!root->is_placed && graph->sharing[root->node] == SHARING_CODE)
            members[i] = member_for(grouping, root);
    }
    pool_small_families(grouping);
    take_bids(grouping);
    find_ends(graph->arena, members, roots.count);

    /* For each family, a root of the unit that has not ended yet. */
    struct map open = {.arena = graph->arena};
    for (uint32_t i = 0; i < roots.count; i++) {
        if (!members[i].family)
            continue;
        uint32_t *last = map_at(&open, bytes_of(members[i].family), NO_ROOT);
        if (*last != NO_ROOT)
            roots_join(roots, i, *last);
        *last = members[i].ends_unit ? NO_ROOT : i;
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
    for (size_t i = 0; i < roots->count; i++) {
        struct root *root = &roots->items[i];
        if (!grouping->members[i].is_for_sharing)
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
                                ARENA_NEW(graph->arena, uint64_t, program->modules.count), steps,
                                ARENA_NEW(graph->arena, struct member, roots->count)};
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
