#include "daemon/cli/compare/instructions.h"

#include "daemon/cli/compare/amdgpu_isa.h"
#include "daemon/cli/compare/graph.h"

#include <stdlib.h>

/* Two functions or two variables. A function that only one image has is paired with NO_PART. */
struct pair {
    struct function_pair parts;
    struct part_numbers next;
    bool is_function;
    bool is_partial;
    bool is_in_table;
    bool differs;

    /* The instructions of each that have no equal in the other, wherever they stand. */
    uint64_t only_stock;
    uint64_t only_ours;

    size_t last_walk;
};

struct walk {
    struct arena *arena;
    const struct image *stock;
    const struct image *ours;
    VEC(struct pair) pairs;
    struct map numbers; /* of the pairs */

    /* Two crafted images could pair every part with every other. */
    uint64_t allowance;
};

/* For one kind of question: through tables, or through direct references alone. */
struct findings {
    const uint32_t *differing; /* for each pair, one that it reaches and that differs */
    const uint32_t *partial;
};

static const struct part *part_of(const struct image *image, uint32_t index) {
    return index == NO_PART ? NULL : &image->parts.items[index];
}

static uint32_t number_of(struct walk *walk, struct function_pair parts) {
    struct bytes key = BYTES_IN(parts);
    uint32_t number = map_get(&walk->numbers, key);
    if (number != MAP_ABSENT)
        return number;
    VEC_PUSH(walk->arena, walk->pairs, (struct pair){parts});
    return *map_at(&walk->numbers, bytes_copy(walk->arena, key), (uint32_t)walk->pairs.count - 1);
}

/* Variables are of interest only as the way to functions. */
static void add_next(struct walk *walk, uint32_t from, struct function_pair parts) {
    const struct part *stock = part_of(walk->stock, parts.stock);
    const struct part *ours = part_of(walk->ours, parts.ours), *either = stock ? stock : ours;
    if (!either || (stock && ours && stock->is_function != ours->is_function) ||
        (!either->is_function && !either->references.count))
        return;
    uint32_t number = number_of(walk, parts);
    VEC_PUSH(walk->arena, walk->pairs.items[from].next, number);
    walk->pairs.items[number].is_in_table |=
        either->is_function && stock && ours && !walk->pairs.items[from].is_function;
}

/* Ours go first, because we may have several copies of one function of stock's. */
static void add_next_by_name(struct walk *walk, uint32_t from, const struct part *stock,
                             const struct part *ours) {
    AUTO_ARENA struct arena scratch = {0};
    struct map paired = {.arena = &scratch};
    for (size_t i = 0; ours && i < ours->references.count; i++) {
        uint32_t index = ours->references.items[i].part;
        const struct part *target = part_of(walk->ours, index);
        if (!target)
            continue;
        map_add(&paired, bytes_of(target->stem));
        add_next(walk, from,
                 (struct function_pair){image_find_namesake(walk->stock, target), index});
    }
    for (size_t i = 0; stock && i < stock->references.count; i++) {
        uint32_t index = stock->references.items[i].part;
        const struct part *target = part_of(walk->stock, index);
        if (target && map_add(&paired, bytes_of(target->stem)))
            add_next(walk, from,
                     (struct function_pair){index, image_find_namesake(walk->ours, target)});
    }
}

struct hashes VEC_OF(uint64_t);

static int compare_hashes(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return COMPARE(first, second);
}

static struct hashes sorted_instructions(struct arena *arena, const struct image *image,
                                         const struct part *function) {
    enum { NVIDIA_SIZE = 16 };
    struct hashes hashes = {0};
    struct bytes code = function ? function->contents : (struct bytes){0};
    for (size_t at = 0, size; at < code.size; at += size) {
        size = image->encoding == ENCODING_NVIDIA ? NVIDIA_SIZE
                                                  : amdgpu_decode(image->encoding, code, at).size;
        size_t rest = code.size - at;
        VEC_PUSH(arena, hashes,
                 bytes_hash((struct bytes){code.data + at, size < rest ? size : rest}));
    }
    VEC_SORT(hashes, compare_hashes);
    return hashes;
}

static void count_instructions(const struct walk *walk, struct pair *pair) {
    AUTO_ARENA struct arena scratch = {0};
    struct hashes stock =
        sorted_instructions(&scratch, walk->stock, part_of(walk->stock, pair->parts.stock));
    struct hashes ours =
        sorted_instructions(&scratch, walk->ours, part_of(walk->ours, pair->parts.ours));
    size_t shared = 0;
    for (size_t i = 0, j = 0; i < stock.count && j < ours.count;) {
        int order = compare_hashes(&stock.items[i], &ours.items[j]);
        shared += order == 0;
        i += order <= 0;
        j += order >= 0;
    }
    pair->only_stock = stock.count - shared;
    pair->only_ours = ours.count - shared;
}

static uint64_t cost_of(const struct part *part) {
    return part ? 1 + part->references.count + part->form.size / 64 : 0;
}

static void compare_pair(struct walk *walk, uint32_t number) {
    struct pair *pair = &walk->pairs.items[number];
    const struct part *stock = part_of(walk->stock, pair->parts.stock);
    const struct part *ours = part_of(walk->ours, pair->parts.ours);
    uint64_t cost = cost_of(stock) + cost_of(ours);
    pair->is_function = (stock && stock->is_function) || (ours && ours->is_function);
    pair->is_partial =
        cost > walk->allowance ||
        (pair->is_function && ((stock && stock->is_partial) || (ours && ours->is_partial)));
    if (pair->is_partial)
        return;
    walk->allowance -= cost;

    bool is_alike = stock && ours && stock->references.count == ours->references.count &&
                    bytes_equal(buffer_bytes(&stock->form), buffer_bytes(&ours->form));
    pair->differs = pair->is_function && !is_alike;
    if (pair->differs)
        count_instructions(walk, pair);
    if (!is_alike)
        add_next_by_name(walk, number, stock, ours);
    for (size_t i = 0; is_alike && i < stock->references.count; i++) {
        struct function_pair next = {stock->references.items[i].part,
                                     ours->references.items[i].part};
        /* Private data may have a symbol in only one of the images. */
        if (next.stock != NO_PART && next.ours != NO_PART)
            add_next(walk, number, next);
    }
}

