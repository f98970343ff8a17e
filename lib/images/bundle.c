#include "lib/images/bundle.h"

#include <string.h>

enum { ALIGNMENT = 4096 };

struct bytes bundle_write(struct arena *arena, struct words ids, struct bytes_list images) {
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
    for (size_t i = 0; i < images.count; i++) {
        buffer_align(&out, ALIGNMENT);
        store_le(out.data + offset_fields[i], out.size, 8);
        buffer_append(&out, images.items[i]);
    }
    return buffer_bytes(&out);
}
