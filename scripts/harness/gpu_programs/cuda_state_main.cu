// Kernels in two files share a variable, constants that the host writes, and shared memory.
#include "check.h"

extern __device__ unsigned total;
extern __constant__ unsigned factors[2];
__device__ unsigned mirror(unsigned value);
__global__ void add_to_total(unsigned amount);
__global__ void mirror_scaled(unsigned *out, int rounds);

__global__ void read_total(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return x * factors[1] + total; });
}

__global__ void mirror_squares(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return mirror(x * x + 1); });
}

int main() {
    const unsigned values[2] = {3, 5};
    require(cudaMemcpyToSymbol(factors, values, sizeof values, 0, cudaMemcpyHostToDevice));
    add_to_total<<<1, 1>>>(7);

    check("variables", read_total,
          [](unsigned i) { return repeat(i, [](unsigned x) { return x * 5 + 121; }); });
    // After an odd number of rounds, each thread has what the opposite one began with.
    check("shared memory", mirror_scaled,
          [](unsigned i) { return repeat(opposite(i), [](unsigned x) { return x * 5; }); });
    check("shared memory from another file", mirror_squares,
          [](unsigned i) { return repeat(opposite(i), [](unsigned x) { return x * x + 1; }); });
}
