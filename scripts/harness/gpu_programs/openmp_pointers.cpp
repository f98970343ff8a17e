#include "pointers.h"

#pragma omp begin declare target
Operation chosen;
unsigned bias = 100;

unsigned triple(unsigned x) {
    return x * 3;
}

static unsigned add_bias(unsigned x) {
    return x + bias;
}
#pragma omp end declare target

void choose(int index) {
#pragma omp target
    chosen = index ? add_bias : triple;
}
