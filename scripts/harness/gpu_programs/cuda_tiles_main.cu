// Kernels and the functions that they call through pointers must agree on where each tile is.
#include "pointers.h"

extern __device__ Operation tile_reader, tile_writer, tile_mirror;
__global__ void kernel_writes(unsigned *out, int rounds);
__global__ void kernel_reads(unsigned *out, int rounds);

// It names no tile.
__global__ void callees_share(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return tile_reader(tile_writer(x * 7)); });
}

// All three tiles hold values at once, so none may lie over another.
__global__ void tiles_are_apart(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) {
        static __shared__ volatile unsigned kernels_tile[threads];
        kernels_tile[thread_index()] = x * 100;
        tile_writer(x * 10);
        unsigned sum = tile_mirror(x);
        sum += kernels_tile[threads - 1 - thread_index()];
        return sum + tile_reader(0);
    });
}

int main() {
    check_mirrored("kernel writes", kernel_writes, [](unsigned x) { return x * 3; });
    check_mirrored("kernel reads", kernel_reads, [](unsigned x) { return x + 5; });
    check_mirrored("callees share", callees_share, [](unsigned x) { return x * 7; });
    check_mirrored("tiles are apart", tiles_are_apart, [](unsigned x) { return x * 111; });
}
