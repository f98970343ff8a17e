#include "lib/base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct arena_block {
    struct arena_block *next;
    size_t mapped_size; /* 0 if it is from the heap */
    void (*cleanup)(void *data);
    alignas(max_align_t) char data[];
};

enum { BLOCK_SIZE = 32 << 10, HUGE_PAGE_SIZE = 2 << 20 };

#ifndef __has_feature
#define __has_feature(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
/* A block for each allocation lets the sanitizer see every overrun. */
#define LARGEST_SHARED 0
#define LARGEST_FROM_HEAP SIZE_MAX
#else
#define LARGEST_SHARED (BLOCK_SIZE / 8)
#define LARGEST_FROM_HEAP (HUGE_PAGE_SIZE / 2)
#endif

_Noreturn void out_of_memory(void) {
    fputs("offload-linkd: out of memory\n", stderr);
    abort();
}

/* Faulting an image in by 4 KiB pages takes longer than everything else that a hit does with it. */
static struct arena_block *map_block(size_t size) {
    size = (size + HUGE_PAGE_SIZE - 1) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE;
    struct arena_block *block =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    madvise(block, size, MADV_HUGEPAGE);
    block->mapped_size = size;
    return block;
}

void *arena_try_alloc(struct arena *arena, size_t size) {
    if (size > PTRDIFF_MAX)
        return NULL;
    size_t total = sizeof(struct arena_block) + size;
    struct arena_block *block = size > LARGEST_FROM_HEAP ? map_block(total) : calloc(1, total);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

static char *add_block(struct arena *arena, size_t size) {
    char *data = arena_try_alloc(arena, size);
    if (!data)
        out_of_memory();
    return data;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        out_of_memory();
    if (total > LARGEST_SHARED)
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

void *arena_alloc_with_cleanup(struct arena *arena, size_t size, void (*cleanup)(void *object)) {
    void *object = add_block(arena, size);
    arena->blocks->cleanup = cleanup;
    return object;
}

void *heap_alloc(size_t size) {
    void *memory = calloc(1, size);
    if (!memory)
        out_of_memory();
    return memory;
}

void arena_clear(struct arena *arena) {
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        if (block->cleanup)
            block->cleanup(block->data);
        if (block->mapped_size)
            munmap(block, block->mapped_size);
        else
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

void *arena_extend(struct arena *arena, void *items, size_t *capacity, size_t count, size_t added,
                   size_t size) {
    size_t usable = *capacity > count ? *capacity : count;
    void *extended = arena_reserve(arena, items, &usable, count + added, size);
    if (extended != items)
        *capacity = usable;
    return extended;
}
