/* What the numbers in a story are called: for machines, and for people. */
#pragma once

#include "lib/explain/story.h"
#include "lib/plan/roots.h"

struct term {
    const char *key;
    const char *phrase;
};

extern const struct term cause_terms[CAUSE_COUNT];
extern const struct term origin_terms[JOB_ORIGIN_COUNT];
extern const struct term resource_terms[RESOURCE_COUNT];

/* By the number of the tie's bit. */
extern const struct term tie_terms[TIE_COUNT];
