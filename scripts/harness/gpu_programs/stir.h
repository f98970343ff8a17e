#pragma once

#include "either_language.h"

BEGIN_DEVICE

// Keeps `size` values in registers, which is more than a small kernel needs for itself.
template <unsigned size = 40> constexpr unsigned stir(unsigned x) {
    unsigned held[size] = {};
#pragma unroll
    for (unsigned i = 0; i < size; i++)
        held[i] = x * (2 * i + 3);
    for (unsigned pass = 0; pass <= x % 3; pass++) {
#pragma unroll
        for (unsigned i = 0; i < size; i++)
            held[i] = held[i] * 5 + (held[(i + 1) % size] >> 1);
    }
#pragma unroll
    for (unsigned value : held)
        x += value;
    return x;
}

END_DEVICE
