#include "isa/syntax.h"

#include <ctype.h>
#include <stdlib.h>

#define SPECIAL(place, count) {OPERAND_SGPR, place, count}
#define CONSTANT(number) {OPERAND_CONSTANT, .value = (number)}

static const struct {
    const char *name;
    struct operand operand;
} named_operands[] = {
    {"off", {OPERAND_ABSENT}},
    {"null", CONSTANT(0)},
    {"vcc", SPECIAL(VCC, 2)},
    {"vcc_lo", SPECIAL(VCC, 1)},
    {"vcc_hi", SPECIAL(VCC + 1, 1)},
    {"exec", SPECIAL(EXEC, 2)},
    {"exec_lo", SPECIAL(EXEC, 1)},
    {"exec_hi", SPECIAL(EXEC + 1, 1)},
    {"flat_scratch", SPECIAL(FLAT_SCRATCH, 2)},
    {"flat_scratch_lo", SPECIAL(FLAT_SCRATCH, 1)},
    {"flat_scratch_hi", SPECIAL(FLAT_SCRATCH + 1, 1)},
    {"m0", SPECIAL(M0, 1)},
    {"src_scc", SPECIAL(SCC, 1)},
    {"src_shared_base", CONSTANT((uint64_t)SHARED_APERTURE << 32)},
    {"src_private_base", CONSTANT((uint64_t)PRIVATE_APERTURE << 32)},
};

static bool remove_suffix(char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    if (length < suffix_length || !equal(text + length - suffix_length, suffix))
        return false;
    text[length - suffix_length] = '\0';
    return true;
}

static bool unwrap(char **text, const char *opening, const char *closing) {
    if (!after(*text, opening) || !remove_suffix(*text, closing))
        return false;
    *text += strlen(opening);
    return true;
}

/* Such as s4, v[2:3], a0 or v1.h. */
static bool parse_registers(const char *text, struct operand *operand) {
    if (!strchr("sva", text[0]) || !(text[1] == '[' || isdigit(text[1])))
        return false;
    char *end;
    unsigned first = (unsigned)strtoul(text + 1 + (text[1] == '['), &end, 10);
    unsigned last = *end == ':' ? (unsigned)strtoul(end + 1, &end, 10) : first;
    operand->kind = text[0] == 's' ? OPERAND_SGPR : OPERAND_VGPR;
    operand->place = first + (text[0] == 'a' ? FIRST_AGPR : 0);
    operand->count = last - first + 1;
    if (equal(end, ".l") || equal(end, ".h")) {
        operand->first_bit = end[1] == 'h' ? 16 : 0;
        operand->bits = 16;
        return true;
    }
    return equal(end, "") || equal(end, "]");
}

static bool parse_constant(const char *text, struct operand *operand) {
    if (!isdigit(text[text[0] == '-']))
        return false;
    char *end;
    operand->kind = OPERAND_CONSTANT;
    if (strchr(text, '.')) {
        operand->notation = INLINE_REAL;
        operand->value = REINTERPRET(uint64_t, double, strtod(text, &end));
    } else {
        operand->notation = after(text, "0x") ? LITERAL : INLINE_INTEGER;
        operand->value = strtoull(text, &end, 0);
    }
    return !*end;
}

static bool parse_operand(char *text, struct operand *operand) {
    *operand = (struct operand){0};
    bool is_negated = unwrap(&text, "neg(", ")") || (!isdigit(text[1]) && unwrap(&text, "-", ""));
    bool is_absolute = unwrap(&text, "|", "|");
    bool is_sign_extended = unwrap(&text, "sext(", ")");
    unwrap(&text, "lit(", ")"); /* A literal that could have been an inline constant. */

    bool is_known = parse_registers(text, operand) || parse_constant(text, operand);
    for (size_t i = 0; !is_known && i < COUNT_OF(named_operands); i++)
        if ((is_known = equal(text, named_operands[i].name)))
            *operand = named_operands[i].operand;
    operand->is_negated = is_negated;
    operand->is_absolute = is_absolute;
    operand->is_sign_extended = is_sign_extended;
    return is_known;
}

/* Words end at a space that is outside parentheses. Returns NULL after the last. */
static char *take_word(char **rest) {
    char *word = *rest + strspn(*rest, " \t"), *end = word;
    for (int depth = 0; *end && (depth || *end != ' '); end++)
        depth += (*end == '(') - (*end == ')');
    *rest = end + (*end != '\0');
    *end = '\0';
    remove_suffix(word, ",");
    return *word ? word : NULL;
}

struct syntax syntax_parse(const struct gpu *gpu, unsigned lanes, char *text) {
    struct syntax syntax = {gpu, lanes, take_word(&text)};
    static const char *const encodings[] = {"_e32", "_e64", "_sdwa"};
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        remove_suffix(syntax.mnemonic, encodings[i]);

    for (char *word; (word = take_word(&text));) {
        if (syntax.operand_count == MAX_PARTS || syntax.modifier_count == MAX_PARTS)
            cannot_emulate("unknown instruction");
        if (parse_operand(word, &syntax.operands[syntax.operand_count]))
            syntax.operand_count++;
        else
            syntax.modifiers[syntax.modifier_count++] = word;
    }
    return syntax;
}

struct operand syntax_take_operand(struct syntax *syntax) {
    if (syntax->operands_taken == syntax->operand_count)
        cannot_emulate("unknown instruction: one of its operands is unknown");
    return syntax->operands[syntax->operands_taken++];
}

const char *syntax_take_modifier(struct syntax *syntax, const char *name) {
    for (unsigned i = 0; i < syntax->modifier_count; i++) {
        const char *rest = syntax->modifiers[i] ? after(syntax->modifiers[i], name) : NULL;
        if (rest && (*rest == '\0' || *rest == ':')) {
            syntax->modifiers[i] = NULL;
            return rest + (*rest == ':');
        }
    }
    return NULL;
}

int64_t syntax_take_number(struct syntax *syntax, const char *name) {
    return strtoll(syntax_take_modifier(syntax, name) ?: "0", NULL, 0);
}

unsigned syntax_take_bits(struct syntax *syntax, const char *name, unsigned usual) {
    const char *list = syntax_take_modifier(syntax, name);
    if (!list)
        return usual;
    unsigned bits = 0;
    for (size_t i = 0; i < strlen(list) / 2; i++)
        bits |= (unsigned)(list[2 * i + 1] == '1') << i;
    return bits;
}

void syntax_take_everything(struct syntax *syntax) {
    syntax->operands_taken = syntax->operand_count;
    syntax->modifier_count = 0;
}

void syntax_check_all_taken(const struct syntax *syntax) {
    for (unsigned i = 0; i < syntax->modifier_count; i++)
        if (syntax->modifiers[i])
            cannot_emulate("unknown instruction: its %s is not emulated", syntax->modifiers[i]);
    if (syntax->operands_taken != syntax->operand_count)
        cannot_emulate("unknown instruction: it has too many operands");
}
