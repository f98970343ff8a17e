#include "lib/debug/rewrite.h"

#include "lib/names/placeholders.h"

#include <string.h>

struct rewrite rewrite_begin(struct arena *arena, const struct debug_mask *mask, struct bytes in) {
    return (struct rewrite){mask, in, .out = {.arena = arena}};
}

bool rewrite_is_before(const struct rewrite *rewrite, size_t end) {
    return !rewrite->failed && rewrite->at < end;
}

void rewrite_skip(struct rewrite *rewrite, uint64_t size) {
    rewrite->failed |= size > rewrite->in.size - rewrite->at;
    rewrite->at += rewrite->failed ? 0 : size;
}

uint64_t rewrite_read(struct rewrite *rewrite, size_t width) {
    rewrite_skip(rewrite, width);
    return rewrite->failed ? 0 : load_le(rewrite->in.data + rewrite->at - width, width);
}

static uint64_t read_leb(struct rewrite *rewrite, bool is_signed) {
    uint64_t value = 0, byte;
    unsigned shift = 0;
    do {
        byte = rewrite_read(rewrite, 1);
        rewrite->failed |= shift >= 64;
        value |= rewrite->failed ? 0 : (byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

uint64_t rewrite_read_uleb(struct rewrite *rewrite) {
    return read_leb(rewrite, false);
}

int64_t rewrite_read_sleb(struct rewrite *rewrite) {
    return (int64_t)read_leb(rewrite, true);
}

const char *rewrite_read_text(struct rewrite *rewrite) {
    size_t start = rewrite->at, left = rewrite->in.size - start;
    rewrite_skip(rewrite, left ? strnlen((const char *)rewrite->in.data + start, left) + 1 : 1);
    return rewrite->failed ? "" : (const char *)rewrite->in.data + start;
}

static void copy_until(struct rewrite *rewrite, size_t end) {
    struct move last =
        rewrite->moves.count ? rewrite->moves.items[rewrite->moves.count - 1] : (struct move){0};
    if (rewrite->out.size - last.to != rewrite->copied - last.from)
        VEC_PUSH(rewrite->out.arena, rewrite->moves,
                 (struct move){rewrite->copied, rewrite->out.size});
    if (end > rewrite->copied)
        buffer_append(&rewrite->out,
                      (struct bytes){rewrite->in.data + rewrite->copied, end - rewrite->copied});
    rewrite->copied = rewrite->at;
}

size_t rewrite_flush(struct rewrite *rewrite) {
    copy_until(rewrite, rewrite->at);
    return rewrite->out.size;
}

void rewrite_drop(struct rewrite *rewrite, size_t start) {
    copy_until(rewrite, start);
}

void rewrite_replace(struct rewrite *rewrite, uint64_t value, size_t width) {
    rewrite->failed |= width < sizeof value && value >> 8 * width;
    if (rewrite->failed)
        return;
    rewrite_drop(rewrite, rewrite->at - width);
    buffer_append_le(&rewrite->out, value, width);
}

void rewrite_restore_text(struct rewrite *rewrite) {
    size_t start = rewrite->at;
    const char *text = rewrite_read_text(rewrite);
    const char *restored = names_restore(rewrite->out.arena, rewrite->mask->originals, text);
    if (restored == text)
        return;
    rewrite_drop(rewrite, start);
    buffer_append_terminated(&rewrite->out, restored);
}

/* The lengths that announce 64-bit DWARF are longer than any section, so they fail here. */
struct measured rewrite_open_measured(struct rewrite *rewrite) {
    size_t length_at = rewrite_flush(rewrite);
    uint64_t length = rewrite_read(rewrite, 4);
    rewrite->failed |= length > rewrite->in.size - rewrite->at;
    return (struct measured){rewrite->at + length, length_at};
}

void rewrite_close_measured(struct rewrite *rewrite, struct measured part) {
    size_t end = rewrite_flush(rewrite);
    rewrite->failed |= rewrite->at != part.end || end > INT32_MAX;
    if (!rewrite->failed)
        store_le(rewrite->out.data + part.length_at, end - part.length_at - 4, 4);
}

uint64_t rewrite_moved(const struct rewrite *rewrite, uint64_t offset) {
    size_t low = 0, high = rewrite->moves.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (rewrite->moves.items[middle].from <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? offset - rewrite->moves.items[low - 1].from + rewrite->moves.items[low - 1].to
               : offset;
}

void buffer_append_uleb(struct buffer *buffer, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        buffer_append_le(buffer, (value & 0x7f) | 0x80, 1);
    buffer_append_le(buffer, value, 1);
}

void buffer_append_sleb(struct buffer *buffer, int64_t value) {
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        buffer_append_le(buffer, ((uint64_t)value & 0x7f) | 0x80, 1);
    buffer_append_le(buffer, (uint64_t)value & 0x7f, 1);
}

void buffer_append_terminated(struct buffer *buffer, const char *text) {
    buffer_append(buffer, (struct bytes){(const uint8_t *)text, strlen(text) + 1});
}
