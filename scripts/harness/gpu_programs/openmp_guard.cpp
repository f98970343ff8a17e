#include "openmp_guard.h"

#pragma omp begin declare target

unsigned short_chain(unsigned x) {
    return chain<short_steps>(x);
}

unsigned long_chain(unsigned x) {
    return chain<long_steps>(x);
}

#pragma omp end declare target
