/* HIP's fat binary: the clang offload bundle.
 *
 * "__CLANG_OFFLOAD_BUNDLE__", then little-endian u64s: the number of entries, and for each its
 * offset, its size and the size of its ID, followed by the ID. Images start on 4096-byte bounds. */
#pragma once

#include "lib/base/text.h"

/* The first entry is the host's, which is empty. */
struct bytes bundle_write(struct arena *arena, struct words ids, struct bytes_list images);
