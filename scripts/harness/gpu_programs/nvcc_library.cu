// nvcc compiles this, so the link sees only machine code.
extern "C" __device__ unsigned read_tile(unsigned index);

extern "C" __device__ unsigned library_read(unsigned index) {
    return read_tile(index) + 1;
}

extern "C" __device__ unsigned hook(unsigned x) {
    return x * 7 + 2;
}