static struct findings findings_of(const struct walk *walk, bool follows_tables) {
    struct digraph graph = digraph_new(walk->arena, walk->pairs.count);
    struct part_numbers differing = {0}, partial = {0};
    for (uint32_t i = 0; i < walk->pairs.count; i++) {
        const struct pair *pair = &walk->pairs.items[i];
        if (pair->differs)
            VEC_PUSH(walk->arena, differing, i);
        if (pair->is_partial)
            VEC_PUSH(walk->arena, partial, i);
        if (follows_tables || pair->is_function)
            VEC_EACH (next, pair->next)
                digraph_add_edge(&graph, i, *next);
    }
    return (struct findings){digraph_first_reached(&graph, differing),
                             digraph_first_reached(&graph, partial)};
}

static const char *name_of(const struct walk *walk, const struct pair *pair) {
    return pair->parts.stock != NO_PART ? walk->stock->parts.items[pair->parts.stock].name
                                        : walk->ours->parts.items[pair->parts.ours].name;
}

/* This visits only the pairs that lead to a difference, nearest first. `queue` has room for all. */
static struct code_difference difference_from(struct walk *walk, const struct findings *findings,
                                              uint32_t start, size_t walk_number, uint32_t *queue) {
    if (findings->differing[start] == NO_PART)
        return (struct code_difference){
            findings->partial[start] == NO_PART ? INSTRUCTIONS_SAME : INSTRUCTIONS_NOT_COMPARED};
    struct pair *pairs = walk->pairs.items;
    const struct pair *nearest = NULL;
    uint64_t only_stock = 0, only_ours = 0;
    queue[0] = start;
    pairs[start].last_walk = walk_number;
    for (size_t at = 0, count = 1; at < count; at++) {
        const struct pair *pair = &pairs[queue[at]];
        only_stock += pair->only_stock;
        only_ours += pair->only_ours;
        if (pair->differs && !nearest)
            nearest = pair;
        VEC_EACH (next, pair->next) {
            if (findings->differing[*next] != NO_PART && pairs[*next].last_walk != walk_number) {
                pairs[*next].last_walk = walk_number;
                queue[count++] = *next;
            }
        }
    }
    /* The same instructions may be in another order, or refer to other things. */
    uint64_t most = only_stock > only_ours ? only_stock : only_ours;
    return (struct code_difference){
        INSTRUCTIONS_DIFFER, nearest && nearest != &pairs[start] ? name_of(walk, nearest) : NULL,
        most ? most : 1};
}

static uint64_t allowance_for(const struct image *image) {
    enum { PAIRS_FOR_EACH_PART = 64 };
    uint64_t total = 0;
    VEC_EACH (part, image->parts)
        total += cost_of(part);
    return PAIRS_FOR_EACH_PART * total;
}

/* A kernel may be handed a pointer from a table that no kernel's code refers to. */
static void add_public_tables(struct walk *walk) {
    for (uint32_t i = 0; i < walk->stock->parts.count; i++) {
        const struct part *part = &walk->stock->parts.items[i];
        uint32_t ours = part->is_function || !part->references.count
                            ? NO_PART
                            : image_find_namesake(walk->ours, part);
        if (ours != NO_PART && part->is_public)
            number_of(walk, (struct function_pair){i, ours});
    }
}

struct function_differences instructions_compare(struct arena *arena, const struct image *stock,
                                                 const struct image *ours,
                                                 const struct function_pair *kernels, size_t count,
                                                 struct code_difference *ret_kernels) {
    AUTO_ARENA struct arena scratch = {0};
    struct walk walk = {&scratch, stock, ours, .numbers = {.arena = &scratch},
                        .allowance = allowance_for(stock) + allowance_for(ours)};
    uint32_t *starts = ARENA_NEW(&scratch, uint32_t, count);
    for (size_t i = 0; i < count; i++)
        starts[i] = kernels[i].stock == NO_PART || kernels[i].ours == NO_PART
                        ? NO_PART
                        : number_of(&walk, kernels[i]);
    add_public_tables(&walk);
    for (uint32_t i = 0; i < walk.pairs.count; i++)
        compare_pair(&walk, i);

    uint32_t *queue = ARENA_NEW(&scratch, uint32_t, walk.pairs.count);
    size_t walks = 0;
    struct findings findings = findings_of(&walk, true);
    for (size_t i = 0; i < count; i++)
        ret_kernels[i] = starts[i] == NO_PART
                             ? (struct code_difference){INSTRUCTIONS_NOT_COMPARED}
                             : difference_from(&walk, &findings, starts[i], ++walks, queue);

    /* Functions often refer to the table that holds them, and would then all be alike. */
    findings = findings_of(&walk, false);
    struct function_differences functions = {0};
    for (uint32_t i = 0; i < walk.pairs.count; i++)
        if (walk.pairs.items[i].is_in_table)
            VEC_PUSH(
                arena, functions,
                (struct function_difference){name_of(&walk, &walk.pairs.items[i]),
                                             difference_from(&walk, &findings, i, ++walks, queue)});
    return functions;
}
