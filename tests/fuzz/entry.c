/* The input is a cache entry's zstd frame, or else its contents, which are compressed here. Either
 * way it gets a true checksum, or nothing would get past that. */
#include "cache/entry.h"

#include "tests/fuzz/fuzz.h"

#include <zstd.h>

enum { FORMAT_VERSION = 1, LARGEST_CONTENTS = 1 << 20 };

static struct bytes frame_of(struct arena *arena, struct bytes input) {
    if (bytes_start_with(input, "\x28\xb5\x2f\xfd"))
        return input;
    size_t capacity = ZSTD_compressBound(input.size);
    uint8_t *frame = ARENA_NEW(arena, uint8_t, capacity);
    size_t size = ZSTD_compress(frame, capacity, input.data, input.size, 1);
    REQUIRE(!ZSTD_isError(size));
    return (struct bytes){frame, size};
}

static struct bytes sealed(struct arena *arena, const struct digest *key, struct bytes frame) {
    struct quick_hasher *hasher = quick_hasher_new();
    quick_hasher_add(hasher, frame);
    struct digest contents = quick_hasher_end(hasher);
    struct bytes pieces[] = {digest_bytes(key), digest_bytes(&contents)};
    struct digest checksum = digest_of_pieces((struct bytes_list){pieces, COUNT_OF(pieces)});
    struct buffer entry = {.arena = arena};
    buffer_append_le(&entry, FORMAT_VERSION, 1);
    buffer_append(&entry, digest_bytes(&checksum));
    buffer_append(&entry, frame);
    return buffer_bytes(&entry);
}

void fuzz_one(struct bytes input, struct diag *diag) {
    struct arena *arena = diag->arena;
    const struct digest key = {{1}}, other_key = {{2}};
    struct job_result result = {0};
    REQUIRE(entry_unpack(arena, &key, (struct blob){input}, &result) < 0);

    /* A large size is only reserved, but a sanitizer would count it as used. */
    struct bytes frame = frame_of(arena, input);
    struct blob packed, again;
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);
    if ((size > LARGEST_CONTENTS && size <= PTRDIFF_MAX) ||
        entry_unpack(arena, &key, (struct blob){sealed(arena, &key, frame)}, &result) < 0)
        return;

    REQUIRE(entry_pack(arena, &key, &result, &packed) == 0);
    REQUIRE(entry_unpack(arena, &other_key, packed, &result) < 0);
    REQUIRE(entry_unpack(arena, &key, packed, &result) == 0);
    REQUIRE(entry_pack(arena, &key, &result, &again) == 0 &&
            bytes_equal(again.bytes, packed.bytes));
}
