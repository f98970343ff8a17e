/* A device image as `compare` sees it: its functions and variables, what refers to what, what each
 * kernel is given at its launch, and what a loader can look up. */
#pragma once

#include "lib/images/usage.h"
#include "lib/names/placeholders.h"

#define NO_PART UINT32_MAX

/* An address that a function forms, or that a variable starts out with. */
struct pointer {
    uint32_t part;      /* what it points into, or NO_PART if no symbol says */
    uint64_t address;   /* if there is a part */
    const char *import; /* the undefined symbol that it points to, or NULL */
    uint64_t at;        /* in a variable, the offset of the pointer */
};

struct part_numbers VEC_OF(uint32_t);

enum register_file { FILE_VECTOR, FILE_ACCUMULATOR, FILE_SCALAR, FILE_COUNT };

/* What a function is certain to do. Whatever we cannot follow is left out, so it may do more. */
struct behaviour {
    uint64_t registers[FILE_COUNT];
    uint64_t frame_bytes;  /* on NVIDIA */
    uint64_t shared_bytes; /* on AMDGPU, up to the highest offset at which it loads or stores */
    struct part_numbers callees;

    /* A call through a pointer may reach each function whose address is taken and which has the
     * call's prototype. AMDGPU records no prototypes, so there all are "". */
    struct words pointer_calls;
    const char *prototype; /* NULL unless its address is taken */

    uint64_t hidden_loads; /* bit N is set if it loads the hidden argument at offset 4 * N */
    struct bytes dynamic_lds_table; /* if it looks up where dynamic LDS starts */
};

/* A function or a variable. */
struct part {
    const char *name; /* "" for a table that has no symbol */
    const char *stem; /* its name less what a link adds to it, or "" if a link made it all up */
    bool is_function;
    bool is_public;
    bool is_constructor;
    bool is_partial; /* it cannot be read, or it refers to code that no symbol describes */
    uint64_t address;
    uint64_t size;

    /* A function's instructions, less the addresses that the linker filled in. A variable's value,
     * which is empty if it is all zeros and takes no room in the file. */
    struct bytes contents;

    /* A function's contents, and then a description of what each address points to. It is the same
     * wherever the linker placed things. */
    struct buffer form;

    VEC(struct pointer) references; /* in the order of their places */
    struct behaviour behaviour;
};

struct hidden_argument {
    const char *kind;
    uint64_t offset; /* from the first of them */
};

/* On AMDGPU, a function finds LDS in a table, at the index that its kernel passes it. */
enum lds_index { LDS_INDEX_UNKNOWN, LDS_INDEX_KNOWN, LDS_INDEX_NOT_PASSED };

/* What the hardware and the runtime do for a kernel. */
struct launch {
    uint64_t registers[FILE_COUNT]; /* the grant, which is rounded up */
    uint64_t all_vector_registers;  /* on AMDGPU, with the accumulators that share their file */
    uint64_t declared_threads;      /* in a work-group; 0 if it declares no bound */
    uint64_t fitting_threads;       /* the most that its registers allow; 0 if we do not know */
    uint64_t shared_bytes;
    uint64_t shared_limit; /* of its GPU; 0 if we do not know */
    uint64_t stack_bytes;
    bool has_dynamic_stack; /* the compiler could not tell the size, so the runtime chooses one */
    bool has_fixed_stack;   /* AMDGPU's code object 4 says neither */

    VEC(struct hidden_argument) hidden_arguments;
    enum lds_index lds_index_is;
    uint32_t lds_index;
};

struct kernel {
    struct kernel_usage usage; /* with its name */
    uint32_t function;         /* NO_PART if its code cannot be compared */
    struct launch launch;
};

struct loader_symbol {
    const char *name;
    bool is_defined;
    uint64_t size; /* a variable's; otherwise 0 */
};

/* How to tell where an instruction ends. */
enum encoding {
    ENCODING_WORDS, /* an AMD GPU that we do not know, whose every 4 bytes count as one */
    ENCODING_GFX9,  /* and gfx8 */
    ENCODING_GFX10,
    ENCODING_GFX11,
    ENCODING_GFX12,
    ENCODING_NVIDIA
};

struct image {
    VEC(struct kernel) kernels;
    VEC(struct part) parts;            /* on AMDGPU, by address */
    struct map parts_by_stem;          /* of several, the first public one, or else the first */
    VEC(struct loader_symbol) symbols; /* other than the kernels' own */
    enum encoding encoding;
    bool is_for_cpu; /* then it has no parts, and its kernels no amounts */
};

/* Returns NULL, or why the image cannot be read. Names point into the arena. */
const char *image_read(struct arena *arena, struct bytes bytes, struct image *ret_image);

/* Returns the part of `image` that has the name and kind of another image's `part`, or NO_PART. */
uint32_t image_find_namesake(const struct image *image, const struct part *part);

static inline bool kernel_is_openmp(const struct kernel *kernel) {
    return text_starts_with(kernel->usage.name, OPENMP_PREFIX);
}

/* The largest work-group with which it can start, or 0 if we do not know. */
uint64_t launch_most_threads(const struct launch *launch);
