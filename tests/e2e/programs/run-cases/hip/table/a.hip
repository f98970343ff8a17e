#include "../common.h"

__device__ u32 seeds[4] = {1, 2, 3, 4};
extern __device__ Function table[5];

__device__ u32 light(u32 x) {
    return x * 3 + 1;
}

__device__ u32 heavy(u32 x) {
    return hungry<56>(x, seeds);
}

__device__ u32 nested(u32 x) {
    return table[x & 1](x + 1) + 2;
}

__global__ void direct(u32 *out) {
    out[INDEX] = heavy(ITEM) + (table[1] == heavy);
}
