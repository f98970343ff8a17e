// What the two files of a program with tables of functions and virtual calls share. Both compile as
// CUDA and as OpenMP.
#pragma once

#include "pointers.h"

#ifndef __CUDA__
#pragma omp begin declare target
#endif

// Keeps 40 values in registers, which is more than a small kernel needs for itself.
constexpr unsigned stir(unsigned x) {
    constexpr unsigned size = 40;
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

struct Filter {
    unsigned gain;
    DEVICE static void *operator new(size_t, void *place) {
        return place;
    }
    DEVICE virtual unsigned apply(unsigned x) const;
    DEVICE virtual unsigned apply_twice(unsigned x) const;
};

// negate(), one that stirs, and one that calls one of those two through this table.
extern DEVICE Operation operations[3];
extern DEVICE Filter *filters[2];
DEVICE unsigned negate(unsigned x);
DEVICE unsigned dispatch(unsigned x);

#ifndef __CUDA__
#pragma omp end declare target
#endif

// Makes filters[0], which multiplies by `gain`.
KERNEL void make_plain_filter(unsigned gain);
