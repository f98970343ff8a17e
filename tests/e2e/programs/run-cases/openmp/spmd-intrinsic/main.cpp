// OpenMPOpt guards no intrinsic. Were `generic` made SPMD, every thread would add to `total`. In
// the whole program, `other` prevents that by calling `spread` from a parallel region.
#include "../common.h"

#pragma omp declare target
u32 serial = 3;
float total;

NOINLINE void spread(u32 *out) {
    u32 mine = serial++;
#pragma omp parallel for
    for (int i = 0; i < 200; i++)
        out[i] = mine;
}

static void add_one() {
#ifdef __AMDGCN__
    __builtin_amdgcn_global_atomic_fadd_f32((__attribute__((address_space(1))) float *)&total,
                                            1.0f);
#else
    total += 1;
#endif
}
#pragma omp end declare target

void generic(u32 *out) {
#pragma omp target teams num_teams(1) thread_limit(128) map(tofrom : out[ : 200])
    {
        add_one();
        spread(out);
    }
}

void other(u32 *out) {
#pragma omp target parallel num_threads(64) map(tofrom : out[ : 200])
    if (omp_get_thread_num() == 0) {
        spread(out);
        out[0] = (u32)total;
    }
}

int main() {
    RUN(generic);
    RUN(other);
}
