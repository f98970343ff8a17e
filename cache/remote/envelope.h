/* An entry as a remote holds it.
 *
 *   4 B    "OLKR"
 *   u8     format version (1)
 *   32 B   the signer's public key
 *   64 B   Ed25519 signature of: those first five bytes, the job's key, and the entry's SHA-256
 *   ...    the entry, as in cache/entry.h */
#pragma once

#include "cache/digest.h"
#include "cache/remote/keys.h"

/* The keyring must be able to sign. */
struct bytes envelope_seal(struct arena *arena, const struct keyring *keyring,
                           const struct digest *key, struct bytes entry);

/* Returns false unless a trusted signer made it for this key. */
bool envelope_open(const struct keyring *keyring, const struct digest *key, struct bytes envelope,
                   struct bytes *ret_entry);
