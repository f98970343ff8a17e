/* Works out what an AMDGPU function is certain to do: which registers it names, whom it calls, and
 * which hidden arguments it loads.
 *
 * A call names its callee only through a register, and hidden arguments are loaded through another.
 * So we follow the branches, and remember what each scalar register holds. Each instruction is
 * visited once, by whichever path gets there first. What we find is therefore true of one path, and
 * the work is linear. */
#pragma once

#include "daemon/cli/compare/image.h"

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_CONSTANT,  /* `number` is its value */
    VALUE_ARGUMENTS, /* an address, from which the hidden arguments are `number` bytes on */
    VALUE_FUNCTION,  /* the address of the part `number` */
    VALUE_SLOT,      /* the address of a slot that has the address of the part `number` */
    VALUE_POINTER,   /* it came from memory or from a vector register, so it may be any function */
    VALUE_LABEL      /* the address of the instruction that is `number` bytes into this function */
};

struct value {
    enum value_kind kind;
    uint32_t number;
};

struct trace {
    enum encoding encoding;
    struct bytes code;

    /* At the start, the pair of registers from this one has `arguments`. */
    uint32_t arguments_register;
    struct value arguments;

    /* Says what is at an address, which is given as a distance from the start of the code. */
    struct value (*value_at)(const void *context, uint64_t distance);
    const void *context;
};

struct trace_result {
    bool makes_calls;
    enum lds_index lds_index_is; /* as a kernel passes it to its callees */
    uint32_t lds_index;
};

struct trace_result amdgpu_trace(struct arena *arena, const struct trace *trace,
                                 struct behaviour *behaviour);
