#include "lib/base/codec.h"

#include <errno.h>
#include <string.h>

enum { LARGEST_COPIED = 16 << 10 };

struct codec codec_writer(struct arena *arena) {
    return (struct codec){.arena = arena, .tail = {.arena = arena}};
}

struct codec codec_reader(struct arena *arena, struct bytes input) {
    return (struct codec){.arena = arena, .reading = true, .unread = input};
}

int codec_finish(const struct codec *codec) {
    return codec->failed || codec->unread.size ? -EBADMSG : 0;
}

struct bytes_list codec_pieces(struct codec *codec) {
    if (codec->tail.size)
        VEC_PUSH(codec->arena, codec->pieces, buffer_bytes(&codec->tail));
    codec->tail = (struct buffer){.arena = codec->arena};
    return codec->pieces;
}

struct bytes codec_flatten(struct codec *codec) {
    return bytes_join(codec->arena, codec_pieces(codec));
}

static struct bytes take(struct codec *codec, uint64_t size) {
    struct bytes taken = bytes_of("");
    if (codec->failed || !bytes_range(codec->unread, 0, size, &taken)) {
        codec->failed = true;
        return taken;
    }
    bytes_range(codec->unread, size, codec->unread.size - size, &codec->unread);
    return taken;
}

void codec_u64(struct codec *codec, uint64_t *value) {
    if (!codec->reading) {
        uint64_t rest = *value;
        for (; rest >= 0x80; rest >>= 7)
            *buffer_extend(&codec->tail, 1) = (uint8_t)(rest | 0x80);
        *buffer_extend(&codec->tail, 1) = (uint8_t)rest;
        return;
    }
    *value = 0;
    for (size_t i = 0; !codec->failed && i < 10 && i < codec->unread.size; i++) {
        *value |= (uint64_t)(codec->unread.data[i] & 0x7f) << 7 * i;
        if (codec->unread.data[i] < 0x80) {
            codec->unread.data += i + 1;
            codec->unread.size -= i + 1;
            return;
        }
    }
    codec->failed = true;
    *value = 0;
}

static uint32_t codec_up_to(struct codec *codec, uint64_t value, uint64_t limit) {
    codec_u64(codec, &value);
    if (codec->reading && value >= limit) {
        codec->failed = true;
        return 0;
    }
    return (uint32_t)value;
}

uint32_t codec_below(struct codec *codec, uint32_t value, uint32_t limit) {
    return codec_up_to(codec, value, limit);
}

void codec_u32(struct codec *codec, uint32_t *value) {
    uint32_t coded = codec_up_to(codec, *value, UINT64_C(1) << 32);
    if (codec->reading)
        *value = coded;
}

void codec_bool(struct codec *codec, bool *value) {
    CODEC_ENUM(codec, *value, 2);
}

void codec_bytes(struct codec *codec, struct bytes *value) {
    uint64_t size = value->size;
    codec_u64(codec, &size);
    if (codec->reading) {
        *value = take(codec, size);
    } else if (size <= LARGEST_COPIED) {
        buffer_append(&codec->tail, *value);
    } else {
        codec_pieces(codec);
        VEC_PUSH(codec->arena, codec->pieces, *value);
    }
}

void codec_text(struct codec *codec, const char **value) {
    struct bytes bytes = bytes_of(*value && !codec->reading ? *value : "");
    bytes.size++;
    codec_bytes(codec, &bytes);
    if (!codec->reading)
        return;
    if (!bytes.size || memchr(bytes.data, 0, bytes.size) != bytes.data + bytes.size - 1)
        codec->failed = true;
    *value = codec->failed ? "" : (const char *)bytes.data;
}

void codec_words(struct codec *codec, struct words *value) {
    CODEC_VEC(codec, *value, codec_text);
}

void codec_bytes_list(struct codec *codec, struct bytes_list *value) {
    CODEC_VEC(codec, *value, codec_bytes);
}
