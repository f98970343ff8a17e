/* What the kernels of one image can reach by their calls. Each question is answered for all kernels
 * at once, when it is first asked, so the work is linear in the size of the image. */
#pragma once

#include "daemon/cli/compare/graph.h"

enum { HIDDEN_WORDS = 64 };

/* What a function may need of its kernel. The first are those of `enum register_file`. */
enum need {
    NEED_FRAME = FILE_COUNT,
    NEED_SHARED_BYTES,
    NEED_POINTER_CALL,      /* 1 if it calls through a pointer */
    NEED_DYNAMIC_LDS_TABLE, /* 1 if it finds dynamic LDS in the table */
    NEED_OTHER_PROTOTYPE,   /* 1 if the other image takes its address under another prototype */
    NEED_HIDDEN_WORD, /* 1 if it loads the first word of hidden arguments; the others follow */
    NEED_COUNT = NEED_HIDDEN_WORD + HIDDEN_WORDS
};

enum calls { CALLS_DIRECT, CALLS_ALL, CALLS_COUNT };

struct reach {
    const struct image *image;
    const struct image *other;
    struct digraph graphs[CALLS_COUNT];
    const uint32_t *neediest[CALLS_COUNT][NEED_COUNT];
};

struct demand {
    uint64_t amount;             /* 0 if there is no such function */
    const struct part *function; /* it may be the kernel's own */
};

/* A call through a pointer is also taken to reach the functions that have its prototype in `other`,
 * which may be NULL. A wrong prototype would otherwise hide a callee from us, as from nvlink. */
struct reach reach_of(struct arena *arena, const struct image *image, const struct image *other);

/* The most that any function needs which the kernel reaches. */
struct demand reach_most(struct reach *reach, const struct kernel *kernel, enum calls calls,
                         enum need need);
