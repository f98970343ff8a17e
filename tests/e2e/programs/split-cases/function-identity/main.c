/* No kernel makes an indirect call, yet a function's address must be the same in both. */
#include <stdio.h>
#pragma omp begin declare target
int twice(int);
#pragma omp end declare target
int is_twice(unsigned long);
int main(void) {
    unsigned long p;
#pragma omp target map(from : p)
    p = (unsigned long)twice;
    if (is_twice(p))
        return puts("OK"), 0;
    return puts("FAIL"), 1;
}
