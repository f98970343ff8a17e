#include "daemon/cli/compare/amdgpu_isa.h"

/* The numbers of source operands. */
enum { FIRST_CONSTANT = 128, LAST_POSITIVE = 192, LITERAL = 255, FIRST_VECTOR = 256 };
enum { DPP8 = 0xe9, DPP8_FETCHING = 0xea, SDWA = 0xf9, DPP = 0xfa };

/* The opcodes that differ between generations. */
static const struct opcodes {
    uint32_t move;      /* s_mov_b32, which s_mov_b64 follows */
    uint32_t get_pc;    /* s_getpc_b64, which s_setpc_b64 and s_swappc_b64 follow */
    uint32_t branch;    /* s_branch */
    uint32_t branch_if; /* the first of the six s_cbranch */
    uint32_t end;       /* s_endpgm */
    uint32_t set_mode;  /* s_setreg_imm32_b32, which has a literal */
    uint32_t read_lane;
} opcodes_of[] = {[ENCODING_GFX9] = {0, 0x1c, 0x02, 0x04, 0x01, 0x14, 0x289},
                  [ENCODING_GFX10] = {3, 0x1f, 0x02, 0x04, 0x01, 0x15, 0x360},
                  [ENCODING_GFX11] = {0, 0x47, 0x20, 0x21, 0x30, 0x13, 0x360},
                  [ENCODING_GFX12] = {0, 0x47, 0x20, 0x21, 0x30, 0x13, 0x360}};

struct decoder {
    enum encoding encoding;
    uint32_t words[2];
    struct instruction *instruction;
};

/* Returns 0 beyond the end of the code. */
static uint32_t word_at(struct bytes code, size_t at) {
    return at + WORD <= code.size ? (uint32_t)load_le(code.data + at, WORD) : 0;
}

static uint32_t bits(uint32_t word, unsigned high, unsigned low) {
    return word >> low & ((2U << (high - low)) - 1);
}

static void name_register(struct instruction *instruction, enum register_file file,
                          uint32_t number) {
    if (number >= instruction->registers[file])
        instruction->registers[file] = number + 1;
}

static void write_scalars(struct instruction *instruction, enum action action, uint32_t target,
                          uint32_t count) {
    instruction->action = action;
    instruction->target = target;
    instruction->count = count;
    if (target < SCALAR_REGISTER_COUNT)
        name_register(instruction, FILE_SCALAR, target);
}

/* We do not know the width of most results. A pair starts at an even register. */
static void write_unknown(struct instruction *instruction, uint32_t target) {
    write_scalars(instruction, ACTION_WRITE, target, target % 2 ? 1 : 2);
}

static void decode_sop1(const struct decoder *decoder) {
    const struct opcodes *opcodes = &opcodes_of[decoder->encoding];
    struct instruction *instruction = decoder->instruction;
    uint32_t word = decoder->words[0], opcode = bits(word, 15, 8), target = bits(word, 22, 16);
    uint32_t source = instruction->source = bits(word, 7, 0);
    instruction->size += source == LITERAL ? WORD : 0;
    if (opcode == opcodes->move &&
        (source == LITERAL || (source >= FIRST_CONSTANT && source <= LAST_POSITIVE))) {
        write_scalars(instruction, ACTION_SET, target, 1);
        instruction->number = source == LITERAL ? decoder->words[1] : source - FIRST_CONSTANT;
    } else if (opcode == opcodes->move || opcode == opcodes->move + 1) {
        write_scalars(instruction, ACTION_COPY, target, 1 + opcode - opcodes->move);
    } else if (opcode == opcodes->get_pc) {
        write_scalars(instruction, ACTION_GET_PC, target, 2);
    } else if (opcode == opcodes->get_pc + 1) {
        instruction->action = ACTION_JUMP;
    } else if (opcode == opcodes->get_pc + 2) {
        write_scalars(instruction, ACTION_CALL, target, 2);
    } else {
        write_unknown(instruction, target);
    }
}

