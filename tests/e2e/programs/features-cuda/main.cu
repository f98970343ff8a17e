#include "features.h"

static __device__ int calls;

__global__ void call_virtual(int *out) {
    *out = shape->area(*out);
}

__global__ void call_table(int *out) {
    *out = table[*out & 1](*out);
}

__global__ void call_directly(int *out) {
    *out = rotate(*out) + calls++;
}

__global__ void report_main(int *out) {
    printf("main %d\n", *out + calls);
}

static __global__ void local(int *out) {
    dynamic_tile[thread_index()] = coefficients[*out];
    barrier();
    *out = dynamic_tile[*out];
}

int main() {
    make_shape<<<1, 1>>>();
    use_constants<<<1, 1>>>(nullptr);
    local<<<1, 64, 256>>>(nullptr);
    scale<32><<<1, 32>>>(nullptr);
    scale<64><<<1, 64>>>(nullptr);
}
