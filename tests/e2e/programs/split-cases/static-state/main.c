#include <stdio.h>
#pragma omp begin declare target
int add(int), ticket(void);
#pragma omp end declare target
void other(int *);
int main(void) {
    int r[3];
#pragma omp target
    {
        add(5);
        ticket();
    }
    other(r);
    if (r[0] == 7 && r[1] == 101 && r[2] == 51)
        return puts("OK"), 0;
    return printf("FAIL %d %d %d\n", r[0], r[1], r[2]), 1;
}
