// The little of CUDA and HIP that the tests' programs need when built without vendor headers.
#pragma once

#ifndef __global__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))

using size_t = decltype(sizeof 0);

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2 };

extern "C" {
int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, void *stream = nullptr);
int __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, void *stream = nullptr);
int cudaLaunchKernel(const void *, dim3, dim3, void **, size_t, void *);
int hipLaunchKernel(const void *, dim3, dim3, void **, size_t, void *);
int cudaMalloc(void **, size_t);
int cudaMemcpy(void *, const void *, size_t, cudaMemcpyKind);
int cudaMemcpyToSymbol(const void *, const void *, size_t, size_t, cudaMemcpyKind);
}
#endif

__device__ inline int thread_index() {
#ifdef __HIP__
    return __builtin_amdgcn_workitem_id_x();
#else
    return __nvvm_read_ptx_sreg_tid_x();
#endif
}

__device__ inline void barrier() {
#ifdef __HIP__
    __builtin_amdgcn_s_barrier();
#else
    __syncthreads();
#endif
}
