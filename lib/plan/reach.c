#include "lib/plan/reach.h"

#include <string.h>

struct reach reach_build(struct arena *arena, struct node_list *uses, size_t count,
                         struct node_list starts) {
    enum { UNVISITED, ENTERED, FINISHED };
    AUTO_ARENA struct arena scratch = {0};
    struct reach reach = {count, uses, ARENA_NEW(arena, struct node_list, count), starts};
    uint8_t *progress = ARENA_NEW(&scratch, uint8_t, count);
    struct node_list stack = {0};
    for (size_t i = starts.count; i-- > 0;)
        VEC_PUSH(&scratch, stack, starts.items[i]);
    while (stack.count) {
        uint32_t node = stack.items[stack.count - 1];
        if (progress[node] != UNVISITED) {
            if (progress[node] == ENTERED)
                VEC_PUSH(arena, reach.live, node);
            progress[node] = FINISHED;
            stack.count--;
            continue;
        }
        progress[node] = ENTERED;
        VEC_EACH (used, uses[node]) {
            VEC_PUSH(arena, reach.users[*used], node);
            if (progress[*used] == UNVISITED)
                VEC_PUSH(&scratch, stack, *used);
        }
    }
    return reach;
}

uint32_t *reach_new_values(struct arena *arena, size_t count) {
    return memset(ARENA_NEW(arena, uint32_t, count), 0xff, count * sizeof(uint32_t));
}

uint32_t reach_unite(__attribute__((unused)) const void *context, uint32_t known,
                     uint32_t arriving) {
    return known | arriving;
}

uint32_t reach_one_or_several(__attribute__((unused)) const void *context, uint32_t known,
                              uint32_t arriving) {
    if (known == UINT32_MAX)
        return arriving;
    return arriving == UINT32_MAX || arriving == known ? known : SEVERAL;
}

/* In the order of `live`, a node's value is final when its turn comes, unless it is in a cycle. */
void reach_spread(const struct reach *reach, enum reach_direction direction, uint32_t *values,
                  reach_combiner *combine, const void *context) {
    AUTO_ARENA struct arena scratch = {0};
    struct node_list queue = {0}, live = reach->live;
    bool *has_had_turn = ARENA_NEW(&scratch, bool, reach->count);
    for (size_t i = 0; i < live.count; i++)
        VEC_PUSH(&scratch, queue, live.items[direction == TO_USERS ? i : live.count - 1 - i]);
    for (size_t i = 0; i < queue.count; i++) {
        uint32_t node = queue.items[i];
        has_had_turn[node] = true;
        VEC_EACH (next, (direction == TO_USERS ? reach->users : reach->uses)[node]) {
            uint32_t before = values[*next];
            values[*next] = combine(context, before, values[node]);
            if (values[*next] != before && has_had_turn[*next]) {
                has_had_turn[*next] = false;
                VEC_PUSH(&scratch, queue, *next);
            }
        }
    }
}

/* This is Kosaraju's method, whose first search made the order of `live`. */
uint32_t *reach_find_leaders(struct arena *arena, const struct reach *reach) {
    AUTO_ARENA struct arena scratch = {0};
    uint32_t *leaders = reach_new_values(arena, reach->count);
    struct node_list stack = {0};
    for (size_t i = reach->live.count; i-- > 0;) {
        uint32_t leader = reach->live.items[i];
        VEC_PUSH(&scratch, stack, leader);
        while (stack.count) {
            uint32_t node = stack.items[--stack.count];
            if (leaders[node] != NO_NODE)
                continue;
            leaders[node] = leader;
            VEC_APPEND(&scratch, stack, reach->users[node]);
        }
    }
    return leaders;
}

bool reach_is_in_cycle(const struct reach *reach, const uint32_t *leaders, uint32_t node) {
    VEC_EACH (used, reach->uses[node])
        if (leaders[*used] == leaders[node])
            return true;
    return false;
}

struct walker walker_new(struct arena *arena, const struct reach *reach) {
    return (struct walker){arena, reach->uses, ARENA_NEW(arena, uint32_t, reach->count)};
}

static void push_all(struct walker *walker, struct node_list nodes) {
    for (size_t i = nodes.count; i-- > 0;)
        if (walker->visited[nodes.items[i]] != walker->walks)
            VEC_PUSH(walker->arena, walker->stack, nodes.items[i]);
}

struct node_list walker_list(struct walker *walker, struct node_list starts, walker_filter *enter,
                             const void *context) {
    walker->walks++;
    walker->reached.count = 0;
    push_all(walker, starts);
    while (walker->stack.count) {
        uint32_t node = walker->stack.items[--walker->stack.count];
        if (walker->visited[node] == walker->walks)
            continue;
        walker->visited[node] = walker->walks;
        VEC_PUSH(walker->arena, walker->reached, node);
        if (!enter || enter(context, node))
            push_all(walker, walker->uses[node]);
    }
    return walker->reached;
}
