#include "shapes.h"

__device__ Shape *shapes[192];
__device__ Tag *tags[192];
static __device__ u64 room[192][4];
__device__ u32 seeds[4] = {4, 3, 2, 1};

__device__ u32 Shape::area(u32 x) {
    return x + n++;
}

struct Both : Shape, Tag {
    __device__ u32 area(u32 x) override {
        return hungry<48>(x, seeds);
    }

    __device__ u32 tag() override {
        return n * 2;
    }
};

__global__ void make(u32 *out) {
    Shape *s;
    if (ITEM % 3 == 0) {
        Both *b = new (room[INDEX]) Both;
        tags[INDEX] = b;
        s = b;
    } else if (ITEM % 3 == 1)
        s = new (room[INDEX]) Scaled<5>;
    else
        s = new (room[INDEX]) Shape;
    s->n = INDEX;
    shapes[INDEX] = s;
}
