/* What a function may assume of its callers: the bounds of their kernels, and what they pass it.
 *
 * In the whole program LLVM works these out for itself. A function that is compiled apart from its
 * callers has to be told, or it would get worse code than under stock. */
#pragma once

#include "lib/base/codec.h"

/* Each is 0 where the source does not say. */
struct launch_bounds {
    uint32_t least_threads; /* in a work-group */
    uint32_t most_threads;
    uint32_t least_waves; /* on one of AMDGPU's execution units */
    uint32_t most_waves;
    uint32_t most_registers; /* for each thread, on NVPTX */
};

/* Returns the bounds for code that runs under kernels of both kinds. */
struct launch_bounds launch_bounds_join(struct launch_bounds a, struct launch_bounds b);

/* What is known of one argument. If it is all zero, nothing is. */
struct argument {
    bool is_constant; /* it is the number with these bits, or a null pointer */
    uint64_t bits;
    bool is_in_block_memory; /* it is a generic pointer into an LDS or __shared__ variable */
    bool may_fold; /* it is not a constant yet, but in the whole program it may become one */

    /* In a summary, it may instead be the caller's own parameter of this position, plus 1. */
    uint32_t parameter;
    bool is_offset; /* it is a pointer into the same object, or a number worked out from it */
};

/* Nothing is known of any later ones. */
enum { MOST_KNOWN_ARGUMENTS = 16 };

struct arguments {
    VEC_FIELDS(struct argument);
    bool has_function; /* some call passes the address of a function */
    bool has_local;    /* or of one of its own locals */
};

/* Keeps in `known` only what is also true of `more`. */
void arguments_join(struct arguments *known, struct arguments more);

void codec_launch_bounds(struct codec *codec, struct launch_bounds *bounds);
void codec_arguments(struct codec *codec, struct arguments *arguments);
