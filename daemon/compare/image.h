/* A device image as `compare` sees it: its kernels, their code, and what a loader can look up. */
#pragma once

#include "lib/images/usage.h"

#define NO_FUNCTION UINT32_MAX

struct function {
    const char *name;

    /* Its instructions, less the addresses that the linker filled in, and then a description of
     * what each of those points to. It is the same wherever the linker placed things. */
    struct buffer form;

    /* The functions among those, in the same order, as indices into the image's. They are matched
     * by code and not by name, since units have private copies under names of their own. */
    VEC(uint32_t) callees;

    bool is_partial; /* it refers to code that no symbol describes */
};

struct kernel {
    struct kernel_usage usage; /* with its name */
    uint32_t function;         /* NO_FUNCTION if its code cannot be compared */
};

struct loader_symbol {
    const char *name;
    bool is_defined;
    uint64_t size; /* a variable's; otherwise 0 */
};

struct image {
    VEC(struct kernel) kernels;
    VEC(struct function) functions;
    VEC(struct loader_symbol) symbols; /* other than the kernels' own */
    bool is_for_cpu;                   /* then it has no functions, and its kernels no amounts */
};

/* Returns NULL, or why the image cannot be read. Names point into the arena. */
const char *image_read(struct arena *arena, struct bytes bytes, struct image *ret_image);
