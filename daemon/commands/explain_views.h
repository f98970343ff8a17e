/* The forms in which a link's story is printed. */
#pragma once

#include "lib/explain/story.h"

/* Long lists are cut short unless `lists_all`. */
void explain_print_text(struct arena *arena, const struct story *story, bool lists_all);

void explain_print_json(struct arena *arena, const struct story *story);
