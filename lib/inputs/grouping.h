/* Decides which images a link produces, and which of the found inputs go into each.
 * The result does not depend on the order of the inputs. */
#pragma once

#include "lib/inputs/scan.h"

struct image_group {
    const char *triple;
    const char *arch;
    struct found_inputs members; /* in link order */
};

struct image_groups VEC_OF(struct image_group);

/* Unless marked, archive members start an image only for the architectures in `wanted_archs`.
 * Groups are in the order of the fat binary: by triple, then by descending architecture, which puts
 * specific target IDs before the general ones that a runtime would also accept. */
struct image_groups group_inputs(struct arena *arena, struct found_inputs images,
                                 struct words wanted_archs);
