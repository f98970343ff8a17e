/* Compares the initial values of the variables that a loader sees, and of the private ones that
 * those point to. The optimiser is free to change any other, as long as the code suits it. */
#pragma once

#include "daemon/cli/compare/fault.h"
#include "daemon/cli/compare/image.h"

void values_compare(struct arena *arena, const struct image *stock, const struct image *ours,
                    struct faults *faults);
