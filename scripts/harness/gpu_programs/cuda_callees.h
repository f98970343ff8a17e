// Large functions that kernels with different launch bounds call directly.
#pragma once

#include "chain.h"

extern __shared__ unsigned left[threads], right[threads], pool[];

// Each leaves x in its own array, and returns x scrambled.
__device__ unsigned fill_left(unsigned x), fill_right(unsigned x), fill_pool(unsigned x);
// Each returns *at scrambled, or x if `at` is null. The name says what all of its callers pass.
__device__ unsigned read_global(const unsigned *at, unsigned x);
__device__ unsigned read_shared(const unsigned *at, unsigned x);
__device__ unsigned read_local(const unsigned *at, unsigned x);
__device__ unsigned read_any(const unsigned *at, unsigned x);
// It adds the thread's and the block's numbers in y and z, and their sizes.
__device__ unsigned place(unsigned x);
__device__ unsigned stirred(unsigned x);
