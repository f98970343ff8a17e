#pragma once

#include "../common.h"

struct Shape {
    u32 n;

    __device__ static void *operator new(u64, void *p) {
        return p;
    }

    __device__ virtual u32 area(u32 x);

    __device__ virtual u32 twice(u32 x) {
        return area(area(x)) + 1;
    }
};

struct Tag {
    __device__ virtual u32 tag() {
        return 1;
    }
};

template <u32 N> struct Scaled : Shape {
    __device__ u32 area(u32 x) override {
        return x * N + n;
    }
};

extern __device__ Shape *shapes[192];
extern __device__ Tag *tags[192];
