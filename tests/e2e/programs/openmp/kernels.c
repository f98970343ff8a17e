#include "shared.h"

long weighted_sum(int n) {
    long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += weigh(i);
    return sum;
}

void fill(int *out, int n) {
#pragma omp target teams distribute parallel for map(from : out[0 : n])
    for (int i = 0; i < n; i++)
        out[i] = weigh(n - i);
}
