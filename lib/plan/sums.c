#include "lib/plan/sums.h"

/* A node may be reached both before a gate and beyond one, and then counts in both sums. So what we
 * mark is a *visit*: twice the node, plus 1 if it is beyond a gate. */
struct summing {
    struct arena *arena;
    const struct reach *reach;
    const uint32_t *sizes;
    const bool *is_gate;
    uint32_t *has_size; /* for each node, whether it reaches any that has a size */
    bool *is_marked;
    struct node_list marked; /* in order, so that the latest can be taken back */
    uint64_t totals[2];
};

static uint32_t visit_of(const struct summing *summing, uint32_t node, bool is_beyond) {
    return 2 * node + (is_beyond || summing->is_gate[node]);
}

static void mark(struct summing *summing, uint32_t visit) {
    if (summing->is_marked[visit] || !summing->has_size[visit / 2])
        return;
    summing->is_marked[visit] = true;
    summing->totals[visit % 2] += summing->sizes[visit / 2];
    VEC_PUSH(summing->arena, summing->marked, visit);
}

/* Takes back all marks but the first `kept`, and adds those of what the visit reaches. */
static void move_to(struct summing *summing, size_t kept, uint32_t start) {
    while (summing->marked.count > kept) {
        uint32_t visit = summing->marked.items[--summing->marked.count];
        summing->is_marked[visit] = false;
        summing->totals[visit % 2] -= summing->sizes[visit / 2];
    }
    mark(summing, start);
    for (size_t i = kept; i < summing->marked.count; i++) {
        uint32_t visit = summing->marked.items[i];
        VEC_EACH (used, summing->reach->uses[visit / 2])
            mark(summing, visit_of(summing, *used, visit % 2));
    }
}

/* We guess at how much a node reaches from the number of its paths. A use that has no number yet is
 * in a cycle with the node, and so reaches all that it does. A node with no uses gets itself. */
static uint32_t *find_main_uses(const struct summing *summing) {
    const struct reach *reach = summing->reach;
    uint32_t *main_uses = ARENA_NEW(summing->arena, uint32_t, reach->count);
    double *paths = ARENA_NEW(summing->arena, double, reach->count);
    VEC_EACH (node, reach->live) {
        double all = 1, most = 0;
        main_uses[*node] = *node;
        VEC_EACH (used, reach->uses[*node]) {
            double weight = paths[*used] > 0 ? paths[*used] : __builtin_inf();
            if (*used == *node || !summing->has_size[*used])
                continue;
            all += paths[*used];
            if (weight > most) {
                most = weight;
                main_uses[*node] = *used;
            }
        }
        paths[*node] = all;
    }
    return main_uses;
}

struct turn {
    uint32_t visit;
    size_t kept; /* how many marks are those of its main use */
};

struct turns VEC_OF(struct turn);

/* Follows main uses from each start, and returns for each visit those that have it as theirs. Where
 * such a path ends, or comes back to itself, there is a first turn. */
static struct node_list *find_followers(const struct summing *summing, struct node_list starts,
                                        struct turns *ret_first) {
    size_t visits = 2 * summing->reach->count;
    const uint32_t *main_uses = find_main_uses(summing);
    struct node_list *followers = ARENA_NEW(summing->arena, struct node_list, visits);
    uint32_t *path_of = reach_new_values(summing->arena, visits);
    VEC_EACH (start, starts) {
        for (uint32_t visit = visit_of(summing, *start, false), next; path_of[visit] == NO_NODE;
             visit = next) {
            path_of[visit] = *start;
            next = visit_of(summing, main_uses[visit / 2], visit % 2);
            if (path_of[next] == *start)
                VEC_PUSH(summing->arena, *ret_first, (struct turn){visit});
            else
                VEC_PUSH(summing->arena, followers[next], visit);
        }
    }
    return followers;
}

struct sums *sums_of_reach(struct arena *arena, const struct reach *reach, struct node_list starts,
                           const uint32_t *sizes, const bool *is_gate) {
    AUTO_ARENA struct arena scratch = {0};
    struct summing summing = {&scratch,
                              reach,
                              sizes,
                              is_gate,
                              .has_size = ARENA_NEW(&scratch, uint32_t, reach->count),
                              .is_marked = ARENA_NEW(&scratch, bool, 2 * reach->count)};
    VEC_EACH (node, reach->live)
        summing.has_size[*node] = sizes[*node] > 0;
    reach_spread(reach, TO_USERS, summing.has_size, reach_unite, NULL);
    bool *is_wanted = ARENA_NEW(&scratch, bool, 2 * reach->count);
    VEC_EACH (start, starts)
        is_wanted[visit_of(&summing, *start, false)] = true;

    struct sums *sums = ARENA_NEW(arena, struct sums, reach->count);
    struct turns turns = {0};
    const struct node_list *followers = find_followers(&summing, starts, &turns);
    while (turns.count) {
        struct turn turn = turns.items[--turns.count];
        move_to(&summing, turn.kept, turn.visit);
        if (is_wanted[turn.visit])
            sums[turn.visit / 2] = (struct sums){summing.totals[0], summing.totals[1]};
        VEC_EACH (follower, followers[turn.visit])
            VEC_PUSH(&scratch, turns, (struct turn){*follower, summing.marked.count});
    }
    return sums;
}
