/* How the files of the store get at its database. Each beginning needs its end. */
#pragma once

#include "cache/database.h"
#include "cache/store.h"

struct database *store_begin_reading(struct store *store);

/* Starts a transaction, and returns SQLite's code. */
int store_begin_writing(struct store *store, struct database **ret_database);

/* Ends any transaction, with a commit if SQLite's `result` is good. Returns 0 or -EIO. */
int store_end(struct store *store, struct database *database, int result);

/* These fold the write-ahead log into the file: if it has grown very long, and in any case. */
void store_bound_log(struct store *store);
void store_shrink(struct store *store);

/* Removes the least recently used entries until the file's pages fit. Returns SQLite's code. */
int store_evict(struct database *database, uint64_t max_bytes);

/* The pages in use. Returns SQLite's code. */
int store_measure(struct database *database, int64_t *ret_bytes);
