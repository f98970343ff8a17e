// OpenMPOpt moves a guarded store past the allocation of a local, and so away from the copy that
// comes before it. Were `generic` made SPMD, every wave would then shift the words.
#include "../common.h"

#pragma omp declare target
u32 serial = 3;

NOINLINE void fill(u32 *out, u32 *value) {
#pragma omp parallel for
    for (int i = 0; i < 200; i++)
        out[i] = i < 8 ? out[i] : *value;
}

NOINLINE void spread(u32 *out, u32 size) {
    __builtin_memmove(out, out + 1, size * sizeof *out);
    u32 shared[size];
    shared[size / 2] = size;
    serial = size;
    fill(out, &shared[size / 2]);
}
#pragma omp end declare target

void generic(u32 *out) {
    out[2] = 5;
#pragma omp target teams num_teams(1) thread_limit(128) map(tofrom : out[ : 200])
    spread(out, out[0] + 7);
}

void other(u32 *out) {
#pragma omp target parallel num_threads(64) map(tofrom : out[ : 200])
    if (omp_get_thread_num() == 0)
        spread(out, out[0] + 7);
}

int main() {
    RUN(generic);
    RUN(other);
}
