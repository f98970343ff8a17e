// The program that `toolchain add` links with a new worker, and with the toolchain's own linker. It
// is compiled twice, with PART as 0 and 1, for HIP or CUDA. Each kernel depends on other passes, so
// a linker that runs a pipeline of its own gives other instructions.
#define DEVICE __attribute__((device))
#define KERNEL __attribute__((global))

struct dim3 {
    unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int cudaLaunch(const void *);

#ifdef __HIP__
#define THREAD __builtin_amdgcn_workitem_id_x()
#define BARRIER __builtin_amdgcn_s_barrier()
#else
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define BARRIER __syncthreads()
#endif

using operation = float (*)(float);

extern DEVICE int total;
extern __attribute__((constant)) float weights[8];
DEVICE float polynomial(float x, int terms);
DEVICE float limited(float left, float right);
DEVICE operation choose(int which);
DEVICE unsigned scrambled(unsigned x, const unsigned *key);
DEVICE int step(int x);
DEVICE void add_to(int *sum, int x);

#if PART == 0

DEVICE int total;
__attribute__((constant)) float weights[8];

DEVICE float polynomial(float x, int terms) {
    float sum = 0;
    for (int i = 0; i < terms; i++)
        sum = sum * x + weights[i & 7];
    return sum;
}

DEVICE __attribute__((noinline)) float limited(float left, float right) {
    return left * right <= 0 ? 0 : 2 * left * right / (left + right);
}

static DEVICE float twice(float x) {
    return 2 * x;
}

static DEVICE float square(float x) {
    return x * x;
}

DEVICE operation choose(int which) {
    return which ? twice : square;
}

// It is too large to be inlined under the usual threshold.
DEVICE unsigned scrambled(unsigned x, const unsigned *key) {
#pragma unroll
    for (int round = 0; round < 96; round++)
        x = (x << 7 ^ x >> 3) * key[round] + key[x & 15] / (x | 1);
    return x;
}

// Until LTO has inlined these two, the code that calls them cannot be optimised.
DEVICE int step(int x) {
    return 3 * x + 1;
}

DEVICE void add_to(int *sum, int x) {
    *sum += x;
}

KERNEL void count(const int *values) {
    if (values[THREAD] > 0)
        __atomic_fetch_add(&total, values[THREAD], __ATOMIC_RELAXED);
}

#else

KERNEL void inlined(float *values, int terms) {
    values[THREAD] = polynomial(values[THREAD], 6) + polynomial(values[THREAD + 64], terms);
}

KERNEL void called(float *out, const float *in) {
    out[THREAD] = limited(in[THREAD + 1] - in[THREAD], in[THREAD] - in[0]) + total;
}

KERNEL void called_by_address(float *values, int which) {
    values[THREAD] = choose(which)(values[THREAD]);
}

KERNEL void vectorised(float *__restrict out, const float *__restrict in, int size) {
    for (int i = 0; i < size; i++)
        for (int lane = 0; lane < 4; lane++)
            out[4 * i + lane] += in[4 * i + lane] * weights[lane];
}

KERNEL void not_inlined(unsigned *values, const unsigned *key) {
    values[THREAD] = scrambled(values[THREAD], key) ^ scrambled(key[THREAD], values);
}

KERNEL void unrolled(int *values) {
    for (int i = 0; i < step(5); i++)
        values[64 * i + THREAD] = step(values[i]);
}

KERNEL void promoted(int *__restrict sum, const int *__restrict values, int size) {
    int recent[8] = {};
    for (int i = 0; i < size; i++) {
        add_to(&recent[values[i + THREAD] & 7], 1);
        add_to(sum, values[i]);
    }
    sum[1 + THREAD] = recent[size & 7];
}

KERNEL void branched(int *values, int *other) {
    int x = values[THREAD];
    other[THREAD] = x & 1 ? step(x) ^ other[1] : step(x / 2) + other[1];
    values[THREAD] = x > 9 ? step(x) : step(x + 1) >> 1;
}

KERNEL void paired(short *__restrict out, const short *__restrict in) {
    out[2 * THREAD] = step(in[2 * THREAD]);
    out[2 * THREAD + 1] = step(in[2 * THREAD + 1]);
}

template <typename T> KERNEL void reduced(T *values) {
    __attribute__((shared)) T partial[64];
    partial[THREAD] = values[THREAD];
    for (unsigned half = 32; half > 0; half /= 2) {
        BARRIER;
        if (THREAD < half)
            partial[THREAD] += partial[THREAD + half];
    }
    values[THREAD] = partial[0];
}

template KERNEL void reduced(int *);
template KERNEL void reduced(double *);

#endif
