/* The table of operations. Each is defined in one line of the file for its kind, and the linker
 * gathers those rows into one section. */
#pragma once

#include "isa/syntax.h"

/* The types of operands, under the names that mnemonics have for them. */
typedef uint16_t u16;
typedef int16_t i16;
typedef _Float16 f16;
typedef uint32_t u32;
typedef int32_t i32;
typedef float f32;
typedef uint64_t u64;
typedef int64_t i64;
typedef double f64;
typedef uint32_t bit;  /* A lane's bit of a mask in SGPRs: all ones, or zero. */
typedef uint32_t none; /* There is no such operand. */

enum { TYPE_BITS = 0xff, TYPE_SIGNED = 0x100, TYPE_FLOAT = 0x200 };
enum type {
    TYPE_none = 0,
    TYPE_bit = 1,
    TYPE_u16 = 16,
    TYPE_u32 = 32,
    TYPE_u64 = 64,
    TYPE_i16 = 16 | TYPE_SIGNED,
    TYPE_i32 = 32 | TYPE_SIGNED,
    TYPE_i64 = 64 | TYPE_SIGNED,
    TYPE_f16 = 16 | TYPE_FLOAT,
    TYPE_f32 = 32 | TYPE_FLOAT,
    TYPE_f64 = 64 | TYPE_FLOAT,
};

enum trait {
    READS_RESULT = 1 << 0,    /* Its last source is not written out: it is the result's register. */
    WRITES_MASK = 1 << 1,     /* It also gives a bit for each lane, such as a carry. */
    KEEPS_HIGH_HALF = 1 << 2, /* Even on gfx9, its result of 16 bits leaves the other 16. */
    IGNORES_OPERANDS = 1 << 3, /* Whatever they are, the effect here is the same. */
    INDEXES_SOURCE = 1 << 4,   /* M0 is added to the number of its first source's register. */
    INDEXES_RESULT = 1 << 5,
};

enum relation { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

/* It has no branches, so that a loop over the lanes becomes vector instructions. */
#define RELATION(a, b)                                                                             \
    ((((a) < (b)) * LESS | ((a) == (b)) * EQUAL | ((a) > (b)) * GREATER) ?: UNORDERED)

struct lane_sources;
struct lane_results;

struct operation {
    const char *name;
    executor *execute;
    enum type result, sources[3];
    unsigned traits;
    /* Of a vector operation that treats each lane alone. */
    void (*compute)(struct lane_results *restrict, const struct lane_sources *restrict);
    /* For one whose operands have a syntax of their own. It takes those that are special. */
    void (*decode)(struct syntax *, struct instruction *);
    const char *same_as;
};

#define OPERATION(name, ...)                                                                       \
    __attribute__((section("operations"), used)) static const struct operation name##_row = {      \
        #name, __VA_ARGS__}

/* gfx11 renamed many operations. */
#define ALIAS(name, other) OPERATION(name, .same_as = #other)

/* The row whose name is these three parts in turn, or NULL. */
const struct operation *operation_find(const char *prefix, const char *stem, const char *suffix);

/* Gives the instruction its operation, and the operands that the operation's types call for. */
void operation_bind(const struct operation *operation, struct syntax *syntax,
                    struct instruction *instruction);

/* Takes the next operand, to be read as `type`. */
struct operand operation_take_source(struct syntax *syntax, enum type type);

static inline unsigned type_bits(enum type type) {
    return type & TYPE_BITS;
}

/* Bit operations that the scalar and the vector unit both have. A search that fails gives -1. */

static inline u32 first_set_bit(u64 value) {
    return value ? (u32)__builtin_ctzll(value) : UINT32_MAX;
}

static inline u32 leading_zeros(u64 value, unsigned bits) {
    return value ? (u32)__builtin_clzll(value) - (64 - bits) : UINT32_MAX;
}

static inline u32 leading_sign_bits(i64 value, unsigned bits) {
    return leading_zeros((u64)(value < 0 ? ~value : value), bits);
}

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* For the files of rows. The hardware converts between widths and signs all the time, and a row
 * need not use every operand. */
#define ALLOW_HARDWARE_ARITHMETIC                                                                  \
    _Pragma("clang diagnostic ignored \"-Wconversion\"")                                           \
        _Pragma("clang diagnostic ignored \"-Wunused-variable\"")
