#include "../common.h"

__device__ u32 counter = 5, cells[192];
__constant__ u32 factors[4] = {2, 3, 5, 7};
__device__ u32 *alias = &cells[7];
static __device__ u32 own = 11;

__global__ void fill(u32 *out) {
    cells[INDEX] = INDEX * factors[ITEM & 3] + own;
    __atomic_fetch_add(&counter, ITEM, __ATOMIC_RELAXED);
    out[INDEX] = cells[INDEX];
}

__global__ void bump(u32 *out) {
    if (INDEX == 0)
        own += 100, *alias += 9;
}

__global__ void again(u32 *out) {
    out[INDEX] = own + cells[191 - INDEX];
}
