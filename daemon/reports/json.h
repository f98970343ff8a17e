/* What we add to jansson. */
#pragma once

#include "lib/base/text.h"

#include <jansson.h>

/* Null for NULL. JSON holds only UTF-8, so in other text the high bytes are spelt \xNN. */
json_t *json_text(const char *text);

/* A field is GROUP.NAME or, for getting, a name alone. Setting takes the value over. */
json_t *json_field(const json_t *report, const char *field);
void json_set_field(json_t *report, const char *field, json_t *value);

/* Indented, with a final line end. */
struct bytes json_bytes(struct arena *arena, const json_t *value);
