/* Device symbols alone do not say which archive members matter: the host launches a member's
 * kernels by name. So where members have device code, we work out which of them the host link will
 * take. */
#pragma once

#include "lib/inputs/grouping.h"

/* Marks the images of those members as required, and lets them start an image where their triple
 * has none. Warns of one whose kernels would still be in no image. Returns the groups anew. Where
 * the host's choice cannot be known, it assumes that every member with kernels is taken. */
struct image_groups host_members_regroup(struct scan *scan, const struct linker_line *host,
                                         struct words wanted_archs, struct diag *diag);

/* Returns the name of an object from HIP's old driver, or NULL. With `that_fails`, only of one that
 * is sure to fail the host link, for want of the fat binary that only that driver would give it. */
const char *host_members_find_bundled(struct arena *arena, const struct scan *scan,
                                      const struct linker_line *host, bool that_fails);
