// Only one function is ever stored in `hook`. A link that sees so gives `use` a fixed stack that
// holds `big`, which the default dynamic stack does not.
#include "../common.h"

__device__ void set_hook(Function);
__global__ void use(u32 *);

static __device__ u32 big(u32 x) {
    volatile u32 a[400];
    for (u32 i = 0; i < 400; i += 21)
        a[i] = x + i;
    return a[x % 20 * 21];
}

__global__ void install(u32 *out) {
    set_hook(big);
}

int main() {
    RUN(install);
    RUN(use);
}
