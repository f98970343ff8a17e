#include "features.h"

__constant__ int coefficients[4096] = {1, 2, 3};
__device__ const Shape *shape;
static __shared__ int tile[96];
static __device__ int calls;
static __device__ const int squares[] = {0, 1, 4, 9, 16, 25, 36, 49};

__attribute__((noinline)) __device__ int rotate(int x) {
    tile[thread_index()] = x + calls++;
    barrier();
    return tile[(thread_index() + 1) % 96];
}

#ifdef __HIP__
extern "C" __device__ __attribute__((used)) char *__printf_alloc(unsigned) {
    static char buffer[256];
    return buffer;
}
#endif

static __device__ int square(int x) {
    return squares[x & 7];
}

__device__ Function table[2] = {rotate, square};

struct Square : Shape {
    __device__ int area(int x) const override {
        return rotate(x) * x;
    }
};
static __device__ Square unit_square;

__global__ void make_shape() {
    shape = &unit_square;
}

__global__ void use_constants(int *out) {
    *out = coefficients[*out] + square(*out) + calls;
}

__global__ void report_library(int *out) {
    printf("library %d\n", *out);
}

static __global__ void local(int *out) {
    dynamic_tile[thread_index()] = rotate(*out);
    barrier();
    *out = dynamic_tile[*out];
}

void launch_library(int *out) {
    local<<<1, 96, 384>>>(out);
    scale<32><<<1, 32>>>(out);
}