static void decode_sopp(const struct decoder *decoder) {
    enum { CONDITIONS = 6 };
    const struct opcodes *opcodes = &opcodes_of[decoder->encoding];
    uint32_t opcode = bits(decoder->words[0], 22, 16);
    decoder->instruction->number = (int64_t)(int16_t)decoder->words[0] * WORD;
    decoder->instruction->action = opcode == opcodes->end                     ? ACTION_END
                                   : opcode == opcodes->branch                ? ACTION_BRANCH
                                   : opcode - opcodes->branch_if < CONDITIONS ? ACTION_BRANCH_OR_NOT
                                                                              : ACTION_NONE;
}

static void decode_scalar(const struct decoder *decoder) {
    enum { SOPK = 0x160, SOP1 = 0x17d, SOPC = 0x17e, SOPP = 0x17f, FMAAK = 0x145, FMAMK = 0x146 };
    struct instruction *instruction = decoder->instruction;
    uint32_t word = decoder->words[0], format = bits(word, 31, 23), target = bits(word, 22, 16);
    if (format == SOP1) {
        decode_sop1(decoder);
    } else if (format == SOPP) {
        decode_sopp(decoder);
    } else if (format == SOPK) { /* s_movk_i32 */
        write_scalars(instruction, ACTION_SET, target, 1);
        instruction->number = (int16_t)word;
    } else if (format == SOPK + opcodes_of[decoder->encoding].set_mode) {
        instruction->size += WORD;
    } else if (format > SOPK && format != SOPC) {
        write_unknown(instruction, target);
    } else {
        if (bits(word, 7, 0) == LITERAL || bits(word, 15, 8) == LITERAL || format == FMAAK ||
            format == FMAMK)
            instruction->size += WORD;
        if (format != SOPC)
            write_unknown(instruction, target);
    }
}

static void decode_scalar_memory(const struct decoder *decoder) {
    enum { WIDEST_LOAD = 4, WIDEST = 1 << WIDEST_LOAD };
    enum encoding encoding = decoder->encoding;
    uint32_t word = decoder->words[0], second = decoder->words[1];
    uint32_t opcode = encoding == ENCODING_GFX12 ? bits(word, 18, 13) : bits(word, 25, 18);
    uint32_t no_register = encoding == ENCODING_GFX10 ? 0x7d : 0x7c;
    bool is_indexed = encoding == ENCODING_GFX9 ? !bits(word, 17, 17) || bits(word, 14, 14)
                                                : bits(second, 31, 25) != no_register;
    if (opcode > WIDEST_LOAD)
        write_scalars(decoder->instruction, ACTION_WRITE, bits(word, 12, 6), WIDEST);
    else
        write_scalars(decoder->instruction, is_indexed ? ACTION_LOAD_INDEXED : ACTION_LOAD,
                      bits(word, 12, 6), 1U << opcode);
    decoder->instruction->source = 2 * bits(word, 5, 0);
    decoder->instruction->number = bits(second, 20, 0);
}

static bool has_extra_word(enum encoding encoding, uint32_t first_source) {
    return first_source == LITERAL || first_source == DPP || first_source == SDWA ||
           (encoding != ENCODING_GFX9 && (first_source == DPP8 || first_source == DPP8_FETCHING));
}

/* These multiply and add, and one operand is always a literal. */
static bool has_constant_operand(enum encoding encoding, uint32_t opcode) {
    if (encoding == ENCODING_GFX9)
        return opcode == 0x17 || opcode == 0x18 || opcode == 0x24 || opcode == 0x25;
    return opcode == 0x2c || opcode == 0x2d || opcode == 0x37 || opcode == 0x38 ||
           (encoding == ENCODING_GFX10 && (opcode == 0x20 || opcode == 0x21));
}

/* VOP1, VOP2 and VOPC. */
static void decode_short_vector(const struct decoder *decoder) {
    enum { VOPC = 0x3e, VOP1 = 0x3f, MOVE = 1, READ_FIRST_LANE = 2, MOVE_ACCUMULATOR = 0x52 };
    struct instruction *instruction = decoder->instruction;
    uint32_t word = decoder->words[0], opcode = bits(word, 30, 25), source = bits(word, 8, 0);
    uint32_t middle = bits(word, 16, 9), target = bits(word, 24, 17);
    if (has_extra_word(decoder->encoding, source) ||
        has_constant_operand(decoder->encoding, opcode))
        instruction->size += WORD;
    /* From gfx11, the top bit of a 16-bit operand's number chooses a half of the register. */
    bool is_move = opcode == VOP1 && middle == MOVE;
    uint32_t mask = decoder->encoding >= ENCODING_GFX11 && !is_move ? 0x7f : 0xff;
    if (opcode == VOP1 && middle == MOVE_ACCUMULATOR)
        return;
    if (source >= FIRST_VECTOR)
        name_register(instruction, FILE_VECTOR, source & mask);
    if (opcode != VOP1 && source != SDWA)
        name_register(instruction, FILE_VECTOR, middle & mask);
    if (opcode == VOP1 && middle == READ_FIRST_LANE)
        write_scalars(instruction, ACTION_READ_LANE, target, 1);
    else if (opcode != VOPC)
        name_register(instruction, FILE_VECTOR, target & mask);
}

/* VOP3 and VOP3P. The result may be scalar, so it is mostly the sources that count. */
static void decode_long_vector(const struct decoder *decoder) {
    enum { FIRST_MATRIX = 0x3ac, WRITE_ACCUMULATOR = 0x3d9, SOURCES = 3, SOURCE_BITS = 9 };
    struct instruction *instruction = decoder->instruction;
    uint32_t word = decoder->words[0], opcode = bits(word, 25, 16);
    bool is_gfx9 = decoder->encoding == ENCODING_GFX9;
    if (is_gfx9 && opcode == WRITE_ACCUMULATOR)
        name_register(instruction, FILE_ACCUMULATOR, bits(word, 7, 0));
    /* The operands of these may be of either file, and some have other fields in their place. */
    if (is_gfx9 && opcode >= FIRST_MATRIX)
        return;
    if (opcode == opcodes_of[decoder->encoding].read_lane)
        write_scalars(instruction, ACTION_WRITE, bits(word, 7, 0), 1);
    bool is_longer = has_extra_word(decoder->encoding, bits(decoder->words[1], 8, 0));
    for (unsigned i = 0; i < SOURCES; i++) {
        uint32_t source = bits(decoder->words[1] >> i * SOURCE_BITS, 8, 0);
        is_longer |= source == LITERAL;
        if (source >= FIRST_VECTOR)
            name_register(instruction, FILE_VECTOR, source - FIRST_VECTOR);
    }
    instruction->size += is_longer && !is_gfx9 ? WORD : 0;
}

/* VOPD is two instructions that issue together, and they share a literal. */
static bool dual_has_literal(const uint32_t *words) {
    enum { FMAAK = 1, FMAMK = 2 };
    uint32_t first = bits(words[0], 25, 22), second = bits(words[0], 21, 17);
    return bits(words[0], 8, 0) == LITERAL || bits(words[1], 8, 0) == LITERAL || first == FMAAK ||
           first == FMAMK || second == FMAAK || second == FMAMK;
}

/* Loads, stores and atomics on flat, global and scratch memory. A field that is not used is 0. */
static void decode_flat(const struct decoder *decoder) {
    enum { LOAD_1_WORD = 20, LOAD_4_WORDS = 23 };
    enum encoding encoding = decoder->encoding;
    uint32_t first = decoder->words[0], second = decoder->words[1];
    bool is_gfx12 = encoding == ENCODING_GFX12;
    uint32_t opcode = is_gfx12 ? bits(first, 21, 14) : bits(first, 24, 18);
    uint32_t last = is_gfx12 ? bits(second, 7, 0) : bits(second, 31, 24);
    if (encoding != ENCODING_GFX10 && opcode >= LOAD_1_WORD && opcode <= LOAD_4_WORDS)
        last += opcode - LOAD_1_WORD;
    enum register_file file =
        encoding == ENCODING_GFX9 && bits(second, 23, 23) ? FILE_ACCUMULATOR : FILE_VECTOR;
    name_register(decoder->instruction, file, last);
    name_register(decoder->instruction, file,
                  is_gfx12 ? bits(second, 30, 23) : bits(second, 15, 8));
}

/* Of the many operations on LDS, these are the plain ones, which every generation numbers alike. */
static void decode_lds(const struct decoder *decoder) {
    static const struct {
        uint32_t store, load, bytes;
    } widths[] = {{0x0d, 0x36, 4}, {0x4d, 0x76, 8}, {0xdf, 0xff, 16}};
    uint32_t word = decoder->words[0];
    uint32_t opcode = decoder->encoding == ENCODING_GFX9 ? bits(word, 24, 17) : bits(word, 25, 18);
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        if (opcode == widths[i].store || opcode == widths[i].load)
            decoder->instruction->lds_bytes = bits(word, 15, 0) + widths[i].bytes;
}

/* The formats whose first six bits start with 11. Most have two words. */
static void decode_long(const struct decoder *decoder) {
    enum encoding encoding = decoder->encoding;
    struct instruction *instruction = decoder->instruction;
    uint32_t word = decoder->words[0], format = bits(word, 31, 26), top_byte = bits(word, 31, 24);
    bool is_gfx9 = encoding == ENCODING_GFX9, is_gfx12 = encoding == ENCODING_GFX12;
    size_t words = 2;
    if (format == (is_gfx9 ? 0x30 : 0x3d))
        decode_scalar_memory(decoder);
    else if (is_gfx9 ? format == 0x34 : format == 0x35 || top_byte == 0xcc)
        decode_long_vector(decoder);
    else if (format == (is_gfx12 ? 0x3b : 0x37))
        decode_flat(decoder);
    else if (format == 0x36)
        decode_lds(decoder);
    else if (is_gfx9                      ? format == 0x35
             : encoding == ENCODING_GFX10 ? format == 0x32
                                          : top_byte == 0xce)
        words = 1; /* interpolation */
    else if (!is_gfx9 && format == 0x32)
        words += dual_has_literal(decoder->words);
    else if (!is_gfx9 && format == 0x3c) /* an image, whose addresses may take more words */
        words += encoding == ENCODING_GFX10 ? bits(word, 2, 1) : bits(word, 0, 0);
    if (is_gfx12 && (format == 0x31 || format == 0x34 || format == 0x39 || format == 0x3b))
        words = 3; /* buffers, images, samplers and flat memory */
    instruction->size += (words - 1) * WORD;
}

struct instruction amdgpu_decode(enum encoding encoding, struct bytes code, size_t at) {
    struct instruction instruction = {WORD};
    if (encoding == ENCODING_WORDS)
        return instruction;
    struct decoder decoder = {
        encoding, {word_at(code, at), word_at(code, at + WORD)}, &instruction};
    uint32_t top = bits(decoder.words[0], 31, 30);
    (top == 3 ? decode_long : top == 2 ? decode_scalar : decode_short_vector)(&decoder);
    return instruction;
}

static bool is_getpc(uint32_t word) {
    uint32_t without_register = word & ~(0x7fU << 16);
    return without_register == 0xbe801c00 || without_register == 0xbe801f00 ||
           without_register == 0xbe804700;
}

/* Returns the place of the literal of `instruction`, if that comes at or soon after `at`; else 0.
 * gfx12 puts waits and a sign extension between the steps. */
static size_t literal_of(struct bytes code, size_t at, uint32_t instruction, size_t size) {
    enum { MOST_BETWEEN = 4 };
    for (size_t i = 0; i <= MOST_BETWEEN && at + WORD + size <= code.size; i++, at += WORD)
        if (word_at(code, at) == instruction)
            return at + WORD;
    return 0;
}

bool amdgpu_find_distance(struct bytes code, size_t at, struct distance *ret_distance) {
    /* Each without its register, which is both the destination and the first source. */
    static const uint32_t add = 0x8000ff00, add_carry = 0x8200ff00, add_64 = 0xa980fe00;
    uint32_t word = word_at(code, at);
    if (!is_getpc(word))
        return false;
    uint32_t number = bits(word, 22, 16), low = number * 0x10001, high = (number + 1) * 0x10001;
    size_t low_at = literal_of(code, at + WORD, add | low, WORD), high_at = 0;
    if (low_at)
        high_at = literal_of(code, low_at + WORD, add_carry | high, WORD);
    else if ((low_at = literal_of(code, at + WORD, add_64 | low, 2 * (size_t)WORD)))
        high_at = low_at + WORD;
    *ret_distance = (struct distance){low_at, high_at,
                                      at + WORD + word_at(code, low_at) +
                                          ((uint64_t)word_at(code, high_at) << 32)};
    return high_at;
}
