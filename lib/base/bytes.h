/* Borrowed runs of bytes, and a buffer that builds them in an arena. */
#pragma once

#include "lib/base/arena.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

struct bytes_list VEC_OF(struct bytes);

/* An initialiser, from a string literal. */
#define BYTES_LITERAL(text) {(const uint8_t *)(text), sizeof(text) - 1}

/* Borrows the memory of a variable or a field, as for a key of a map. */
#define BYTES_IN(object) ((struct bytes){(const uint8_t *)&(object), sizeof(object)})

struct bytes bytes_of(const char *text);
struct bytes bytes_copy(struct arena *arena, struct bytes bytes);
bool bytes_equal(struct bytes a, struct bytes b);
bool bytes_start_with(struct bytes bytes, const char *prefix);
bool bytes_contain(struct bytes bytes, const char *text);

/* Returns false, and sets nothing, unless the range lies inside `bytes`. */
bool bytes_range(struct bytes bytes, uint64_t offset, uint64_t size, struct bytes *ret_range);

size_t bytes_total(struct bytes_list pieces);

/* A single piece is borrowed. */
struct bytes bytes_join(struct arena *arena, struct bytes_list pieces);

/* Returns a terminated copy. */
char *bytes_to_text(struct arena *arena, struct bytes bytes);

/* A quick hash that is the same everywhere. Not for keys: collisions are easy to make. */
uint64_t bytes_hash(struct bytes bytes);

/* Reads a little-endian number of `width` bytes. */
uint64_t load_le(const uint8_t *data, size_t width);
void store_le(uint8_t *data, uint64_t value, size_t width);

/* The contents are always followed by a NUL. */
struct buffer {
    struct arena *arena;
    uint8_t *data;
    size_t size;
    size_t capacity;
};

/* Appends `size` zero bytes and returns them. */
uint8_t *buffer_extend(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, struct bytes bytes);
void buffer_append_le(struct buffer *buffer, uint64_t value, size_t width);
void buffer_align(struct buffer *buffer, size_t alignment);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);
__attribute__((format(printf, 2, 0))) void buffer_vprintf(struct buffer *buffer, const char *format,
                                                          va_list arguments);
struct bytes buffer_bytes(const struct buffer *buffer);
char *buffer_text(struct buffer *buffer);
