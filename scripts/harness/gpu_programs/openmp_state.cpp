#include "check.h"

#pragma omp begin declare target
unsigned total = 100;
unsigned factors[2];
#pragma omp end declare target

void add_to_total(unsigned amount) {
#pragma omp target
    total += amount * factors[0];
}

// A team's threads exchange values through a variable that the runtime has to share among them.
void mirror_scaled(unsigned *out, int rounds) {
#pragma omp target teams distribute thread_limit(threads)
    for (unsigned block = 0; block < blocks; block++) {
        unsigned tile[threads];
#pragma omp parallel for
        for (unsigned i = 0; i < threads; i++) {
            tile[i] = block * threads + i;
            for (int round = 0; round < rounds; round++)
                tile[i] *= factors[1];
        }
#pragma omp parallel for
        for (unsigned i = 0; i < threads; i++)
            out[block * threads + i] = tile[threads - 1 - i];
    }
}
