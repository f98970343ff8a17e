/* The values of settings, as people type them. */
#pragma once

#include "lib/config/settings.h"

/* No-break spaces count too: they come with text that is pasted from a web page. */
const char *value_skip_spaces(const char *text);

/* Takes off white space, then a pair of quotes that is around all of it. */
char *value_trim(struct arena *arena, const char *text);

/* Parses 1048576, 10G, 10 GiB or 1.5 gb. K, M, G and T are powers of 1024, unless B follows. */
bool value_parse_size(const char *text, uint64_t *ret_size);

/* Returns NULL, or what the text should have been. */
const char *value_parse_number(enum setting_type type, const char *text, uint64_t *ret_number);

/* For a URL, an endpoint or a region. Returns NULL, or what the text must do. A scheme is put in
 * lower case. */
const char *value_check_text(enum setting_type type, char *text);

/* The inverse of value_parse_number. */
const char *value_spell_number(struct arena *arena, enum setting_type type, uint64_t number);
