// Kernels in two files share variables, shared memory and function pointers. Each line printed
// holds what the first and the last thread of one kernel computed.
#include "shared.h"

extern "C" int printf(const char *, ...);

__global__ void read_total(int *out) {
    out[thread_index()] = total + factors[1] * thread_index();
}

__global__ void mirror_squares(int *out) {
    out[thread_index()] = mirror(thread_index() * thread_index());
}

__global__ void call_chosen(int *out) {
    out[thread_index()] = chosen(thread_index() + 1);
}

static void print(const char *what, const int *device) {
    int host[threads] = {};
    if (int error = cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost))
        printf("%s: error %d\n", what, error);
    else
        printf("%s: %d %d\n", what, host[0], host[threads - 1]);
}

int main() {
    const int host_factors[2] = {3, 5};
    int *out = nullptr;
    if (cudaMalloc((void **)&out, threads * sizeof *out) ||
        cudaMemcpyToSymbol(factors, host_factors, sizeof host_factors, 0, cudaMemcpyHostToDevice))
        return 1;

    add_to_total<<<1, 1>>>(7);
    read_total<<<1, threads>>>(out);
    print("variables", out);

    mirror_scaled<<<1, threads>>>(out);
    print("shared memory", out);
    mirror_squares<<<1, threads>>>(out);
    print("shared memory", out);

    for (int index = 0; index < 2; index++) {
        choose<<<1, 1>>>(index);
        call_chosen<<<1, threads>>>(out);
        print("function pointer", out);
    }
}
