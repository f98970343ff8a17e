// Functions that use shared memory, and are called through pointers.
#include "pointers.h"

static __shared__ unsigned tile[threads];

// What the thread at the other end of the block has left in the tile.
static __device__ unsigned read_opposite(unsigned) {
    __syncthreads();
    unsigned value = tile[threads - 1 - thread_index()];
    __syncthreads();
    return value;
}

static __device__ unsigned write_own(unsigned x) {
    return tile[thread_index()] = x;
}

// The same exchange, through a tile that only this function names.
static __device__ unsigned mirror(unsigned x) {
    __shared__ unsigned own_tile[threads];
    own_tile[thread_index()] = x;
    __syncthreads();
    x = own_tile[threads - 1 - thread_index()];
    __syncthreads();
    return x;
}

__device__ Operation tile_reader = read_opposite, tile_writer = write_own, tile_mirror = mirror;

__global__ void kernel_writes(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) {
        tile[thread_index()] = x * 3;
        return tile_reader(0);
    });
}

__global__ void kernel_reads(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) {
        tile_writer(x + 5);
        return read_opposite(0);
    });
}
