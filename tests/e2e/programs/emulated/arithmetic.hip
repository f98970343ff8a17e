// Every operator on every type, for values that differ between lanes and for values that do not.
// The first kind needs vector instructions, and the second scalar ones.
#include "../run-cases/hip/common.h"

#pragma STDC FP_CONTRACT OFF

__device__ INLINE u64 scramble(u64 x) {
    x = (x ^ x >> 31) * 0x9e3779b97f4a7c15;
    return x ^ x >> 29;
}

template <class T> __device__ INLINE void absorb(u64 &hash, T value) {
    u64 bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    hash = (hash << 7 | hash >> 57) + bits;
}

// A value of any magnitude.
template <class T> __device__ INLINE T operand(u64 seed) {
    u64 bits = scramble(seed);
    return T(bits) >> (bits >> 58) % (8 * sizeof(T));
}

template <class T> __device__ INLINE void order(u64 &hash, T a, T b, T c) {
    T least = a < b ? a : b, most = a > b ? a : b;
    absorb(hash, least < c ? least : c);
    absorb(hash, most > c ? most : c);
    absorb(hash, (a <= c) + 2 * (b >= c) + 4 * (a == b) + 8 * (b != c));
}

template <class T> __device__ INLINE u64 integers(u64 seed) {
    T a = operand<T>(seed), b = operand<T>(seed + 1000), c = operand<T>(seed + 2000), result;
    u32 shift = u32(c) % (8 * sizeof(T));
    T divisor = b == 0 || b == T(-1) ? T(3) : b;
    const T results[] = {T(u64(a) * u64(b) + u64(c)),
                         T(u64(a) - u64(b)),
                         T(a / divisor),
                         T(c % divisor),
                         T(a / 7),
                         T(c % 10),
                         T(u64(a) << shift),
                         T(b >> shift),
                         T((a & b) | (~a & c)),
                         T(a ^ ~b),
                         T(a >> 2 & 15),
                         T(__builtin_popcountll(u64(a))),
                         T(__builtin_clzll(u64(b) | 1)),
                         T(__builtin_ctzll(u64(c) | 1ul << 63)),
                         T(__builtin_bswap32(u32(a))),
                         T(__builtin_add_overflow(a, b, &result)),
                         T(__builtin_sub_overflow(a, c, &result) ? 0 : result),
                         T(__builtin_mul_overflow(b, c, &result))};
    u64 hash = 0;
    for (T each : results)
        absorb(hash, each);
    order(hash, a, b, c);
    absorb(hash, float(a));
    absorb(hash, double(b));
    return hash;
}

template <class T> __device__ INLINE u64 reals(u64 seed) {
    T a = T(operand<short>(seed)) / 256, b = T(operand<short>(seed + 1000) | 1) / 512;
    T c = T(operand<signed char>(seed + 2000)) / 3;
    const T results[] = {a + b,
                         a - c,
                         -a * c,
                         a / b,
                         T(__builtin_fmaf(float(a), float(b), float(c))),
                         T(__builtin_fma(double(a), double(c), 0.3)),
                         T(__builtin_sqrtf(__builtin_fabsf(float(a)))),
                         T(__builtin_sqrt(__builtin_fabs(double(b)))),
                         T(__builtin_floorf(float(a))),
                         T(__builtin_ceil(double(b))),
                         T(__builtin_truncf(float(c))),
                         T(__builtin_rint(double(c))),
                         T(__builtin_copysignf(float(a), float(b))),
                         T(__builtin_fmaxf(float(b), 0.25f)),
                         T(__builtin_fmin(double(b), 0.5))};
    u64 hash = 0;
    for (T each : results)
        absorb(hash, each);
    order(hash, a, b, c);
    absorb(hash, int(a));
    absorb(hash, long(double(b) * 1e12));
    absorb(hash, u32(c * c));
    return hash;
}

template <u64 (*compute)(u64)> __global__ void divergent(u32 *out) {
    u64 hash = compute(INDEX);
    out[INDEX] = u32(hash ^ hash >> 32);
}

template <u64 (*compute)(u64)> __global__ void uniform(u32 *out, u32 count) {
    u64 hash = 0;
#pragma nounroll
    for (u32 seed = 0; seed < count; seed++)
        absorb(hash, compute(seed));
    out[INDEX] = u32(hash ^ hash >> 32);
}

#define RUN_BOTH(compute)                                                                          \
    RUN(divergent<compute>);                                                                       \
    RUN(uniform<compute>, 50)

int main() {
    RUN_BOTH(integers<signed char>);
    RUN_BOTH(integers<unsigned char>);
    RUN_BOTH(integers<short>);
    RUN_BOTH(integers<unsigned short>);
    RUN_BOTH(integers<int>);
    RUN_BOTH(integers<u32>);
    RUN_BOTH(integers<long>);
    RUN_BOTH(integers<u64>);
    RUN_BOTH(reals<float>);
    RUN_BOTH(reals<double>);
}
