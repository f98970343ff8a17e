/* Variables that only the host writes must not be folded, dropped or copied. */
#include <stdio.h>
extern int scale, unused, big[4];
#pragma omp declare target to(scale)
int other(void);
int main(void) {
    int a;
    scale = 7, big[1] = 3, unused = 0;
#pragma omp target update to(scale) from(unused)
#pragma omp target map(from : a)
    a = scale;
    int b = other();
    if (a == 7 && b == 21 && unused == 3)
        return puts("OK"), 0;
    return printf("FAIL %d %d %d\n", a, b, unused), 1;
}
