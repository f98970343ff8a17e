// A library from nvcc calls back into code that reads shared memory, and overrides a weak function.
#include "check.h"

static __shared__ unsigned tile[threads];

extern "C" __device__ unsigned library_read(unsigned index);

// Only the library calls this.
extern "C" __device__ unsigned read_tile(unsigned index) {
    return tile[index];
}

extern "C" __attribute__((weak)) __device__ unsigned hook(unsigned x) {
    return x + 1;
}

__global__ void call_back(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) {
        __syncthreads();
        tile[thread_index()] = x * 5;
        __syncthreads();
        return library_read(threads - 1 - thread_index());
    });
}

__global__ void call_hook(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return hook(x); });
}

int main() {
    check("callback", call_back,
          [](unsigned i) { return repeat(opposite(i), [](unsigned x) { return x * 5 + 1; }); });
    check("override", call_hook,
          [](unsigned i) { return repeat(i, [](unsigned x) { return x * 7 + 2; }); });
}
