// A target region with no parallel region runs once. OpenMPOpt may have every thread run it, with
// a guard around each store. It takes a round for each step of a chain, and if it runs out of
// rounds it can leave the kernel in that mode with no guards.
#include "openmp_guard.h"

#pragma omp begin declare target
unsigned runs, value = 1;
#pragma omp end declare target

static void read_runs(unsigned *out, int rounds) {
    COMPUTE(out, rounds, x * value + runs)
}

int main() {
    unsigned x = 1;
#pragma omp target map(tofrom : x)
    x += short_chain(x);
#pragma omp target map(tofrom : x)
    {
        x += short_chain(long_chain(x));
        x += long_chain(x);
        // Threads that ran together would all store the same number, were this not atomic.
        __atomic_fetch_add(&runs, 1, __ATOMIC_RELAXED);
        value = x;
    }

    unsigned expected = 1 + chain<short_steps>(1);
    expected += chain<short_steps>(chain<long_steps>(expected));
    expected += chain<long_steps>(expected);
    check_step("runs once", read_runs, [expected](unsigned x) { return x * expected + 1; });
}
