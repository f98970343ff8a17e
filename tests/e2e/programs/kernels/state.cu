// One of each kind of variable that a runtime is told about.
#include "bare.h"

__device__ int counter;
__constant__ int coefficients[4];

#ifdef __HIP__
template <typename T, int dimensions> struct __attribute__((device_builtin_surface_type)) Surface {
    void *handle;
};
template <typename T, int dimensions, int normalised>
struct __attribute__((device_builtin_texture_type)) Texture {
    void *handle;
};
Surface<float, 2> canvas;
Texture<float, 3, 1> volume;

// Stock 19 never registers managed variables, so it cannot be the reference for them.
#if __clang_major__ >= 22
__attribute__((managed)) int managed_total;
#endif
#endif

__device__ int polynomial(int x) {
    return coefficients[0] + x * (coefficients[1] + x * coefficients[2]);
}

__global__ void count(int *out) {
    out[0] = ++counter;
}
