/* Decides which of a link's units go to the cluster, and in what batches. */
#pragma once

#include "lib/config/settings.h"

/* The units from `first` up to `end`. */
struct unit_range {
    size_t first, end;
};

struct unit_ranges VEC_OF(struct unit_range);

/* `estimates_ms` are in the order in which local workers take the units, longest first. The batches
 * start from the other end. `earlier_ms` is the link's other uncached work. */
struct unit_ranges policy_batches(struct arena *arena, const struct settings *settings,
                                  size_t local_workers, const uint64_t *estimates_ms, size_t count,
                                  uint64_t earlier_ms);
