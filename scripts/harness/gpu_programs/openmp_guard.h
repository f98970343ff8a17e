#pragma once

#include "check.h"

#pragma omp begin declare target

// As many steps in a row, with no loop.
template <unsigned steps> __attribute__((always_inline)) constexpr unsigned chain(unsigned x) {
    if constexpr (steps == 0)
        return x;
    else
        return chain<steps - 1>((x ^ x >> (3 + steps % 11)) * (2 * steps + 1));
}

constexpr unsigned short_steps = 40, long_steps = 50;
unsigned short_chain(unsigned x);
unsigned long_chain(unsigned x);

#pragma omp end declare target
