// A kernel with small blocks calls a function with many registers. The kernels beside it are
// launched with 1,024 threads, which fails if they have been given that function's registers.
#include "pointers.h"
#include "stir.h"

extern __device__ Operation light[2];
__device__ unsigned crowded(unsigned x);

__global__ __attribute__((launch_bounds(threads))) void small(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return light[x & 1](crowded(x)); });
}

__global__ __attribute__((launch_bounds(1024))) void large(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return light[x & 1](x); });
}

__global__ void unbounded(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return light[x & 1](x) + 2; });
}

int main() {
    auto step = [](unsigned choice, unsigned x) { return choice & 1 ? x * 3 : x + 1; };
    check_step("small", small, [step](unsigned x) { return step(x, stir<100>(x)); });
    block_size = 1024;
    check_step("large", large, [step](unsigned x) { return step(x, x); });
    check_step("unbounded", unbounded, [step](unsigned x) { return step(x, x) + 2; });
}
