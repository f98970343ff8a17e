#include "../common.h"

extern __device__ Function table[4];

__device__ u32 fib(u32 x) {
    x %= 7;
    return x < 2 ? x : fib(x - 1) * 3 + fib(x - 2);
}

__device__ u32 big(u32 x) {
    volatile u32 a[600];
    for (u32 i = 0; i < 600; i += 37)
        a[i] = x + i;
    a[599] = 1;
    return a[x % 16 * 37] + a[599];
}

__device__ u32 ping(u32 x) {
    volatile u32 a[9];
    a[x % 9] = x;
    return x % 8 ? table[3](x - 1) + a[x % 9] : 1;
}
