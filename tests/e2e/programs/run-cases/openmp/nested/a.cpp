// With one parallel region inside another, the runtime's function that starts them comes to call
// itself, while LLVM still holds that it does not recurse.
#include "../common.h"

#pragma omp declare target
NOINLINE u32 mix(u32 x) {
    return x * 7 + 1;
}

u32 (*volatile pointer)(u32) = mix;

NOINLINE void spread(u32 *out) {
    u32 x = pointer(out[0]);
#pragma omp parallel for
    for (u32 i = 0; i < 200; i++)
        out[i] = mix(x);
}
#pragma omp end declare target

static void nested(u32 *out) {
#pragma omp target parallel num_threads(64) map(tofrom : out[ : 200])
    if (omp_get_thread_num() == 0) {
        u32 mine = out[0] + 1;
#pragma omp parallel for
        for (u32 i = 0; i < 200; i++)
            out[i] = mix(mine + i);
    }
}

// The inner region's sum must not be taken to stay as it was.
static void reduced(u32 *out) {
#pragma omp target parallel num_threads(64) map(tofrom : out[ : 200])
    if (omp_get_thread_num() == 0) {
        u32 sum = mix(out[0]), mine = out[1];
#pragma omp parallel for reduction(+ : sum)
        for (u32 i = 0; i < 100; i++)
            sum += mine + i;
        out[0] = pointer(sum);
    }
}

static void sequential(u32 *out) {
#pragma omp target map(tofrom : out[ : 200])
    spread(out);
}

int main() {
    RUN(nested);
    RUN(reduced);
    RUN(sequential);
}
