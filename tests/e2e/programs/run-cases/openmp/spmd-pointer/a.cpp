// The sequential code calls through a table. Were the kernel made SPMD, every thread would run the
// function that it finds there.
#include "../common.h"

#pragma omp declare target
u32 state;
extern u32 (*table[2])(u32);
u32 counted();

NOINLINE u32 step(u32 x) {
    return state += x;
}

NOINLINE void spread(u32 *out, u32 x) {
#pragma omp parallel for
    for (u32 i = 0; i < 200; i++)
        out[i] = x;
}
#pragma omp end declare target

static void sequential(u32 *out) {
#pragma omp target map(tofrom : out[ : 200])
    {
        u32 x = step(out[0] + 1);
        spread(out, table[x & 1](x));
        out[0] = counted();
    }
}

static void together(u32 *out) {
#pragma omp target parallel for num_threads(4) map(tofrom : out[ : 200])
    for (u32 i = 0; i < 4; i++)
        out[i] = table[i & 1](0);
}

int main() {
    RUN(sequential);
    RUN(together);
}
