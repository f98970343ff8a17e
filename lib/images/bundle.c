#include "lib/images/bundle.h"

#include <string.h>
#include <zstd.h>

enum { ALIGNMENT = 4096 };

struct bytes_list bundle_write(struct arena *arena, struct words ids, struct bytes_list images) {
    struct buffer out = {.arena = arena};
    size_t *offset_fields = ARENA_NEW(arena, size_t, images.count);
    buffer_append(&out, bytes_of("__CLANG_OFFLOAD_BUNDLE__"));
    buffer_append_le(&out, images.count, 8);
    for (size_t i = 0; i < images.count; i++) {
        offset_fields[i] = out.size;
        buffer_append_le(&out, 0, 8);
        buffer_append_le(&out, images.items[i].size, 8);
        buffer_append_le(&out, strlen(ids.items[i]), 8);
        buffer_append(&out, bytes_of(ids.items[i]));
    }
    static const uint8_t zeros[ALIGNMENT];
    struct bytes_list pieces = {0};
    VEC_PUSH(arena, pieces, buffer_bytes(&out));
    for (size_t i = 0, size = out.size; i < images.count; i++) {
        struct bytes padding = {zeros, -size % ALIGNMENT};
        store_le(out.data + offset_fields[i], size + padding.size, 8);
        VEC_PUSH(arena, pieces, padding);
        VEC_PUSH(arena, pieces, images.items[i]);
        size += padding.size + images.items[i].size;
    }
    return pieces;
}

bool bundle_compress(struct arena *arena, struct bytes bundle, uint16_t version, uint64_t hash,
                     int level, struct bytes *ret_compressed) {
    enum { METHOD_ZSTD = 1, SIZES_AT = 8 };
    size_t width = version < 3 ? 4 : 8, header_size = SIZES_AT + 2 * width + 8;
    size_t room = ZSTD_compressBound(bundle.size);
    uint8_t *out = arena_alloc(arena, header_size + room, 1);

    /* Images for different processors repeat each other from far apart. */
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        return false;
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, 1);
    size_t size = ZSTD_compress2(context, out + header_size, room, bundle.data, bundle.size);
    ZSTD_freeCCtx(context);
    if (ZSTD_isError(size) || (width == 4 && header_size + room > UINT32_MAX))
        return false;

    store_le(out, load_le((const uint8_t *)"CCOB", 4), 4);
    store_le(out + 4, version, 2);
    store_le(out + 6, METHOD_ZSTD, 2);
    store_le(out + SIZES_AT, header_size + size, width);
    store_le(out + SIZES_AT + width, bundle.size, width);
    store_le(out + SIZES_AT + 2 * width, hash, 8);
    *ret_compressed = (struct bytes){out, header_size + size};
    return true;
}
