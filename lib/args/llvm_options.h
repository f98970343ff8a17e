/* Reads LLVM's own options, such as those after -mllvm, and says which of them may be given to a
 * part of a program. */
#pragma once

#include "lib/base/text.h"

/* True if `word` is -NAME or --NAME, with or without a value after '='. */
bool llvm_option_is(const char *word, const char *name);

/* True if the option is on the list in llvm_options.c, whatever its value. */
bool llvm_option_is_listed(const char *word);

/* Gives "1" for a switch that is on and "0" for one that is off, however they are spelt. */
const char *llvm_option_value(const char *word);

/* Returns the first word that is not known to be right on a unit, or NULL. */
const char *llvm_options_find_unknown(struct words words);

/* The same for the passes of a pipeline, as -passes= gives it. */
const char *llvm_options_find_unknown_pass(struct arena *arena, const char *pipeline);

/* Returns the words less those that a unit must be compiled without. */
struct words llvm_options_for_unit(struct arena *arena, struct words words);
