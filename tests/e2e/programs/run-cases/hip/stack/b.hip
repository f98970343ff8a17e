// Large frames and recursion, reached directly and through a table.
#include "../common.h"

__device__ u32 fib(u32), big(u32), ping(u32);
extern __device__ Function table[4];

__device__ u32 pong(u32 x) {
    return table[2](x) * 2;
}

__device__ Function table[4] = {fib, big, ping, pong};

__global__ void through(u32 *out, u32 n) {
    volatile u32 a[20];
    a[ITEM % 20] = INDEX;
    out[INDEX] = table[n](ITEM) + a[ITEM % 20];
}

__global__ void direct(u32 *out) {
    out[INDEX] = big(ITEM);
}

__global__ void recursive(u32 *out) {
    out[INDEX] = fib(ITEM);
}

int main() {
    RUN(direct);
    RUN(recursive);
    set_stack_limit(3072);
    for (u32 n = 0; n < 4; n++)
        RUN(through, n);
}
