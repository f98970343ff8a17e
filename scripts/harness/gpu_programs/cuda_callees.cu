#include "cuda_callees.h"
#include "stir.h"

__shared__ unsigned left[threads], right[threads];

NOINLINE __device__ unsigned fill_left(unsigned x) {
    return scramble<1>(left[thread_index()] = x);
}

NOINLINE __device__ unsigned fill_right(unsigned x) {
    return scramble<2>(right[thread_index()] = x);
}

NOINLINE __device__ unsigned fill_pool(unsigned x) {
    return scramble<3>(pool[thread_index()] = x);
}

NOINLINE __device__ unsigned read_any(const unsigned *at, unsigned x) {
    return at ? scramble<4>(*at) : x;
}

NOINLINE __device__ unsigned read_global(const unsigned *at, unsigned x) {
    return at ? scramble<4>(*at) : x;
}

NOINLINE __device__ unsigned read_shared(const unsigned *at, unsigned x) {
    return at ? scramble<4>(*at) : x;
}

// It passes its pointer on.
NOINLINE __device__ unsigned read_local(const unsigned *at, unsigned x) {
    return at && x & 2 ? scramble<4>(*at) : read_any(at, x);
}

NOINLINE __device__ unsigned place(unsigned x) {
    return scramble<5>(x + __nvvm_read_ptx_sreg_tid_y() + __nvvm_read_ptx_sreg_ctaid_z() +
                       __nvvm_read_ptx_sreg_ntid_z() + __nvvm_read_ptx_sreg_nctaid_y());
}

NOINLINE __device__ unsigned stirred(unsigned x) {
    return scramble<6>(stir(x));
}
