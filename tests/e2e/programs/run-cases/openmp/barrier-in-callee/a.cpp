// Once the kernel is SPMD, `fill` has barriers. Its call must not be copied into both branches of
// a guard.
#include "../common.h"

#pragma omp declare target
NOINLINE void fill(u32 *out, u32 start) {
#pragma omp parallel for
    for (u32 i = 0; i < 100; i++)
        out[i] += start + 3 * i;
}
#pragma omp end declare target

static void generic(u32 *out) {
#pragma omp target teams distribute num_teams(2) thread_limit(96) map(tofrom : out[ : 200])
    for (u32 half = 0; half < 2; half++) {
        volatile u32 rounds = 2;
        for (u32 round = 0; round < rounds; round++)
            fill(out + 100 * half, out[100 * half + 1] + round);
    }
}

static void plain(u32 *out) {
#pragma omp target map(tofrom : out[ : 200])
    out[0] = 1;
}

int main() {
    RUN(generic);
    RUN(plain);
}
