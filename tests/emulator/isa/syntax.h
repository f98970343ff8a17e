/* Splits the text of an instruction, as LLVM's disassembler prints it, into its parts. The
 * decoders take the parts that they understand, and any that is left over is an error. */
#pragma once

#include "isa/instruction.h"

enum { MAX_PARTS = 8 };

struct syntax {
    const struct gpu *gpu;
    unsigned lanes;
    char *mnemonic; /* Without the suffix that names its encoding. */
    struct operand operands[MAX_PARTS];
    unsigned operand_count, operands_taken;
    const char *modifiers[MAX_PARTS]; /* NULL once taken. */
    unsigned modifier_count;
};

/* The result points into `text`, which is cut up. */
struct syntax syntax_parse(const struct gpu *gpu, unsigned lanes, char *text);

struct operand syntax_take_operand(struct syntax *syntax);

/* Gives what follows "name:", or "" for a bare name, or NULL if there is no such modifier. */
const char *syntax_take_modifier(struct syntax *syntax, const char *name);

/* For a modifier such as offset:16. One that is absent is 0. */
int64_t syntax_take_number(struct syntax *syntax, const char *name);

/* For a modifier such as op_sel:[0,1], whose first element is bit 0. */
unsigned syntax_take_bits(struct syntax *syntax, const char *name, unsigned usual);

void syntax_take_everything(struct syntax *syntax);
void syntax_check_all_taken(const struct syntax *syntax);
