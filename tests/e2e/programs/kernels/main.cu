// Plain, static and template kernels, for CUDA and HIP alike. None is launched.
#include "bare.h"

extern __device__ int counter;
__device__ int polynomial(int x);

__global__ void reverse(int *data) {
    __shared__ int tile[64];
    tile[thread_index()] = data[thread_index()];
    barrier();
    data[thread_index()] = tile[63 - thread_index()] + counter;
}

static __global__ void evaluate(int *data) {
    data[thread_index()] = polynomial(data[thread_index()]);
}

template <typename T> __global__ void scale(T *data, T factor) {
    data[thread_index()] *= factor;
}

void launch_all(int *integers, double *reals) {
    evaluate<<<1, 64>>>(integers);
    scale<<<1, 64>>>(integers, 2);
    scale<<<1, 64>>>(reals, 0.5);
}

int main() {}
