// A function's address is still its only one after the runtime has carried it to a parallel region.
#include <stdio.h>
#pragma omp begin declare target
static int (*kept)(int);
static int twice(int x) {
    return 2 * x;
}
#pragma omp end declare target
int main(void) {
#pragma omp target
    {
        int (*function)(int) = twice;
#pragma omp parallel firstprivate(function) num_threads(1)
        kept = function;
    }
    int same;
#pragma omp target map(from : same)
    same = kept == twice;
    return puts(same ? "OK" : "FAIL"), !same;
}
