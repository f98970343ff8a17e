/* Just enough MessagePack to splice documents and to read their counts. */
#pragma once

#include "lib/base/bytes.h"

enum msgpack_type { MSGPACK_MAP, MSGPACK_ARRAY, MSGPACK_STRING, MSGPACK_SCALAR };

/* Each is a whole item. */
enum { MSGPACK_FALSE = 0xc2, MSGPACK_TRUE = 0xc3 };

struct msgpack_item {
    enum msgpack_type type;
    uint32_t count;       /* a map's pairs or an array's elements, which follow it; otherwise 0 */
    struct bytes text;    /* a string's */
    struct bytes encoded; /* the item, without what follows it */
};

/* How many items follow it as its direct contents. */
static inline uint64_t msgpack_children(const struct msgpack_item *item) {
    return (uint64_t)item->count * (item->type == MSGPACK_MAP ? 2 : 1);
}

/* Reads the item at the start of `rest`, and moves past it. */
bool msgpack_read(struct bytes *rest, struct msgpack_item *ret_item);

/* Likewise, but also moves past whatever it contains. */
bool msgpack_read_whole(struct bytes *rest, struct msgpack_item *ret_item);

/* Returns 0 for another type. */
uint64_t msgpack_unsigned(const struct msgpack_item *item);

/* For a map, an array or a string, in the shortest form. */
void msgpack_write_header(struct buffer *out, enum msgpack_type type, uint32_t count);
void msgpack_write_string(struct buffer *out, const char *text);

/* Always in five bytes. */
void msgpack_write_u32(struct buffer *out, uint32_t number);
