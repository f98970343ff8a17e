#include "bare.h"

constexpr int threads = 32;
using Operation = int (*)(int);

extern __device__ int total;
extern __constant__ int factors[2];
extern __device__ Operation chosen;

__device__ int mirror(int value);
__global__ void add_to_total(int amount);
__global__ void choose(int index);
__global__ void mirror_scaled(int *out);
