// The whole program calls `put` in parallel too, and lets it keep its pointer. Alone with `put`,
// each of the other kernels shows OpenMPOpt more than that, and meets a fault of its.
#include "../common.h"

#pragma omp declare target
void put(u32 *at, u32 value, bool keeps = false);
u32 through_local(u32);
#pragma omp end declare target

// The guard goes into `put`, which then needs the thread's number.
static void guarded(u32 *out) {
#pragma omp target map(tofrom : out[ : 200])
    {
        put(out, 7);
#pragma omp parallel for
        for (u32 i = 1; i < 200; i++)
            out[i] = out[0] + i;
    }
}

// Only one thread may assign the structures.
static void shift(u32 *out) {
    struct Row {
        u32 cells[16];
    } rows[3] = {{{1}}, {{2}}, {{3}}};
#pragma omp target map(rows) map(tofrom : out[ : 200])
    {
        put(out, 1);
        rows[0] = rows[1];
        rows[1] = rows[2];
        __builtin_memset(&rows[2], 0, sizeof(Row));
#pragma omp parallel for
        for (u32 i = 1; i < 200; i++)
            out[i] = 100 * rows[0].cells[0] + 10 * rows[1].cells[0] + rows[2].cells[0];
    }
}

// The local moves to the stack, where a tail call could not reach it.
static void local(u32 *out) {
#pragma omp target parallel for num_threads(4) map(tofrom : out[ : 200])
    for (u32 i = 0; i < 4; i++)
        out[i] = through_local(out[i] + i + 7);
}

static void together(u32 *out) {
#pragma omp target parallel for num_threads(4) map(tofrom : out[ : 200])
    for (u32 i = 0; i < 4; i++)
        put(out + i, i, true);
}

int main() {
    RUN(guarded);
    RUN(shift);
    RUN(local);
    RUN(together);
}
