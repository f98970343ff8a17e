/* Stores the record of each link, for `explain`. */
#pragma once

#include "cache/store.h"
#include "lib/explain/compare.h"
#include "proto/messages.h"

struct finished_link {
    struct link_report report;
    struct image_provenances provenances;
    struct circumstances circumstances;
    uint64_t host_ms;
};

/* The links of one run of the driver make one record. Returns true if that already had this link's
 * ending and cause. */
bool history_record(struct store *store, struct arena *arena, uid_t user,
                    const struct finished_link *link);
