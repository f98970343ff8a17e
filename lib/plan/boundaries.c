/* Decides where in each family a unit ends, in a way that an edit seldom disturbs. */
#include "lib/plan/grouping_state.h"

enum { MAX_UNPARTED_TWINS = 8 };

/* One in three random numbers is higher than both of its neighbours. */
enum { BIDS_IN_A_UNIT = 3 };

/* A root that is large enough for a unit of its own always ends one. */
#define CERTAIN_BID UINT64_MAX

static bool is_grouped_for_sharing(const struct grouping *grouping, const struct root *root) {
    return grouping->step->spares_others ? grouping_is_mostly_shared(root) : root->shared_cost > 0;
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
static uint64_t bid_to_end_unit(const struct grouping *grouping, const struct member *member,
                                struct twins *twins, struct map *ordinals) {
    const struct graph *graph = grouping->graph;
    const struct root *root = &grouping->roots.items[member->root];
    const char *identity = member->stem;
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
    uint64_t unit_cost = grouping_unit_cost(graph, root);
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
    size_t count = grouping->members.count;
    struct member *members = grouping->members.items;
    uint32_t *first_twin = ARENA_NEW(arena, uint32_t, count);
    struct twins *twins = ARENA_NEW(arena, struct twins, count);
    struct map firsts = {.arena = arena}, ordinals = {.arena = arena};
    for (uint32_t i = 0; i < count; i++) {
        if (!members[i].family)
            continue;
        const char *kind = text_format(arena, "%s %s", members[i].family, members[i].stem);
        first_twin[i] = *map_at(&firsts, bytes_of(kind), i);
        twins[first_twin[i]].count++;
        twins[first_twin[i]].cost += members[i].cost;
    }
    for (uint32_t i = 0; i < count; i++)
        if (members[i].family)
            members[i].bid =
                bid_to_end_unit(grouping, &members[i], &twins[first_twin[i]], &ordinals);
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

void boundaries_find(struct grouping *grouping) {
    take_bids(grouping);
    find_ends(grouping->graph->arena, grouping->members.items, grouping->members.count);
}
