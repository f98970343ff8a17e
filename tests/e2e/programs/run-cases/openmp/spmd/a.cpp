#include "../common.h"

#pragma omp declare target
u32 cells[200], scale = 3;

NOINLINE u32 mix(u32 x) {
    return x * scale + cells[x % 200];
}

#pragma omp end declare target

void fill(u32 *out) {
#pragma omp target teams distribute parallel for map(tofrom : out[ : 200]) num_teams(2)            \
    thread_limit(128)
    for (int i = 0; i < 200; i++)
        out[i] = cells[i] = i * scale;
}
