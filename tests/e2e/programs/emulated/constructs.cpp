// OpenMP's generic mode, and the ways in which data gets to the device and back.
#include "../run-cases/openmp/common.h"

#pragma omp declare target
u32 scale = 3;

// Its parallel region reads a variable of the main thread, which so cannot stay on the stack.
NOINLINE void fill(u32 *out, u32 start) {
#pragma omp parallel for
    for (u32 i = 0; i < 100; i++)
        out[i] += start + i * scale;
}
#pragma omp end declare target

static void generic(u32 *out) {
#pragma omp target teams distribute num_teams(2) thread_limit(96) map(tofrom : out[ : 200])
    for (u32 half = 0; half < 2; half++) {
        asm volatile(""); // LLVM cannot tell what this does, so it leaves the kernel generic.
        for (u32 round = 0; round < 2; round++)
            fill(out + 100 * half, out[100 * half + 1] + round);
    }
}

static void resident(u32 *out) {
#pragma omp target enter data map(to : out[ : 200])
    scale = out[150] = 5;
#pragma omp target update to(scale, out[150 : 1])
#pragma omp target
    fill(out + 100, out[150]);
#pragma omp target exit data map(from : out[ : 200])
}

static void members(u32 *out) {
    struct {
        u32 count;
        u32 *words;
    } list = {200, out};
    u32 offsets[2] = {7, 9};
#pragma omp target parallel for map(to : list) map(list.words[ : 200]) firstprivate(offsets)
    for (u32 i = 0; i < 200; i++)
        list.words[i] = list.count + offsets[i % 2];
}

int main() {
    RUN(generic);
    RUN(resident);
    RUN(members);
}
