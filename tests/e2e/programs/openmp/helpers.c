#include "shared.h"

#pragma omp begin declare target
int bias = 1;
static const int weights[4] = {2, 3, 5, 7};
int weigh(int x) {
    return weights[x & 3] * x + bias;
}
#pragma omp end declare target
