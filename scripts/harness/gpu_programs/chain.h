// What the files of a program with chains of direct calls share.
#pragma once

#include "either_language.h"

#define NOINLINE __attribute__((noinline))

BEGIN_DEVICE

// Unrolled, it makes a function large enough to get a unit of its own.
template <unsigned salt> __attribute__((always_inline)) constexpr unsigned scramble(unsigned x) {
#pragma unroll
    for (unsigned step = 0; step < 200; step++)
        x = (x ^ x >> (3 + step % 11)) * (2 * (salt + step) + 1);
    return x;
}

struct Record {
    unsigned first, second, third, fourth, fifth;
};

// Each calls the next, which is in the other file. Their frames add up to 3 KiB.
DEVICE unsigned outer(unsigned x), middle(unsigned x), inner(unsigned x);
// They call each other until `depth` is 0.
DEVICE unsigned ping(unsigned x, unsigned depth), pong(unsigned x, unsigned depth);
DEVICE Record rotate(Record record);
// It calls through a table, whose functions make direct calls in turn.
DEVICE unsigned relay(unsigned x);

// Returns `function(x) + x`, with x kept in a frame of 1 KiB meanwhile.
template <class Function>
__attribute__((always_inline)) DEVICE inline unsigned with_frame(unsigned x, Function function) {
    // OpenMP would move an array to the heap.
    auto *frame = static_cast<volatile unsigned *>(__builtin_alloca(1024));
    frame[x % 256] = x;
    unsigned result = function(x);
    return result + frame[x % 256];
}

END_DEVICE
