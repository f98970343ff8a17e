/* What the numbers in a record are called: for machines, and for people. */
#pragma once

#include "lib/explain/record.h"
#include "lib/plan/placement.h"

struct label {
    const char *key;
    const char *phrase;
};

extern const struct label cause_labels[CAUSE_COUNT];
extern const struct label origin_labels[JOB_ORIGIN_COUNT];
extern const struct label resource_labels[RESOURCE_COUNT];

/* By the number of the tie's bit. */
extern const struct label tie_labels[TIE_COUNT];
