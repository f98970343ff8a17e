#include "daemon/cli/compare/values.h"

#include "daemon/cli/compare/graph.h"

#include <string.h>

#define ENVIRONMENT_SUFFIX "_kernel_environment"

struct variable_pair {
    const struct part *stock;
    const struct part *ours;
};

struct side {
    const struct image *image;
    const uint32_t *constructor; /* for each part, a constructor that reaches it, or NO_PART */
    bool *is_queued;
};

struct comparison {
    struct arena *arena;
    struct arena *scratch;
    struct side stock;
    struct side ours;
    VEC(struct variable_pair) queue;
    struct faults *faults;
};

static struct side side_of(struct arena *arena, const struct image *image) {
    /* The edges are turned round, since we ask what reaches a part. */
    struct digraph graph = digraph_new(arena, image->parts.count);
    struct part_numbers constructors = {0};
    for (uint32_t i = 0; i < image->parts.count; i++) {
        VEC_EACH (reference, image->parts.items[i].references)
            if (reference->part != NO_PART)
                digraph_add_edge(&graph, reference->part, i);
        if (image->parts.items[i].is_constructor)
            VEC_PUSH(arena, constructors, i);
    }
    return (struct side){image, digraph_first_reached(&graph, constructors),
                         ARENA_NEW(arena, bool, image->parts.count)};
}

/* Either link may have run a constructor that the other leaves to the loader. */
static void enqueue(struct comparison *comparison, uint32_t stock, uint32_t ours) {
    struct variable_pair pair = {&comparison->stock.image->parts.items[stock],
                                 &comparison->ours.image->parts.items[ours]};
    if (pair.stock->is_function || pair.ours->is_function || pair.stock->is_partial ||
        pair.ours->is_partial || pair.stock->size != pair.ours->size ||
        comparison->stock.is_queued[stock] || comparison->ours.is_queued[ours] ||
        comparison->stock.constructor[stock] != NO_PART ||
        comparison->ours.constructor[ours] != NO_PART)
        return;
    comparison->stock.is_queued[stock] = comparison->ours.is_queued[ours] = true;
    VEC_PUSH(comparison->scratch, comparison->queue, pair);
}

static uint8_t byte_of(const struct part *variable, uint64_t at) {
    return at < variable->contents.size ? variable->contents.data[at] : 0;
}

static const struct part *target_of(const struct image *image, const struct pointer *pointer) {
    return pointer->part == NO_PART ? NULL : &image->parts.items[pointer->part];
}

/* A pointer may lie just outside its array, and so in whatever the linker put beside it. That is
 * no matter in a cubin, whose relocations name the array. */
static bool is_beside_namesake(const struct image *image, const struct pointer *pointer,
                               const struct image *other, const struct pointer *other_pointer) {
    if (image->encoding == ENCODING_NVIDIA)
        return false;
    for (int step = -1; step <= 1; step++) {
        uint32_t index = pointer->part + (uint32_t)step;
        const struct part *part = index < image->parts.count ? &image->parts.items[index] : NULL;
        uint32_t namesake = part && !part->is_function ? image_find_namesake(other, part) : NO_PART;
        if (namesake != NO_PART &&
            pointer->address - part->address ==
                other_pointer->address - other->parts.items[namesake].address)
            return true;
    }
    return false;
}

/* Returns false only if they are certain to point to different things. An alias gives one thing two
 * names, so both images must have both names. */
static bool follow_pointers(struct comparison *comparison, const struct pointer *stock,
                            const struct pointer *ours) {
    const struct image *stock_image = comparison->stock.image, *our_image = comparison->ours.image;
    const struct part *first = target_of(stock_image, stock), *second = target_of(our_image, ours);
    if (stock->import && ours->import)
        return text_equal(stock->import, ours->import) && stock->address == ours->address;
    if (!first || !second || !*first->stem || !*second->stem)
        return true;
    if (text_equal(first->stem, second->stem) &&
        stock->address - first->address == ours->address - second->address) {
        enqueue(comparison, stock->part, ours->part);
        return true;
    }
    return is_beside_namesake(stock_image, stock, our_image, ours) ||
           is_beside_namesake(our_image, ours, stock_image, stock) ||
           image_find_namesake(our_image, first) == NO_PART ||
           image_find_namesake(stock_image, second) == NO_PART;
}

static void add_fault(const struct comparison *comparison, struct variable_pair pair,
                      const char *text, const struct part *other) {
    VEC_PUSH(comparison->arena, *comparison->faults,
             (struct fault){FAULT_INITIAL_VALUE, pair.stock->name, text,
                            other && *other->name ? other->name : NULL});
}

