/* The local cache and the counters, in one SQLite file that several daemons may share.
 *
 * Nothing here fails a link: a store that cannot be read misses, and one that cannot be written
 * forgets. A damaged file is replaced. Safe in any thread, but it blocks, so keep it off the loop.
 */
#pragma once

#include "cache/digest.h"

struct store;

struct store *store_new(const char *directory, uint64_t max_bytes);
void store_free(struct store *store);

/* True if the directory holds a store. The first use of one creates it. */
bool store_exists(const struct store *store);

bool store_load(struct store *store, struct arena *arena, const struct digest *key,
                struct job_result *ret_result);

/* Evicts the least recently used entries to make room. */
void store_save(struct store *store, const struct digest *key, const struct job_result *result);

struct counter {
    const char *name;
    uint64_t value;
};

struct counters {
    VEC_FIELDS(struct counter);
};

struct digests {
    VEC_FIELDS(struct digest);
};

/* Adds to the counters, and marks entries as just used, in one transaction. */
void store_record(struct store *store, struct counters increments, struct digests used);

struct store_usage {
    uint64_t bytes;
    uint64_t entries;
    struct counters counters;
};

struct store_usage store_usage(struct store *store, struct arena *arena);

/* A file's digest is remembered for as long as its identity stays the same. */
bool store_recall_file(struct store *store, const char *path, const char *identity,
                       struct digest *ret_digest);
void store_remember_file(struct store *store, const char *path, const char *identity,
                         const struct digest *digest);

/* Folds a long write-ahead log into the file. It syncs, so call it when no link is waiting. */
void store_tidy(struct store *store);

/* Counts the faults so far. If there are more than `known`, describes the last. */
uint64_t store_faults(struct store *store, uint64_t known, struct diag *diag);
