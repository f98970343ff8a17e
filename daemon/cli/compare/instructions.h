/* Compares the code of two images.
 *
 * Names do not say which function of ours goes with which of stock's, since units have private
 * copies. So we walk both images in step, from each kernel and each variable that a loader sees.
 * Where two functions are the same, what they refer to is paired by its place in them, and so is
 * what two tables hold. Only where they differ do we go by names. */
#pragma once

#include "daemon/cli/compare/image.h"

enum instructions { INSTRUCTIONS_NOT_COMPARED, INSTRUCTIONS_SAME, INSTRUCTIONS_DIFFER };

/* Of a function, together with all that it reaches. */
struct code_difference {
    enum instructions instructions;
    const char *callee; /* a function that differs, if its own code does not */
    uint64_t differing; /* how many instructions; at least 1 if they differ */
};

struct function_difference {
    const char *name;
    struct code_difference code;
};

struct function_differences VEC_OF(struct function_difference);

struct function_pair {
    uint32_t stock;
    uint32_t ours;
};

/* Fills in `ret_kernels` for each of `count` kernels, whose functions may be NO_PART. Returns the
 * functions that both images' tables hold, each with all that it calls directly. */
struct function_differences instructions_compare(struct arena *arena, const struct image *stock,
                                                 const struct image *ours,
                                                 const struct function_pair *kernels, size_t count,
                                                 struct code_difference *ret_kernels);
