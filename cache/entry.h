/* A job's result, as it is stored.
 *
 *   u8      format version (1)
 *   32 B    checksum: SHA-256 of the key and of a quick_hasher's digest of what follows
 *   zstd    in the encoding of lib/base/codec.h: units, work_ms, messages, side files, and each
 *           output's SHA-256 and bytes
 *
 * Because the key is in the checksum, an entry that ends up under another key is refused too.
 * Both functions work a chunk at a time, and leave what is large in sealed files. */
#pragma once

#include "cache/digest.h"

int entry_pack(struct arena *arena, const struct digest *key, const struct job_result *result,
               struct blob *ret_entry);

/* Returns -EBADMSG for an entry that is damaged, or not this key's. */
int entry_unpack(struct arena *arena, const struct digest *key, struct blob entry,
                 struct job_result *ret_result);
