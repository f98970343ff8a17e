// Device constructors run once each, in link order, on the objects that the kernels see.
#include <cstdio>
#pragma omp begin declare target
static int digits;
int trace(int d) {
    return digits = digits * 10 + d;
}
struct First {
    int at;
    First() : at(trace(1)) {}
};
static First first;
#pragma omp end declare target
int other();
int main() {
    int a;
#pragma omp target map(from : a)
    a = first.at * 1000 + trace(3);
    int b = other();
    if ((a == 1123 && b == 13234) || (a == 21213 && b == 4134))
        return puts("OK"), 0;
    return printf("FAIL %d %d\n", a, b), 1;
}
