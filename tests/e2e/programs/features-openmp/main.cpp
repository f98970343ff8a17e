#include "features.h"

#pragma omp begin declare target
struct Start {
    Start() noexcept {
        trace += 10;
    }
};
Start start;
#pragma omp end declare target

int main(int count, char **) {
    int x = library(count);
#pragma omp target map(x)
    x = shape->area(x);
#pragma omp target map(x)
    {
        int shared[8] = {trace++};
#pragma omp parallel for
        for (int i = 1; i < 8; i++)
            shared[i] = i * x;
        x = shared[x & 7] + sum_in_parallel(x);
    }
#pragma omp target teams distribute parallel for reduction(+ : x)
    for (int i = 0; i < count; i++)
        x += i;
#pragma omp target map(x)
    printf("main %d\n", x);
}
