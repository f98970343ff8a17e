/* Memory that is freed all at once, and vectors that grow in it.
 * An arena belongs to one thread at a time. Exhaustion aborts, so check sizes from input. */
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *spare;
    size_t spare_size;
};

/* Returns zeroed memory for `count` objects, never NULL. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t count, size_t size);

/* For a size that another process chose. Returns NULL if there is not that much memory. */
void *arena_try_alloc(struct arena *arena, size_t size);

/* Clearing the arena calls `cleanup` on the object, as for a descriptor that it holds. */
__attribute__((returns_nonnull)) void *arena_alloc_with_cleanup(struct arena *arena, size_t size,
                                                                void (*cleanup)(void *object));

__attribute__((noreturn)) void out_of_memory(void);

void arena_clear(struct arena *arena);

/* Moves everything in `from` to `arena`. Pointers stay valid. */
void arena_adopt(struct arena *arena, struct arena *from);

/* Returns `items`, or a larger copy of its `*capacity` objects, with room for `needed`. */
__attribute__((returns_nonnull)) void *arena_reserve(struct arena *arena, void *items,
                                                     size_t *capacity, size_t needed, size_t size);

/* Returns `items`, or a larger copy, with room for `added` objects after its `count`. It may be a
 * view, which borrows its objects and has a capacity of 0. A view is copied, never written to. */
__attribute__((returns_nonnull)) void *arena_extend(struct arena *arena, void *items,
                                                    size_t *capacity, size_t count, size_t added,
                                                    size_t size);

/* Zeroed memory with a life of its own, for free(). */
__attribute__((returns_nonnull)) void *heap_alloc(size_t size);

#define AUTO_ARENA __attribute__((cleanup(arena_clear)))
#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b))) /* as qsort wants it */
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declarators. */
#define VEC_FIELDS(type)                                                                           \
    type *items;                                                                                   \
    size_t count;                                                                                  \
    size_t capacity

/* `struct words VEC_OF(const char *);` names a vector's type. VEC gives one with no name. */
// clang-format off
#define VEC_OF(type) { VEC_FIELDS(type); }
// clang-format on
#define VEC(type) struct VEC_OF(type)

/* Growing moves the items, so pointers into the vector do not survive a push. */
#define VEC_PUSH(arena, vec, ...)                                                                  \
    do {                                                                                           \
        __typeof__(*(vec).items) pushed_ = (__VA_ARGS__);                                          \
        (vec).items = arena_extend(arena, (void *)(vec).items, &(vec).capacity, (vec).count, 1,    \
                                   sizeof pushed_);                                                \
        (vec).items[(vec).count++] = pushed_;                                                      \
    } while (0)

#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec).items) *item = (vec).items; item && item < (vec).items + (vec).count;   \
         item++)

#define VEC_APPEND(arena, vec, more)                                                               \
    VEC_EACH (appended_, more)                                                                     \
    VEC_PUSH(arena, vec, *appended_)

#define VEC_SORT(vec, compare)                                                                     \
    do {                                                                                           \
        if ((vec).count > 1)                                                                       \
            qsort((void *)(vec).items, (vec).count, sizeof *(vec).items, compare);                 \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */
