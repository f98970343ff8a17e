/* Loads, stores and atomics, in every address space. */
#pragma once

#include "isa/operation.h"

/* The first word of the mnemonic. A buffer is only ever gfx90a's stack. */
enum space { SPACE_SCALAR, SPACE_FLAT, SPACE_GLOBAL, SPACE_SCRATCH, SPACE_BUFFER, SPACE_LDS };

enum action {
    ACTION_UNKNOWN,
    LOAD,
    STORE,
    ATOMIC_SWAP,
    ATOMIC_COMPARE_SWAP,
    ATOMIC_ADD,
    ATOMIC_SUBTRACT,
    ATOMIC_MIN,
    ATOMIC_MAX,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_INCREMENT,
    ATOMIC_DECREMENT,
};

struct access {
    enum space space;
    enum action action;
    unsigned bytes;
    bool is_signed, is_float;
    bool is_half, is_high_half; /* Its data is 16 bits of a register. */

    /* An address is the sum of these, of which any may be absent. */
    struct operand vector_address, scalar_address, scalar_offset;
    struct operand buffer; /* The four SGPRs that describe it. */

    /* Some instructions reach two places in LDS, each with its own offset and data. A
     * compare-and-swap has the new value, and then the one that it expects. */
    unsigned places;
    int64_t offsets[2];
    struct operand data[2];
};

/* Returns false if it is not such an instruction, or is one that we do not know. */
bool access_decode(struct syntax *syntax, struct instruction *instruction);

executor access_execute, access_execute_scalar;
