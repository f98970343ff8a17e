/* A decoded instruction. The operations follow AMD's ISA guides for CDNA 2, CDNA 3 and RDNA 3. */
#pragma once

#include "base/stop.h"
#include "device/wave.h"

enum operand_kind { OPERAND_ABSENT, OPERAND_CONSTANT, OPERAND_SGPR, OPERAND_VGPR };

/* A constant's bits depend on how it is encoded, and on the type that the operation reads. */
enum notation { INLINE_INTEGER, INLINE_REAL, LITERAL };

struct operand {
    enum operand_kind kind;
    unsigned place, count; /* Of a run of registers, in the wave's `sgprs` or `vgprs`. */
    uint64_t value;        /* Of a constant. */
    enum notation notation;

    /* If `bits` is not 0, the operand is only that part of its register. */
    unsigned first_bit, bits;
    bool is_sign_extended;
    bool keeps_other_bits; /* Otherwise a write to a part clears the rest. */
    bool is_absolute, is_negated;
};

struct instruction;
typedef void executor(struct wave *wave, const struct instruction *instruction);

struct instruction {
    executor *execute;
    unsigned size;
    uint64_t checked_for; /* The last dispatch whose kernel was seen to grant its registers. */

    const struct operation *operation;
    struct operand result, mask_result, sources[3];
    unsigned condition; /* Of a comparison: the set of enum relation for which it holds. */
    bool writes_exec, clamps;
    /* The other half of a dual or packed instruction. Both read before either writes. */
    struct instruction *partner;
    const struct access *access; /* Of a load, a store or an atomic. */

    /* One more than the highest register of each kind that it names. */
    unsigned vgprs, agprs, sgprs;
    bool uses_vcc, uses_flat_scratch;
    struct location location;
};

/* Stops the emulator if it does not know the instruction. The result lasts as long as the image. */
struct instruction *instruction_decode(const struct image *image, unsigned lanes, uint64_t address);

static inline uint64_t read_scalar(const struct wave *wave, const struct operand *operand) {
    if (operand->kind != OPERAND_SGPR)
        return operand->value;
    return operand->count == 1 ? wave->sgprs[operand->place] : sgpr_pair(wave, operand->place);
}

/* A result that is a constant is `null`, which discards it. */
static inline void write_scalar(struct wave *wave, const struct operand *operand, uint64_t value) {
    if (operand->kind != OPERAND_SGPR)
        return;
    if (operand->count == 1)
        wave->sgprs[operand->place] = (uint32_t)value;
    else
        set_sgpr_pair(wave, operand->place, value);
}

static inline uint32_t read_lane(const struct wave *wave, const struct operand *operand,
                                 uint64_t lane) {
    return operand->kind == OPERAND_VGPR ? wave->vgprs[operand->place][lane]
                                         : (uint32_t)read_scalar(wave, operand);
}
