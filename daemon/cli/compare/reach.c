#include "daemon/cli/compare/reach.h"

#include <stdlib.h>

static const char *other_prototype(const struct reach *reach, const struct part *function) {
    uint32_t index = reach->other && function->behaviour.prototype
                         ? image_find_namesake(reach->other, function)
                         : NO_PART;
    /* Statics of several files may have one name, and other prototypes. */
    if (index == NO_PART || !text_equal(reach->other->parts.items[index].name, function->name))
        return NULL;
    const char *prototype = reach->other->parts.items[index].behaviour.prototype;
    return prototype && !text_equal(prototype, function->behaviour.prototype) ? prototype : NULL;
}

/* The compiler's kernels for constructors and destructors call only what is in their lists. */
static bool walks_a_list(const struct part *function) {
    return text_equal(function->name, "amdgcn.device.init") ||
           text_equal(function->name, "amdgcn.device.fini");
}

struct reach reach_of(struct arena *arena, const struct image *image, const struct image *other) {
    /* Each prototype is a node after the parts, between its calls and its functions. */
    struct map prototypes = {.arena = arena};
    uint32_t count = (uint32_t)image->parts.count;
    VEC_EACH (part, image->parts)
        VEC_EACH (prototype, part->behaviour.pointer_calls)
            map_at(&prototypes, bytes_of(*prototype), count + (uint32_t)prototypes.count);

    struct reach reach = {
        image, other, {digraph_new(arena, count), digraph_new(arena, count + prototypes.count)}};
    struct digraph *all = &reach.graphs[CALLS_ALL];
    VEC_EACH (part, image->parts) {
        uint32_t i = (uint32_t)(part - image->parts.items);
        VEC_EACH (callee, part->behaviour.callees) {
            digraph_add_edge(&reach.graphs[CALLS_DIRECT], i, *callee);
            digraph_add_edge(all, i, *callee);
        }
        if (!walks_a_list(part))
            VEC_EACH (prototype, part->behaviour.pointer_calls)
                digraph_add_edge(all, i, map_get(&prototypes, bytes_of(*prototype)));
        const char *taken_as[] = {part->behaviour.prototype, other_prototype(&reach, part)};
        for (size_t j = 0; j < COUNT_OF(taken_as); j++) {
            uint32_t node = taken_as[j] ? map_get(&prototypes, bytes_of(taken_as[j])) : MAP_ABSENT;
            if (node != MAP_ABSENT)
                digraph_add_edge(all, node, i);
        }
    }
    return reach;
}

static uint64_t amount_of(const struct reach *reach, const struct part *function, enum need need) {
    const struct behaviour *behaviour = &function->behaviour;
    switch (need) {
    case NEED_FRAME:
        return behaviour->frame_bytes;
    case NEED_SHARED_BYTES:
        return behaviour->shared_bytes;
    case NEED_POINTER_CALL:
        return behaviour->pointer_calls.count > 0;
    case NEED_DYNAMIC_LDS_TABLE:
        return behaviour->dynamic_lds_table.size > 0;
    case NEED_OTHER_PROTOTYPE:
        return other_prototype(reach, function) != NULL;
    default:
        return need < NEED_FRAME ? behaviour->registers[need]
                                 : behaviour->hidden_loads >> (need - NEED_HIDDEN_WORD) & 1;
    }
}

static int compare_demands(const void *a, const void *b) {
    const struct demand *first = a, *second = b;
    if (first->amount != second->amount)
        return first->amount > second->amount ? -1 : 1;
    return COMPARE(first->function, second->function);
}

static const uint32_t *find_neediest(const struct reach *reach, const struct digraph *graph,
                                     enum need need) {
    AUTO_ARENA struct arena scratch = {0};
    VEC(struct demand) demands = {0};
    VEC_EACH (part, reach->image->parts) {
        uint64_t amount = part->is_function ? amount_of(reach, part, need) : 0;
        if (amount)
            VEC_PUSH(&scratch, demands, (struct demand){amount, part});
    }
    VEC_SORT(demands, compare_demands);
    struct part_numbers goals = {0};
    VEC_EACH (demand, demands)
        VEC_PUSH(&scratch, goals, (uint32_t)(demand->function - reach->image->parts.items));
    return digraph_first_reached(graph, goals);
}

struct demand reach_most(struct reach *reach, const struct kernel *kernel, enum calls calls,
                         enum need need) {
    if (kernel->function == NO_PART)
        return (struct demand){0};
    if (!reach->neediest[calls][need])
        reach->neediest[calls][need] = find_neediest(reach, &reach->graphs[calls], need);
    uint32_t index = reach->neediest[calls][need][kernel->function];
    if (index == NO_PART)
        return (struct demand){0};
    const struct part *function = &reach->image->parts.items[index];
    return (struct demand){amount_of(reach, function, need), function};
}
