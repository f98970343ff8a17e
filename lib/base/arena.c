#include "lib/base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) char data[];
};

enum { BLOCK_SIZE = 32 << 10 };

#ifdef __SANITIZE_ADDRESS__
/* A block for each allocation lets the sanitizer see every overrun. */
enum { LARGEST_SHARED = 0 };
#else
enum { LARGEST_SHARED = BLOCK_SIZE / 8 };
#endif

static _Noreturn void out_of_memory(void) {
    fputs("offload-linkd: out of memory\n", stderr);
    abort();
}

static char *add_block(struct arena *arena, size_t size) {
    struct arena_block *block = calloc(1, sizeof *block + size);
    if (!block)
        out_of_memory();
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > PTRDIFF_MAX)
        out_of_memory();
    if (total >= LARGEST_SHARED)
        return add_block(arena, total);

    total = (total + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!arena->spare || total > arena->spare_size) {
        arena->spare = add_block(arena, BLOCK_SIZE);
        arena->spare_size = BLOCK_SIZE;
    }
    char *memory = arena->spare;
    arena->spare += total;
    arena->spare_size -= total;
    return memory;
}

void arena_clear(struct arena *arena) {
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}

void arena_adopt(struct arena *arena, struct arena *from) {
    struct arena_block **end = &from->blocks;
    while (*end)
        end = &(*end)->next;
    *end = arena->blocks;
    arena->blocks = from->blocks;
    *from = (struct arena){0};
}

void *arena_reserve(struct arena *arena, void *items, size_t *capacity, size_t needed,
                    size_t size) {
    if (items && needed <= *capacity)
        return items;
    size_t grown = *capacity * 2 > needed + 3 ? *capacity * 2 : needed + 3;
    void *copy = arena_alloc(arena, grown, size);
    if (items)
        memcpy(copy, items, *capacity * size);
    *capacity = grown;
    return copy;
}
