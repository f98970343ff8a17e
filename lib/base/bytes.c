#include "lib/base/bytes.h"

#include <stdio.h>
#include <string.h>

struct bytes bytes_of(const char *text) {
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

struct bytes bytes_copy(struct arena *arena, struct bytes bytes) {
    return (struct bytes){(const uint8_t *)bytes_to_text(arena, bytes), bytes.size};
}

bool bytes_equal(struct bytes a, struct bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

bool bytes_start_with(struct bytes bytes, const char *prefix) {
    size_t size = strlen(prefix);
    return bytes.size >= size && bytes_equal((struct bytes){bytes.data, size}, bytes_of(prefix));
}

bool bytes_contain(struct bytes bytes, const char *text) {
    return bytes.size && memmem(bytes.data, bytes.size, text, strlen(text));
}

bool bytes_range(struct bytes bytes, uint64_t offset, uint64_t size, struct bytes *ret_range) {
    if (offset > bytes.size || size > bytes.size - offset)
        return false;
    *ret_range = (struct bytes){offset ? bytes.data + offset : bytes.data, size};
    return true;
}

size_t bytes_total(struct bytes_list pieces) {
    size_t size = 0;
    VEC_EACH (piece, pieces)
        size += piece->size;
    return size;
}

struct bytes bytes_join(struct arena *arena, struct bytes_list pieces) {
    if (pieces.count == 1)
        return pieces.items[0];
    struct buffer whole = {.arena = arena};
    whole.data = arena_reserve(arena, NULL, &whole.capacity, bytes_total(pieces) + 1, 1);
    VEC_EACH (piece, pieces)
        buffer_append(&whole, *piece);
    return buffer_bytes(&whole);
}

char *bytes_to_text(struct arena *arena, struct bytes bytes) {
    char *text = arena_alloc(arena, bytes.size + 1, 1);
    if (bytes.size)
        memcpy(text, bytes.data, bytes.size);
    return text;
}

uint64_t bytes_hash(struct bytes bytes) {
    /* FNV-1a, then a mix so that names differing in the last byte differ in every bit. */
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ bytes.data[i]) * 0x100000001b3;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

uint64_t load_le(const uint8_t *data, size_t width) {
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value |= (uint64_t)data[i] << 8 * i;
    return value;
}

void store_le(uint8_t *data, uint64_t value, size_t width) {
    for (size_t i = 0; i < width; i++)
        data[i] = (uint8_t)(value >> 8 * i);
}

uint8_t *buffer_extend(struct buffer *buffer, size_t size) {
    buffer->data =
        arena_extend(buffer->arena, buffer->data, &buffer->capacity, buffer->size, size + 1, 1);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

void buffer_append(struct buffer *buffer, struct bytes bytes) {
    if (bytes.size)
        memcpy(buffer_extend(buffer, bytes.size), bytes.data, bytes.size);
}

void buffer_append_le(struct buffer *buffer, uint64_t value, size_t width) {
    store_le(buffer_extend(buffer, width), value, width);
}

void buffer_align(struct buffer *buffer, size_t alignment) {
    buffer_extend(buffer, (alignment - buffer->size % alignment) % alignment);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) {
    va_list measured;
    va_copy(measured, arguments);
    int size = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (size > 0)
        vsnprintf((char *)buffer_extend(buffer, (size_t)size), (size_t)size + 1, format, arguments);
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

struct bytes buffer_bytes(const struct buffer *buffer) {
    return (struct bytes){buffer->data, buffer->size};
}

char *buffer_text(struct buffer *buffer) {
    buffer_extend(buffer, 0);
    return (char *)buffer->data;
}
