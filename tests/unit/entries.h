/* Numbered cache entries, with contents that follow from their numbers. */
#pragma once

#include "cache/store.h"
#include "tests/unit/support.h"

static inline struct job_result random_result(uint64_t seed, size_t size) {
    uint8_t *data = arena_alloc(arena, size, 1);
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)next_random(&seed, 256);
    struct job_result result = {.units = 1};
    WORDS_ADD(arena, result.messages, "warning: w");
    VEC_PUSH(arena, result.outputs, digest_blob((struct bytes){data, size}));
    VEC_PUSH(arena, result.files, (struct side_file){"s", bytes_of("side")});
    return result;
}

static inline const struct digest *key(int number) {
    struct digest *digest = ARENA_NEW(arena, struct digest, 1);
    *digest = digest_of(bytes_of(text_format(arena, "%d", number)));
    return digest;
}

/* Fails the test if the store gives anything but what was saved. */
static inline bool has(struct store *store, int number) {
    struct job_result result;
    if (!store_load(store, arena, key(number), &result))
        return false;
    assert_int_equal(result.outputs.count, 1);
    VEC_EACH (output, result.outputs) {
        struct job_result saved = random_result((uint64_t)number, output->bytes.size);
        assert_true(bytes_equal(output->bytes, saved.outputs.items[0].bytes));
    }
    return true;
}

static inline void save(struct store *store, int number, size_t size) {
    struct job_result result = random_result((uint64_t)number, size);
    store_save(store, key(number), &result);
}
