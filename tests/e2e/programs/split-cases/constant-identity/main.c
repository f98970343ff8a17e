/* The address of a constant table and of a string literal passes from kernel to kernel. */
#include <stdio.h>
#pragma omp begin declare target
const int *first(void);
const char *sentinel(void);
#pragma omp end declare target
void other(unsigned long *);
int main(void) {
    unsigned long r[2];
#pragma omp target map(from : r)
    {
        r[0] = (unsigned long)first();
        r[1] = (unsigned long)sentinel();
    }
    other(r);
    if (r[0] == 4 && r[1] == 1)
        return puts("OK"), 0;
    return printf("FAIL %ld %lu\n", (long)r[0], r[1]), 1;
}