static bool compare_pointers(struct comparison *comparison, struct variable_pair pair) {
    size_t stock_count = pair.stock->references.count, our_count = pair.ours->references.count;
    for (size_t i = 0; i < stock_count || i < our_count; i++) {
        const struct pointer *stock = i < stock_count ? &pair.stock->references.items[i] : NULL;
        const struct pointer *ours = i < our_count ? &pair.ours->references.items[i] : NULL;
        uint64_t stock_at = stock ? stock->at : UINT64_MAX, our_at = ours ? ours->at : UINT64_MAX;
        if (stock && ours && stock_at == our_at && follow_pointers(comparison, stock, ours))
            continue;
        const struct part *wanted =
            stock && stock_at <= our_at ? target_of(comparison->stock.image, stock) : NULL;
        add_fault(comparison, pair,
                  text_format(comparison->arena, "starts with %s at byte %ju, where stock's has %s",
                              stock_at < our_at   ? "no pointer"
                              : stock_at > our_at ? "a pointer"
                                                  : "another pointer",
                              (uintmax_t)(stock_at < our_at ? stock_at : our_at),
                              stock_at > our_at         ? "none"
                              : wanted && *wanted->name ? "one into"
                                                        : "one"),
                  wanted);
        return false;
    }
    return true;
}

static void compare_bytes(const struct comparison *comparison, struct variable_pair pair,
                          size_t start) {
    size_t end = pair.stock->contents.size ? pair.stock->contents.size : pair.ours->contents.size;
    if (bytes_equal(pair.stock->contents, pair.ours->contents))
        return;
    for (size_t at = start; at < end; at++) {
        if (byte_of(pair.stock, at) != byte_of(pair.ours, at)) {
            add_fault(comparison, pair,
                      text_format(comparison->arena,
                                  "starts with another value: byte %zu is 0x%02x, and under stock "
                                  "0x%02x",
                                  at, byte_of(pair.ours, at), byte_of(pair.stock, at)),
                      NULL);
            return;
        }
    }
}

/* OpenMPOpt assumes that it can turn a generic kernel into an SPMD one, and writes that in the
 * kernel's environment. If it does so, it also clears the flag for the generic state machine. With
 * both marks, it gave up half way, and left the code as it was. */
static bool is_half_converted(const struct part *environment) {
    enum { USES_STATE_MACHINE_AT = 0, MODE_AT = 2, MODE_GENERIC_SPMD = 3 };
    return byte_of(environment, USES_STATE_MACHINE_AT) &&
           byte_of(environment, MODE_AT) == MODE_GENERIC_SPMD;
}

static void compare_variables(struct comparison *comparison, struct variable_pair pair) {
    /* OpenMPOpt rewrites the mode and the bounds on threads and teams, which come first. */
    enum { REWRITTEN_BYTES = 20 };
    const char *name = pair.stock->name;
    bool is_environment = text_ends_with(name, ENVIRONMENT_SUFFIX);
    if (is_environment && is_half_converted(pair.ours) && !is_half_converted(pair.stock))
        VEC_PUSH(comparison->arena, *comparison->faults,
                 (struct fault){
                     FAULT_OPENMP_MODE,
                     text_copy(comparison->arena, name, strlen(name) - strlen(ENVIRONMENT_SUFFIX)),
                     "is marked to run on all threads, but was not converted to do so, and they "
                     "would all run its serial code"});
    if (compare_pointers(comparison, pair))
        compare_bytes(comparison, pair, is_environment ? REWRITTEN_BYTES : 0);
}

/* A descriptor is compared as part of its kernel. */
static bool is_compared(const struct part *part) {
    return part->is_public && !part->is_function && !text_ends_with(part->name, ".kd");
}

void values_compare(struct arena *arena, const struct image *stock, const struct image *ours,
                    struct faults *faults) {
    AUTO_ARENA struct arena scratch = {0};
    struct comparison comparison = {arena, &scratch, side_of(&scratch, stock),
                                    side_of(&scratch, ours), .faults = faults};
    struct map our_numbers = {.arena = &scratch};
    for (uint32_t i = 0; i < ours->parts.count; i++)
        if (is_compared(&ours->parts.items[i]))
            map_at(&our_numbers, bytes_of(ours->parts.items[i].name), i);
    struct map listed = {.arena = &scratch};
    for (uint32_t i = 0; i < stock->parts.count; i++) {
        const struct part *part = &stock->parts.items[i];
        uint32_t found = map_get(&our_numbers, bytes_of(part->name));
        if (is_compared(part) && found != MAP_ABSENT && map_add(&listed, bytes_of(part->name)))
            enqueue(&comparison, i, found);
    }
    for (size_t next = 0; next < comparison.queue.count; next++)
        compare_variables(&comparison, comparison.queue.items[next]);
}
