/* The forms in which a link's record is printed. */
#pragma once

#include "lib/explain/record.h"

/* Long lists are cut short unless `lists_all`. */
void explain_print_text(struct arena *arena, const struct link_record *record, bool lists_all);

void explain_print_json(struct arena *arena, const struct link_record *record);
