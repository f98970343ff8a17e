/* Response files, quoted as GNU tools and LLVM quote them. */
#pragma once

#include "lib/base/diag.h"

enum { RESPONSE_MAX_DEPTH = 64, RESPONSE_MAX_FILES = 100000, RESPONSE_MAX_BYTES = 256 << 20 };

/* Splits at white space. Quotes group, and a backslash takes the next byte literally. */
struct words response_split(struct arena *arena, const char *text);

/* The inverse of response_split. */
const char *response_quote(struct arena *arena, struct words words);

/* Replaces each @FILE by the file's words, at any depth. One that names no file stays a word. */
int response_expand(struct words words, struct words *ret_words, struct diag *diag);

/* True if a word is @FILE for a pipe or the like, which only one reader can have. */
bool response_names_a_stream(struct words words);
