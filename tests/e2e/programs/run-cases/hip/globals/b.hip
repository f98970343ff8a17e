// Variables that kernels in two files and the host all share.
#include "../common.h"

extern __device__ u32 counter, cells[192], *alias;
extern __constant__ u32 factors[4];
static __device__ u32 own = 22;
__global__ void fill(u32 *);
__global__ void bump(u32 *);
__global__ void again(u32 *);

__global__ void gather(u32 *out) {
    out[INDEX] = cells[191 - INDEX] + counter + *alias + own * factors[1] + (alias == cells + 7);
}

int main() {
    RUN(fill);
    RUN(gather);
    RUN(bump);
    RUN(again);
    u32 f[4] = {9, 8, 7, 6}, c;
    PUT(factors, f);
    RUN(fill);
    RUN(gather);
    GET(c, counter);
    printf("%u\n", c);
}
