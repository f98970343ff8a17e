/* Reads module-level and inline assembly, which LLVM passes to the assembler as text. */
#pragma once

#include "lib/base/text.h"

/* Its words, without punctuation. Any of them could be a symbol's name. */
struct words assembly_words(struct arena *arena, const char *text);

/* True if assembling it might read a file, which no key would cover. */
bool assembly_may_read_files(struct arena *arena, const char *text, bool is_ptx);

/* Returns the first directive that may do more than add code to the function that it is in, such as
 * defining a symbol or writing to another section; or NULL. */
const char *assembly_find_foreign_directive(struct arena *arena, const char *text, bool is_ptx);

/* True if its constraints have an operand in one of AMDGPU's accumulators, "=a", or name one. */
bool assembly_names_accumulators(const char *constraints, size_t size);
