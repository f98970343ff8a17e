/* Kernels in two files share a function, a table and a variable. The host and the device keep
 * different values in the variable, so the output shows where the kernels ran. */
#include <stdio.h>

#include "shared.h"

int main(void) {
    bias = 10;
#pragma omp target update to(bias)
#pragma omp target
    bias *= 2;

    int values[8];
    fill(values, 8);
    printf("%ld %d %d, host bias %d\n", weighted_sum(100), values[0], values[7], bias);
    return 0;
}
