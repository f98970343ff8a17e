#include "pointers.h"

__device__ Operation chosen;
__device__ unsigned bias = 100;

__device__ unsigned triple(unsigned x) {
    return x * 3;
}

static __device__ unsigned add_bias(unsigned x) {
    return x + bias;
}

__global__ void choose(int index) {
    chosen = index ? add_bias : triple;
}
