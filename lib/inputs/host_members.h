/* An archive member normally joins only an image that some object has started. But if the host link
 * takes a member whose kernels would then be in no image, the program links and later crashes. */
#pragma once

#include "lib/inputs/grouping.h"

/* Finds such members by resolving the host's symbols, and lets them start images. Returns true
 * if there were any. Where it cannot read a file's symbols, it assumes that the member is taken. */
bool host_members_require(struct arena *arena, struct scan *scan, struct image_groups groups,
                          struct words wanted_symbols);
