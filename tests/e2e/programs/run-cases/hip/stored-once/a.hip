#include "../common.h"

static __device__ Function hook;

__device__ void set_hook(Function f) {
    hook = f;
}

__global__ void use(u32 *out) {
    out[INDEX] = hook(ITEM);
}
