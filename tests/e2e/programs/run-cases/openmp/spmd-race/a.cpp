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

void other(u32 *out) {
#pragma omp target parallel num_threads(64) map(tofrom : out[ : 200])
    if (omp_get_thread_num() == 0)
        spread(out);
}

int main() {
    RUN(generic);
    RUN(other);
}
