// A callee finds dynamic LDS by a number that its kernel passes, which LLVM 19 leaves unset for a
// kernel that is alone in its module.
#include "../common.h"

__device__ u32 reverse(u32 x) {
    LOCAL_LDS u32 t[96];
    t[ITEM] = x;
    barrier();
    return t[95 - ITEM];
}

__device__ Function volatile f = reverse;

NOINLINE __device__ u32 peek(u32 i) {
    DYNAMIC_LDS(d);
    return d[i];
}

__global__ void pointer(u32 *out) {
    out[INDEX] = f(ITEM);
}

__global__ void pointer2(u32 *out) {
    DYNAMIC_LDS(d);
    d[ITEM] = INDEX;
    barrier();
    out[INDEX] = f(ITEM) + peek(ITEM);
}

__global__ void dynamic(u32 *out) {
    DYNAMIC_LDS(d);
    d[ITEM] = INDEX;
    barrier();
    out[INDEX] = peek(95 - ITEM);
}

int main() {
    RUN(pointer);
    RUN_WITH_LDS(pointer2, 384);
    RUN_WITH_LDS(dynamic, 384);
}
