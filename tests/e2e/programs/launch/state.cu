#include "shared.h"

__device__ int total = 100;
__constant__ int factors[2];
__device__ Operation chosen;

// Returns the value that the thread at the other end of the block passed.
__device__ int mirror(int value) {
    __shared__ int tile[threads];
    tile[thread_index()] = value;
    barrier();
    return tile[threads - 1 - thread_index()];
}

static __device__ int negate(int x) {
    return -x;
}

static __device__ int add_total(int x) {
    return x + total;
}

__global__ void add_to_total(int amount) {
    total += amount * factors[0];
}

__global__ void choose(int index) {
    chosen = index ? add_total : negate;
}

__global__ void mirror_scaled(int *out) {
    out[thread_index()] = mirror(thread_index() * factors[1]);
}
