#include "lib/images/msgpack.h"

#include <string.h>

/* A small count is in the tag itself. Other tags precede a big-endian one of 1, 2 or 4 bytes. */
static const struct form {
    uint8_t small_tag;
    uint8_t small_limit;
    uint8_t tags[3]; /* 0 where there is no such form */
} forms[] = {
    [MSGPACK_MAP] = {0x80, 16, {0, 0xde, 0xdf}},
    [MSGPACK_ARRAY] = {0x90, 16, {0, 0xdc, 0xdd}},
    [MSGPACK_STRING] = {0xa0, 32, {0xd9, 0xda, 0xdb}},
};

/* Returns 0 for binary and extension types, which AMDGPU metadata does not use. */
static size_t scalar_size(uint8_t tag) {
    if (tag < 0x80 || tag >= 0xe0 || tag == 0xc0 || tag == 0xc2 || tag == 0xc3)
        return 1;
    if (tag == 0xca || tag == 0xcb)
        return tag == 0xca ? 5 : 9;
    return tag >= 0xcc && tag <= 0xd3 ? 1 + ((size_t)1 << (tag & 3)) : 0;
}

/* Returns the header's size, or 0 if `rest` does not start with one of this form. */
static size_t read_header(struct bytes rest, const struct form *form, uint32_t *ret_count) {
    uint8_t tag = rest.data[0];
    *ret_count = 0;
    if (tag >= form->small_tag && tag < form->small_tag + form->small_limit) {
        *ret_count = tag - form->small_tag;
        return 1;
    }
    for (size_t i = 0, width = 1; i < COUNT_OF(form->tags); i++, width *= 2) {
        if (!tag || tag != form->tags[i] || rest.size <= width)
            continue;
        for (size_t at = 1; at <= width; at++)
            *ret_count = *ret_count << 8 | rest.data[at];
        return 1 + width;
    }
    return 0;
}

bool msgpack_read(struct bytes *rest, struct msgpack_item *ret_item) {
    if (!rest->size)
        return false;
    struct msgpack_item item = {MSGPACK_MAP};
    size_t size = 0;
    while (item.type < MSGPACK_SCALAR &&
           !(size = read_header(*rest, &forms[item.type], &item.count)))
        item.type++;
    if (item.type == MSGPACK_SCALAR)
        size = scalar_size(rest->data[0]);
    if (item.type == MSGPACK_STRING) {
        if (!bytes_range(*rest, size, item.count, &item.text))
            return false;
        size += item.count;
        item.count = 0;
    }
    if (!size || !bytes_range(*rest, 0, size, &item.encoded))
        return false;
    bytes_range(*rest, size, rest->size - size, rest);
    *ret_item = item;
    return true;
}

/* A large program's metadata has millions of items. Most are short strings and small numbers. */
static bool skip(struct bytes *rest, uint64_t items) {
    const uint8_t *at = rest->data;
    for (size_t left = rest->size, size; items > 0; items--, at += size, left -= size) {
        struct msgpack_item item;
        size = 1;
        if (!left)
            return false;
        if (*at >= 0xa0 && *at < 0xc0) {
            size += *at & 0x1f;
        } else if (*at >= 0x80) {
            if (!msgpack_read(&(struct bytes){at, left}, &item))
                return false;
            size = item.encoded.size;
            items += msgpack_children(&item);
        }
        if (size > left)
            return false;
    }
    return bytes_range(*rest, (size_t)(at - rest->data), rest->size - (size_t)(at - rest->data),
                       rest);
}

bool msgpack_read_whole(struct bytes *rest, struct msgpack_item *ret_item) {
    return msgpack_read(rest, ret_item) &&
           (!ret_item->count || skip(rest, msgpack_children(ret_item)));
}

uint64_t msgpack_unsigned(const struct msgpack_item *item) {
    uint8_t tag = item->encoded.data[0];
    uint64_t number = tag < 0x80 ? tag : 0;
    for (size_t at = 1; tag >= 0xcc && tag <= 0xcf && at < item->encoded.size; at++)
        number = number << 8 | item->encoded.data[at];
    return number;
}

void msgpack_write_header(struct buffer *out, enum msgpack_type type, uint32_t count) {
    const struct form *form = &forms[type];
    if (count < form->small_limit) {
        buffer_append_le(out, form->small_tag + count, 1);
        return;
    }
    size_t i = count > UINT16_MAX ? 2 : count > UINT8_MAX || !form->tags[0];
    buffer_append_le(out, form->tags[i], 1);
    for (size_t left = (size_t)1 << i; left-- > 0;)
        buffer_append_le(out, count >> 8 * left, 1);
}

void msgpack_write_string(struct buffer *out, const char *text) {
    msgpack_write_header(out, MSGPACK_STRING, (uint32_t)strlen(text));
    buffer_append(out, bytes_of(text));
}

void msgpack_write_u32(struct buffer *out, uint32_t number) {
    enum { UINT32_TAG = 0xce };
    buffer_append_le(out, UINT32_TAG, 1);
    buffer_append_le(out, __builtin_bswap32(number), sizeof number);
}
