/* In each kernel's unit, a function has one caller, which passes it a global to write. */
#include <stdio.h>
#pragma omp begin declare target
static int left, right;
__attribute__((noinline)) static void bump(int *at) {
    ++*at;
}
#pragma omp end declare target
int main(void) {
    int a, b;
#pragma omp target map(from : a)
    {
        bump(&left);
        a = left;
    }
#pragma omp target map(from : b)
    {
        bump(&right);
        b = right + left;
    }
    if (a == 1 && b == 2)
        return puts("OK"), 0;
    return printf("FAIL %d %d\n", a, b), 1;
}
