// Only the first thread runs `walk` in one kernel. Alone with that kernel, OpenMPOpt would keep the
// local of every call at one place in shared memory.
#include "../common.h"

#pragma omp declare target
u32 walk(u32);
#pragma omp end declare target

static void alone(u32 *out) {
#pragma omp target map(tofrom : out[ : 200])
    out[0] = walk(3);
}

static void together(u32 *out) {
#pragma omp target parallel for num_threads(4) map(tofrom : out[ : 200])
    for (u32 i = 0; i < 4; i++)
        out[i] = walk(i);
}

int main() {
    RUN(alone);
    RUN(together);
}
