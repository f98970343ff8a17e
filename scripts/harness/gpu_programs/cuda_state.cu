#include "check.h"

__device__ unsigned total = 100;
__constant__ unsigned factors[2];

// Returns the value that the thread at the other end of the block passed.
__attribute__((noinline)) __device__ unsigned mirror(unsigned value) {
    __shared__ unsigned tile[threads];
    __syncthreads();
    tile[thread_index()] = value;
    __syncthreads();
    return tile[threads - 1 - thread_index()];
}

__global__ void add_to_total(unsigned amount) {
    total += amount * factors[0];
}

__global__ void mirror_scaled(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return mirror(x * factors[1]); });
}
