// The part of check.h for CUDA. It declares the runtime itself, since clang 19 cannot parse
// NVIDIA's headers.
#pragma once

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))

struct dim3 {
    unsigned x, y = 1, z = 1;
    dim3(unsigned x) : x(x) {}
};

enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2 };

extern "C" {
int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, void *stream = nullptr);
int cudaLaunchKernel(const void *, dim3, dim3, void **, size_t, void *);
int cudaDeviceSynchronize();
int cudaGetLastError();
const char *cudaGetErrorString(int);
int cudaMalloc(void **, size_t);
int cudaFree(void *);
int cudaMemset(void *, int, size_t);
int cudaMemcpy(void *, const void *, size_t, cudaMemcpyKind);
int cudaMemcpyToSymbol(const void *, const void *, size_t, size_t, cudaMemcpyKind);
}

__device__ inline unsigned thread_index() {
    return __nvvm_read_ptx_sreg_tid_x();
}

__device__ inline unsigned result_index() {
    return __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + thread_index();
}

// The body of a kernel that repeats `step` on its thread's index.
template <class Step> __device__ void compute(unsigned *out, int rounds, Step step) {
    unsigned x = result_index();
    for (int round = 0; round < rounds; round++)
        x = step(x);
    out[result_index()] = x;
}

inline void require(int error) {
    if (error) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        exit(1);
    }
}

// A program may change these between checks.
inline unsigned block_size = threads;
inline size_t dynamic_shared_bytes = 0;

class Buffer {
  public:
    explicit Buffer(unsigned *host) : host(host) {
        require(cudaMalloc(&device, count * sizeof *host));
        require(cudaMemset(device, 0, count * sizeof *host));
    }
    ~Buffer() {
        cudaFree(device);
    }
    void run(Kernel kernel, int rounds) {
        kernel<<<count / block_size, block_size, dynamic_shared_bytes>>>(
            static_cast<unsigned *>(device), rounds);
        require(cudaGetLastError());
        require(cudaDeviceSynchronize());
    }
    void download() {
        require(cudaMemcpy(host, device, count * sizeof *host, cudaMemcpyDeviceToHost));
    }

  private:
    unsigned *host;
    void *device = nullptr;
};
