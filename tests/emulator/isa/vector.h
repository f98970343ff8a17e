/* Vector operations that treat each lane alone. vector.c fetches their sources and stores their
 * results, so that a row has only to compute: for every lane, whether it is enabled or not, in a
 * loop that the compiler turns into the host's vector instructions. */
#pragma once

#include "isa/operation.h"

/* A value of 64 bits is split over two arrays, as it is over two registers. */
struct lane_sources {
    const uint32_t *low[3], *high[3];
    unsigned condition;
};

struct lane_results {
    _Alignas(64) uint32_t low[LANES];
    uint32_t high[LANES], flags[LANES];
};

executor vector_execute;

void vector_decode(const struct operation *operation, struct syntax *syntax,
                   struct instruction *instruction);

/* Returns false if it is not a packed instruction that we know. */
bool vector_decode_packed(struct syntax *syntax, struct instruction *instruction);

#define LANE_SOURCE(T, index)                                                                      \
    REINTERPRET(T, u64,                                                                            \
                in->low[index][lane] | (sizeof(T) == 8 ? (u64)in->high[index][lane] << 32 : 0))

/* The expression sees its sources as `a`, `b` and `c`. With WRITES_MASK, it assigns `flag`. */
#define LANEWISE_WITH(traits, name, R, A, B, C, expression)                                        \
    static void name(struct lane_results *restrict out, const struct lane_sources *restrict in) {  \
        for (u32 lane = 0; lane < LANES; lane++) {                                                 \
            A a = LANE_SOURCE(A, 0);                                                               \
            B b = LANE_SOURCE(B, 1);                                                               \
            C c = LANE_SOURCE(C, 2);                                                               \
            bool flag = false;                                                                     \
            R result = (expression);                                                               \
            u64 bits = number_at(&result, sizeof result);                                          \
            if (TYPE_##R != TYPE_none)                                                             \
                out->low[lane] = bits;                                                             \
            if (sizeof result == 8)                                                                \
                out->high[lane] = bits >> 32;                                                      \
            if (WRITES_MASK & (traits))                                                            \
                out->flags[lane] = flag;                                                           \
        }                                                                                          \
    }                                                                                              \
    OPERATION(name, vector_execute, TYPE_##R, {TYPE_##A, TYPE_##B, TYPE_##C}, traits, name)

#define LANEWISE(name, R, A, B, C, expression) LANEWISE_WITH(0, name, R, A, B, C, expression)
#define CONVERT(name, R, A, expression) LANEWISE(name, R, A, none, none, expression)
#define UNARY(name, T, expression) CONVERT(name, T, T, expression)
#define BINARY(name, T, expression) LANEWISE(name, T, T, T, none, expression)
#define TERNARY(name, T, expression) LANEWISE_WITH(KEEPS_HIGH_HALF, name, T, T, T, T, expression)

#define COMPARE(T)                                                                                 \
    LANEWISE_WITH(WRITES_MASK, v_cmp_##T, none, T, T, none, flag = RELATION(a, b) & in->condition)
