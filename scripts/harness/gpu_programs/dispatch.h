// What the two files of a program with tables of functions and virtual calls share. Both compile as
// CUDA and as OpenMP.
#pragma once

#include "pointers.h"
#include "stir.h"

BEGIN_DEVICE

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

END_DEVICE

// Makes filters[0], which multiplies by `gain`.
KERNEL void make_plain_filter(unsigned gain);
