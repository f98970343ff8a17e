// Functions that exchange a value with the thread at the other end of the block.
#include "pointers.h"

extern __shared__ unsigned pool[];

// It uses the pool's second half.
__attribute__((noinline)) __device__ unsigned through_pool(unsigned x) {
    pool[threads + thread_index()] = x;
    __syncthreads();
    x = pool[2 * threads - 1 - thread_index()];
    __syncthreads();
    return x;
}

static __device__ unsigned through_tile(unsigned x) {
    __shared__ unsigned tile[threads];
    tile[thread_index()] = x;
    __syncthreads();
    x = tile[threads - 1 - thread_index()];
    __syncthreads();
    return x;
}

__device__ Operation exchanges[2] = {through_pool, through_tile};
