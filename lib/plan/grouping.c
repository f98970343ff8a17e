#include "lib/plan/grouping.h"

#include "lib/plan/boundaries.h"

/* Copies may add this part to the program. At -O0 nothing is inlined, so nearly everything is
 * shared, and that bound would leave one unit. There a copy counts for less. */
enum { COPIES_ONE_IN = 12, FREE_COPIES_COST = 100, UNOPTIMISED_DISCOUNT = 2 };

static const struct growth growths[] = {
    {.factor = 2, .is_for_mostly_shared = true},
    {.factor = 4},
    {.factor = 12},
    {.factor = 32},
    {.factor = 12, .spans_component = true},
    {.factor = 32, .spans_component = true},
    {.factor = NO_LIMIT, .spans_component = true},
};

static void join_within_buckets(const struct buckets *buckets) {
    struct map open = {.arena = buckets->arena}; /* for each bucket, a root of its latest unit */
    VEC_EACH (item, *buckets) {
        if (!item->bucket)
            continue;
        uint32_t *last = map_at(&open, bytes_of(item->bucket), NO_ROOT);
        if (*last != NO_ROOT)
            roots_join(buckets->roots, item->root, *last);
        *last = item->ends_unit ? NO_ROOT : item->root;
    }
}

/* A unit has the code of what it defines and calls, and not of what other units' data refers to. */
static bool is_code(const void *placement, uint32_t node) {
    return ((const struct placement *)placement)->sharing[node] == SHARING_CODE;
}

static uint64_t allowance_for_copies(struct walker *walker, const struct placement *placement,
                                     struct roots roots, const bool *is_shared) {
    uint64_t total = 0;
    struct node_list sharers = {0};
    VEC_EACH (root, roots) {
        total += root->own_cost;
        if (root->shared_cost)
            VEC_PUSH(walker->arena, sharers, root->node);
    }
    struct node_list reached = walker_list(walker, sharers, is_code, placement);
    VEC_EACH (node, reached)
        total += is_shared[*node] ? placement->inlining[*node].size : 0;
    return FREE_COPIES_COST + total / COPIES_ONE_IN;
}

/* It stops as soon as there are too many, since they may be many times the program's size. */
static bool has_few_copies(struct walker *walker, const struct placement *placement,
                           struct roots roots, uint64_t allowance) {
    AUTO_ARENA struct arena scratch = {0};
    struct node_list *units = ARENA_NEW(&scratch, struct node_list, roots.count);
    for (uint32_t i = 0; i < roots.count; i++)
        if (roots.items[i].shared_cost)
            VEC_PUSH(&scratch, units[roots_leader(roots, i)], roots.items[i].node);
    bool *is_compiled = ARENA_NEW(&scratch, bool, placement->reach->count);
    uint64_t copies = 0;
    for (uint32_t i = 0; i < roots.count && copies <= allowance; i++) {
        struct node_list reached = walker_list(walker, units[i], is_code, placement);
        VEC_EACH (node, reached) {
            const struct inlining *inlining = &placement->inlining[*node];
            bool is_cheap = program_symbol(placement->program, *node)->flags & SYMBOL_UNOPTIMISED;
            if (inlining->is_out_of_line && is_compiled[*node])
                copies += inlining->size / (is_cheap ? UNOPTIMISED_DISCOUNT : 1);
            is_compiled[*node] = true;
        }
    }
    return copies <= allowance;
}

bool grouping_join(const struct placement *placement, struct roots *roots, const bool *is_shared) {
    AUTO_ARENA struct arena scratch = {0};
    struct walker walker = walker_new(&scratch, placement->reach);
    uint64_t allowance = allowance_for_copies(&walker, placement, *roots, is_shared);
    for (const struct growth *growth = growths;; growth++) {
        AUTO_ARENA struct arena arena = {0};
        VEC_EACH (root, *roots)
            root->parent = root->tied_leader;
        struct buckets buckets = buckets_fill(&arena, placement, *roots, growth);
        boundaries_find(&buckets);
        join_within_buckets(&buckets);
        bool has_few = has_few_copies(&walker, placement, *roots, allowance);
        if (!has_few && growth->factor != NO_LIMIT)
            continue;
        VEC_EACH (item, buckets) {
            if (!item->is_for_sharing)
                continue;
            roots->items[item->root].ties |= TIE_SHARED_CODE;
            roots_blame(roots, TIE_SHARED_CODE, roots->items[item->root].heaviest_shared);
        }
        return has_few;
    }
}
