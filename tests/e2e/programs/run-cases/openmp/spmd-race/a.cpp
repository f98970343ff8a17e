// If `generic` is made SPMD, every wave must load `serial` before the first thread stores it. LLVM
// 19 leaves out the barrier for a kernel that is alone in its module.
#include "../common.h"

#pragma omp declare target
u32 serial = 3;

NOINLINE void spread(u32 *out) {
    u32 mine = serial++;
#pragma omp parallel for
    for (int i = 0; i < 200; i++)
        out[i] = mine;
}

#pragma omp end declare target

void generic(u32 *out) {
#pragma omp target teams num_teams(1) thread_limit(128) map(tofrom : out[ : 200])
    spread(out);
}

#define TWICE(step) step, step
#define EIGHT_TIMES(step) TWICE((TWICE((TWICE(step)))))
#define MIX(shift, factor) x = (x ^ x >> (shift)) * (factor)

void other(u32 *out) {
#pragma omp target parallel num_threads(64) map(tofrom : out[ : 200])
    if (omp_get_thread_num() == 0) {
        spread(out);
        // This is only bulk, so that the kernels are in separate units.
        u32 x = out[1];
        EIGHT_TIMES((EIGHT_TIMES((EIGHT_TIMES((MIX(7, 77), MIX(9, 91), MIX(5, 93)))))));
        out[1] = x;
    }
}

int main() {
    RUN(generic);
    RUN(other);
}
