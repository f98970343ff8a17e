// What ties kernels to each other, or to their object: the things that cutting could break.
#include "bare.h"

#ifdef __HIP__
extern "C" __device__ int printf(const char *, ...);
#else
extern "C" __device__ int vprintf(const char *, const char *);
__device__ inline int printf(const char *format, int value) {
    return vprintf(format, reinterpret_cast<const char *>(&value));
}
#endif

struct Shape {
    __device__ virtual int area(int x) const {
        return x + 1;
    }
};

using Function = int (*)(int);
extern __device__ Function table[2];
extern __device__ const Shape *shape;
extern __constant__ int coefficients[4096];
extern __shared__ int dynamic_tile[];

__device__ int rotate(int x);
__global__ void make_shape();
__global__ void use_constants(int *out);

template <int N> __global__ void scale(int *out) {
    static __shared__ int tile[N];
    tile[thread_index() % N] = *out;
    barrier();
    *out = tile[*out % N] * coefficients[N];
}
