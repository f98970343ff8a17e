/* Reads clang's offload bundles. HIP's old driver keeps a file's device code in one: in sections of
 * the host object, or in a file of the form that lib/images/bundle.h describes. */
#pragma once

#include "lib/base/text.h"

/* Starts such a file, and the name of each such section. The entry's ID follows it there. */
#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"

struct bundle_entry {
    const char *id; /* KIND-TRIPLE-ARCH, as in hip-amdgcn-amd-amdhsa--gfx90a:xnack- */
    struct bytes contents;
};

struct bundle_entries VEC_OF(struct bundle_entry);

/* Reads the bundle that starts `file`. Returns its size, or 0 if it is cut short or damaged. */
size_t bundle_entries_read(struct arena *arena, struct bytes file,
                           struct bundle_entries *ret_entries);
