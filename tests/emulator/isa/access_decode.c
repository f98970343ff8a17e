/* There are hundreds of mnemonics for memory, but they are made of a few dozen words, as in
 * global_load_dwordx2 and ds_add_rtn_u32. So we read them word by word. */

#include "isa/access.h"

enum meaning {
    SIGNED = 1 << 0,
    FLOAT = 1 << 1,
    HALF = 1 << 2,
    HIGH = 1 << 3,
    TWO_PLACES = 1 << 4,
    STRIDE_64 = 1 << 5,
    RETURNS = 1 << 6,
    EXPECTED_FIRST = 1 << 7,
};

struct word {
    const char *text;
    enum action action;
    unsigned bytes, meanings;
};

/* clang-format off */
static const struct word words[] = {
    {"load", LOAD}, {"read", LOAD}, {"store", STORE}, {"write", STORE},
    {"read2", LOAD, 0, TWO_PLACES}, {"read2st64", LOAD, 0, TWO_PLACES | STRIDE_64},
    {"write2", STORE, 0, TWO_PLACES}, {"write2st64", STORE, 0, TWO_PLACES | STRIDE_64},
    {"2addr", .meanings = TWO_PLACES}, {"stride64", .meanings = STRIDE_64},
    {"d16", .meanings = HALF}, {"hi", .meanings = HIGH},

    {"atomic", .bytes = 4}, {"rtn", .meanings = RETURNS},
    {"swap", ATOMIC_SWAP}, {"wrxchg", ATOMIC_SWAP}, {"storexchg", ATOMIC_SWAP},
    {"cmpswap", ATOMIC_COMPARE_SWAP}, {"cmpstore", ATOMIC_COMPARE_SWAP},
    {"cmpst", ATOMIC_COMPARE_SWAP, 0, EXPECTED_FIRST},
    {"add", ATOMIC_ADD}, {"sub", ATOMIC_SUBTRACT},
    {"inc", ATOMIC_INCREMENT}, {"dec", ATOMIC_DECREMENT},
    {"min", ATOMIC_MIN}, {"umin", ATOMIC_MIN}, {"smin", ATOMIC_MIN, 0, SIGNED},
    {"max", ATOMIC_MAX}, {"umax", ATOMIC_MAX}, {"smax", ATOMIC_MAX, 0, SIGNED},
    {"and", ATOMIC_AND}, {"or", ATOMIC_OR}, {"xor", ATOMIC_XOR},

    {"byte", 0, 1}, {"ubyte", 0, 1}, {"sbyte", 0, 1, SIGNED},
    {"short", 0, 2}, {"ushort", 0, 2}, {"sshort", 0, 2, SIGNED},
    {"dword", 0, 4}, {"x2", 0, 8}, {"dwordx2", 0, 8}, {"dwordx3", 0, 12}, {"dwordx4", 0, 16},
    {"dwordx8", 0, 32}, {"dwordx16", 0, 64},
    {"b8", 0, 1}, {"u8", 0, 1}, {"i8", 0, 1, SIGNED},
    {"b16", 0, 2}, {"u16", 0, 2}, {"i16", 0, 2, SIGNED},
    {"b32", 0, 4}, {"u32", 0, 4}, {"i32", 0, 4, SIGNED}, {"f32", 0, 4, FLOAT},
    {"b64", 0, 8}, {"u64", 0, 8}, {"i64", 0, 8, SIGNED}, {"f64", 0, 8, FLOAT},
    {"b96", 0, 12}, {"b128", 0, 16}, {"b256", 0, 32}, {"b512", 0, 64},
};
/* clang-format on */

static const char *const spaces[] = {
    [SPACE_SCALAR] = "s_",        [SPACE_FLAT] = "flat_",     [SPACE_GLOBAL] = "global_",
    [SPACE_SCRATCH] = "scratch_", [SPACE_BUFFER] = "buffer_", [SPACE_LDS] = "ds_"};

