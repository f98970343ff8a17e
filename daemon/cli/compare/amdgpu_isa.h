/* Just enough of AMD's instruction sets to find where instructions end, which registers they name,
 * and how addresses travel through scalar registers. The layouts are those of the chapter
 * "Microcode Formats" in AMD's manual for each generation. */
#pragma once

#include "daemon/cli/compare/image.h"

enum { WORD = 4, SCALAR_REGISTER_COUNT = 102 };

enum action {
    ACTION_NONE,
    ACTION_WRITE,        /* gives `count` scalar registers from `target` a value we do not follow */
    ACTION_SET,          /* sets `target` to `number` */
    ACTION_COPY,         /* copies `count` registers from `source` to `target` */
    ACTION_LOAD,         /* loads `count` registers from `number` bytes after `source` */
    ACTION_LOAD_INDEXED, /* likewise, but another register adds to the address */
    ACTION_READ_LANE,    /* moves the first active lane of a vector register to `target` */
    ACTION_GET_PC,       /* sets `target` to the address of the next instruction */
    ACTION_CALL,         /* of the address in `source` */
    ACTION_JUMP,         /* to the address in `source`: a return, a tail call or a long branch */
    ACTION_BRANCH,       /* to `number` bytes after the next instruction */
    ACTION_BRANCH_OR_NOT, /* likewise, on a condition */
    ACTION_END
};

struct instruction {
    size_t size; /* it may run past the end of the code */
    enum action action;
    uint32_t target;
    uint32_t source;
    uint32_t count;
    int64_t number;

    /* One more than the highest of each file that it names, among the operands that we decode. */
    uint32_t registers[FILE_COUNT];

    /* For a load or store of LDS, its constant offset and its width. */
    uint32_t lds_bytes;
};

struct instruction amdgpu_decode(enum encoding encoding, struct bytes code, size_t at);

/* A function finds a callee or a variable by adding a distance to its own address:
 *
 *     s_getpc_b64 s[4:5]
 *     s_add_u32   s4, s4, LOW      or, from gfx1250:  s_add_nc_u64 s[4:5], s[4:5], DISTANCE
 *     s_addc_u32  s5, s5, HIGH
 */
struct distance {
    size_t low_at;
    size_t high_at;
    uint64_t bytes; /* from the start of the code to what it finds */
};

/* Returns false unless such a sequence starts at `at`. This works on any generation. */
bool amdgpu_find_distance(struct bytes code, size_t at, struct distance *ret_distance);
