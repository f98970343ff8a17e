/* Reads the modifiers of vector instructions. SDWA, op_sel and packing are three ways to name a
 * part of a register, and all come down to an operand's `first_bit` and `bits`. */

#include "isa/vector.h"

static void choose_part(struct operand *operand, unsigned index, unsigned bits) {
    operand->first_bit = index * bits;
    operand->bits = bits;
}

/* Returns whether the modifier is there. */
static bool take_sdwa_part(struct syntax *syntax, const char *name, struct operand *operand) {
    const char *part = syntax_take_modifier(syntax, name), *index;
    if (part && (index = after(part, "BYTE_")))
        choose_part(operand, (unsigned)(*index - '0'), 8);
    else if (part && (index = after(part, "WORD_")))
        choose_part(operand, (unsigned)(*index - '0'), 16);
    return part;
}

static void take_sdwa(struct syntax *syntax, struct instruction *instruction) {
    take_sdwa_part(syntax, "src0_sel", &instruction->sources[0]);
    take_sdwa_part(syntax, "src1_sel", &instruction->sources[1]);
    if (take_sdwa_part(syntax, "dst_sel", &instruction->result)) {
        syntax_take_modifier(syntax, "dst_unused:UNUSED_PAD");
        instruction->result.keeps_other_bits =
            syntax_take_modifier(syntax, "dst_unused:UNUSED_PRESERVE");
    }
}

/* op_sel has a bit for each source, and then one for the result. */
static void take_halves(struct syntax *syntax, struct instruction *instruction) {
    const struct operation *operation = instruction->operation;
    unsigned high_halves = syntax_take_bits(syntax, "op_sel", 0);
    for (unsigned i = 0; i < 3 && operation->sources[i]; i++, high_halves >>= 1)
        if (high_halves & 1)
            choose_part(&instruction->sources[i], 1, 16);

    struct operand *result = &instruction->result;
    if (type_bits(operation->result) != 16)
        return;
    if (!result->bits)
        choose_part(result, high_halves & 1, 16);
    result->keeps_other_bits = syntax->gpu->is_gfx11 || operation->traits & KEEPS_HIGH_HALF;
}

/* An integer operation that saturates has a row of its own. */
static void bind(const struct operation *operation, bool clamps, struct syntax *syntax,
                 struct instruction *instruction) {
    instruction->clamps = clamps && operation->result & TYPE_FLOAT;
    if (clamps && !instruction->clamps)
        operation = operation_find("", operation->name, "_clamp");
    if (!operation)
        cannot_emulate("unknown instruction: its clamp is not emulated");
    operation_bind(operation, syntax, instruction);
}

void vector_decode(const struct operation *operation, struct syntax *syntax,
                   struct instruction *instruction) {
    bind(operation, syntax_take_modifier(syntax, "clamp"), syntax, instruction);
    take_halves(syntax, instruction);
    take_sdwa(syntax, instruction);
}

static void choose_element(struct operand *operand, enum type type, unsigned index) {
    if (type_bits(type) == 16) {
        choose_part(operand, index, 16);
        operand->keeps_other_bits = true;
    } else if (operand->kind == OPERAND_CONSTANT) {
        operand->value >>= 32 * index;
    } else {
        operand->place += index;
        operand->count = 1;
    }
}

/* Each of `high_elements` and `negated` has a bit for each source. */
static void narrow_to_element(struct instruction *half, unsigned index, unsigned high_elements,
                              unsigned negated) {
    const struct operation *operation = half->operation;
    choose_element(&half->result, operation->result, index);
    for (unsigned i = 0; i < 3 && operation->sources[i]; i++) {
        choose_element(&half->sources[i], operation->sources[i], high_elements >> i & 1);
        half->sources[i].is_negated = negated >> i & 1;
    }
}

/* v_pk_add_f32 is v_add_f32 twice, and so on. */
bool vector_decode_packed(struct syntax *syntax, struct instruction *instruction) {
    const char *stem = after(syntax->mnemonic, "v_pk_");
    const struct operation *operation = stem ? operation_find("v_", stem, "") : NULL;
    if (!operation || !operation->compute || operation->traits & READS_RESULT)
        return false;
    bind(operation, syntax_take_modifier(syntax, "clamp"), syntax, instruction);
    struct instruction *upper = allocate(1, sizeof *upper);
    *upper = *instruction;
    instruction->partner = upper;

    unsigned for_lower = syntax_take_bits(syntax, "op_sel", 0);
    unsigned for_upper = syntax_take_bits(syntax, "op_sel_hi", 7);
    /* The exception is the move, which takes an element from each of two sources. */
    if (equal(stem, "mov_b32")) {
        upper->sources[0] = operation_take_source(syntax, TYPE_u32);
        for_upper = for_lower >> 1;
    }
    narrow_to_element(instruction, 0, for_lower, syntax_take_bits(syntax, "neg_lo", 0));
    narrow_to_element(upper, 1, for_upper, syntax_take_bits(syntax, "neg_hi", 0));
    return true;
}