/* Gives what the words say together. Its action is unknown if any of them is. */
static struct word read_words(char *text) {
    struct word all = {0};
    for (char *next; (next = strsep(&text, "_"));) {
        const struct word *word = words;
        while (word < words + COUNT_OF(words) && !equal(word->text, next))
            word++;
        if (word == words + COUNT_OF(words))
            return (struct word){0};
        all.action = word->action ?: all.action;
        all.bytes = word->bytes ?: all.bytes;
        all.meanings |= word->meanings;
    }
    return all;
}

static bool is_known(enum space space, struct word said) {
    if (space == SPACE_SCALAR)
        return said.action == LOAD;
    if (space == SPACE_BUFFER)
        return said.action == LOAD || said.action == STORE;
    if (said.action > STORE && said.meanings & TWO_PLACES)
        return false;
    return said.action && !(said.action == ATOMIC_COMPARE_SWAP && said.meanings & FLOAT);
}

/* Takes the modifiers that steer the caches. On an atomic, the first asks for the old value. */
static bool take_cache_policy(struct syntax *syntax) {
    static const char *const others[] = {"slc", "dlc", "scc", "sc1", "nt"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        syntax_take_modifier(syntax, others[i]);
    return syntax_take_modifier(syntax, "glc") || syntax_take_modifier(syntax, "sc0");
}

static void take_lds_operands(struct syntax *syntax, unsigned meanings, struct access *access) {
    access->vector_address = syntax_take_operand(syntax);
    unsigned count = access->action == ATOMIC_COMPARE_SWAP ? 2 : access->places;
    for (unsigned i = 0; i < count && access->action != LOAD; i++)
        access->data[meanings & EXPECTED_FIRST ? 1 - i : i] = syntax_take_operand(syntax);
    if (meanings & TWO_PLACES) {
        int64_t stride = access->bytes * (meanings & STRIDE_64 ? 64 : 1);
        access->offsets[0] = stride * syntax_take_number(syntax, "offset0");
        access->offsets[1] = stride * syntax_take_number(syntax, "offset1");
    }
}

static void take_operands(struct syntax *syntax, unsigned meanings, struct access *access) {
    access->offsets[0] = syntax_take_number(syntax, "offset");
    switch (access->space) {
    case SPACE_SCALAR:
        access->scalar_address = syntax_take_operand(syntax);
        access->scalar_offset = syntax_take_operand(syntax);
        break;
    case SPACE_BUFFER:
        if (access->action == STORE)
            access->data[0] = syntax_take_operand(syntax);
        access->vector_address = syntax_take_operand(syntax);
        access->buffer = syntax_take_operand(syntax);
        access->scalar_offset = syntax_take_operand(syntax);
        syntax_take_modifier(syntax, "offen");
        break;
    case SPACE_LDS:
        take_lds_operands(syntax, meanings, access);
        break;
    default:
        access->vector_address = syntax_take_operand(syntax);
        if (access->action != LOAD)
            access->data[0] = access->data[1] = syntax_take_operand(syntax);
        access->data[1].place += access->bytes / 4;
        if (access->space != SPACE_FLAT)
            access->scalar_address = syntax_take_operand(syntax);
    }
}

bool access_decode(struct syntax *syntax, struct instruction *instruction) {
    enum space space = 0;
    while (space < COUNT_OF(spaces) && !after(syntax->mnemonic, spaces[space]))
        space++;
    if (space == COUNT_OF(spaces))
        return false;
    struct word said = read_words(syntax->mnemonic + strlen(spaces[space]));
    if (!is_known(space, said))
        return false;

    struct access *access = allocate(1, sizeof *access);
    *access = (struct access){.space = space,
                              .action = said.action,
                              .bytes = said.bytes,
                              .is_signed = said.meanings & SIGNED,
                              .is_float = said.meanings & FLOAT,
                              .is_half = said.meanings & HALF,
                              .is_high_half = said.meanings & HIGH,
                              .places = said.meanings & TWO_PLACES ? 2 : 1};
    bool returns = take_cache_policy(syntax) || said.meanings & RETURNS;
    if (said.action == LOAD || (said.action != STORE && returns))
        instruction->result = syntax_take_operand(syntax);
    take_operands(syntax, said.meanings, access);
    instruction->access = access;
    instruction->execute = space == SPACE_SCALAR ? access_execute_scalar : access_execute;
    return true;
}
