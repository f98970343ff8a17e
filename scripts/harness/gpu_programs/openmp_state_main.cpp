// Kernels in two files share a variable, an array that the host writes, and a team's memory.
#include "check.h"

#pragma omp begin declare target
extern unsigned total;
extern unsigned factors[2];
#pragma omp end declare target

void add_to_total(unsigned amount);
void mirror_scaled(unsigned *out, int rounds);

static void read_total(unsigned *out, int rounds) {
    COMPUTE(out, rounds, x * factors[1] + total)
}

int main() {
    factors[0] = 3;
    factors[1] = 5;
#pragma omp target update to(factors)
    add_to_total(7);

    check("variables", read_total,
          [](unsigned i) { return repeat(i, [](unsigned x) { return x * 5 + 121; }); });
    check("team's memory", mirror_scaled,
          [](unsigned i) { return repeat(opposite(i), [](unsigned x) { return x * 5; }); });
}
