/* A way in which our image can be shown to be wrong, although it lacks nothing. */
#pragma once

#include "lib/base/arena.h"

enum fault_kind {
    FAULT_REGISTERS,
    FAULT_STACK,
    FAULT_SHARED_MEMORY,
    FAULT_LAUNCH,
    FAULT_DYNAMIC_SHARED_MEMORY,
    FAULT_HIDDEN_ARGUMENT,
    FAULT_OPENMP_MODE,
    FAULT_INITIAL_VALUE,
    FAULT_KIND_COUNT
};

/* The three names make a sentence, once the symbols are demangled:
 * "k" "has 24 registers, but at least 166 are used by" "Shape::hit(Ray) const". */
struct fault {
    enum fault_kind kind;
    const char *symbol; /* the kernel or the variable */
    const char *text;
    const char *other; /* the function or the variable that ends the sentence, or NULL */
};

struct faults VEC_OF(struct fault);
