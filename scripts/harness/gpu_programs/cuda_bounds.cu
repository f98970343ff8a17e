#include "pointers.h"
#include "stir.h"

// It takes more registers than a block of 1,024 threads leaves each, which is 64.
__attribute__((noinline)) __device__ unsigned crowded(unsigned x) {
    return stir<100>(x);
}

static __device__ unsigned add_one(unsigned x) {
    return x + 1;
}

static __device__ unsigned times_three(unsigned x) {
    return x * 3;
}

__device__ Operation light[2] = {add_one, times_three};
