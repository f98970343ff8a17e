// Dynamic shared memory starts after a kernel's static shared memory, which includes that of every
// function that it may call through a pointer. Kernels and functions must agree on where that is.
#include "pointers.h"

extern __shared__ unsigned pool[];
extern __device__ Operation exchanges[2];
__device__ unsigned through_pool(unsigned x);

__global__ void calls_directly(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return through_pool(x * 3); });
}

// It does not name the pool.
__global__ void calls_through_pointer(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return exchanges[0](x * 5); });
}

// The pool and two tiles hold values at once, so none may lie over another.
__global__ void pool_is_apart(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) {
        static __shared__ volatile unsigned kernels_tile[threads];
        kernels_tile[thread_index()] = x * 1000;
        pool[thread_index()] = x * 100;
        unsigned sum = exchanges[1](x * 10) + exchanges[0](x);
        sum += kernels_tile[threads - 1 - thread_index()] + pool[threads - 1 - thread_index()];
        __syncthreads();
        return sum;
    });
}

int main() {
    dynamic_shared_bytes = 2 * threads * sizeof(unsigned);
    check_mirrored("direct", calls_directly, [](unsigned x) { return x * 3; });
    check_mirrored("pointer", calls_through_pointer, [](unsigned x) { return x * 5; });
    check_mirrored("pool is apart", pool_is_apart, [](unsigned x) { return x * 1111; });
}
