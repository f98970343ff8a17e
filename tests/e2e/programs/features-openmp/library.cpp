#include "features.h"

#pragma omp begin declare target
const Shape *shape;
int trace;

struct Square : Shape {
    int side;
    Square() noexcept : side(++trace) {}
    [[nodiscard]] int area(int x) const override {
        return x * side;
    }
};
Square square;

__attribute__((noinline)) int sum_in_parallel(int count) {
    int sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < count; i++)
        sum += i * trace;
    return sum;
}
#pragma omp end declare target

int twice(int x) {
    return 2 * x;
}
#pragma omp declare target to(twice) indirect

int library(int x) {
#pragma omp target
    shape = &square;
#pragma omp target teams map(x)
    {
        trace++;
        x = sum_in_parallel(x);
    }
#pragma omp target map(x)
    printf("library %d\n", x);
    return x;
}
