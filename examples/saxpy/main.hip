#include "saxpy.h"

#include <cstdio>

constexpr int size = 64;

__global__ void saxpy(float a, float *values) {
    values[threadIdx.x] = blend(a, threadIdx.x, 1);
}

int main() {
    float *values, last;
    if (hipMalloc(&values, size * sizeof *values) != hipSuccess) {
        std::puts("This program needs an AMD GPU.");
        return 1;
    }
    saxpy<<<1, size>>>(2, values);
    if (hipMemcpy(&last, values + size - 1, sizeof last, hipMemcpyDeviceToHost) != hipSuccess)
        return 1;
    std::printf("2 * %d + 1 = %g\n", size - 1, last);
}
