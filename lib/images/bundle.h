/* HIP's fat binary: the clang offload bundle.
 *
 * "__CLANG_OFFLOAD_BUNDLE__", then little-endian u64s: the number of entries, and for each its
 * offset, its size and the size of its ID, followed by the ID. Images start on 4096-byte bounds. */
#pragma once

#include "lib/base/text.h"

/* The first entry is the host's, which is empty. The pieces borrow the images. */
struct bytes_list bundle_write(struct arena *arena, struct words ids, struct bytes_list images);

/* The compressed form: "CCOB", u16 version, u16 method (1, zstd), the total size and the bundle's
 * (u32 each in version 2, u64 in 3), a u64 hash of the bundle, and the zstd frame.
 * Returns false if the sizes do not fit. */
bool bundle_compress(struct arena *arena, struct bytes bundle, uint16_t version, uint64_t hash,
                     int level, struct bytes *ret_compressed);
