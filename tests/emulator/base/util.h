/* Small helpers for memory, text, bits and settings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* These stop the emulator if memory runs out. The first gives zeros. */
void *allocate(size_t count, size_t size);
void *reallocate(void *old, size_t count, size_t size);
char *copy_text(const char *text);

/* The number in an environment variable, or `usual` if it is not set. */
uint64_t setting(const char *name, uint64_t usual);

static inline bool equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

/* What follows `prefix` in `text`, or NULL if it does not start so. */
static inline const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static inline uint64_t low_bits(unsigned count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* For a field of 1 to 32 bits. */
static inline uint32_t bit_field(uint64_t value, unsigned first, unsigned count) {
    return (uint32_t)(value >> first & low_bits(count));
}

static inline int64_t sign_extend(uint64_t value, unsigned bits) {
    return bits ? (int64_t)(value << (64 - bits)) >> (64 - bits) : 0;
}

static inline uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t value, uint64_t unit) {
    return (value + unit - 1) / unit;
}

static inline uint64_t round_up(uint64_t value, uint64_t unit) {
    return divide_up(value, unit) * unit;
}

/* Reads an unaligned little-endian number of up to 8 bytes. */
static inline uint64_t number_at(const void *bytes, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

/* The value of type `to` that has the bits of `value`, which has type `from`. */
#define REINTERPRET(to, from, value)                                                               \
    ((union {                                                                                      \
         from given;                                                                               \
         to wanted;                                                                                \
     }){(from)(value)}                                                                             \
         .wanted)
