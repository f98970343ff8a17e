/* The store's entries: loading, saving, evicting and checking them. */
#include "cache/entry.h"
#include "cache/store_access.h"
#include "lib/base/clock.h"

#include <string.h>

struct loading {
    struct arena *arena;
    struct blob_writer entry; /* it has an arena once it has begun */
};

static void append_part(void *context, sqlite3_stmt *row) {
    struct loading *loading = context;
    size_t total = (size_t)sqlite3_column_int64(row, 1);
    if (!loading->entry.memory.arena)
        loading->entry = blob_begin(loading->arena, total, total > BLOB_CHUNK_BYTES);
    blob_write(&loading->entry, database_column(row, 0));
}

bool store_load_packed(struct store *store, struct arena *arena, const struct digest *key,
                       struct blob *ret_entry) {
    struct loading loading = {arena, {.fd = -1}};
    struct database *database = store_begin_reading(store);
    int r = database_query(database,
                           "SELECT bytes, (SELECT sum(length(bytes)) FROM parts WHERE entry = id)"
                           " FROM entries JOIN parts ON entry = id WHERE key = ? ORDER BY number",
                           SQL_VALUES(SQL_BLOB(digest_bytes(key))), append_part, &loading);
    store_end(store, database, r);
    *ret_entry = blob_end(&loading.entry);
    return r == SQLITE_OK && ret_entry->bytes.size;
}

bool store_has(struct store *store, const struct digest *key) {
    int64_t count = 0;
    struct database *database = store_begin_reading(store);
    store_end(store, database,
              database_query(database, "SELECT count(*) FROM entries WHERE key = ?",
                             SQL_VALUES(SQL_BLOB(digest_bytes(key))), database_read_number,
                             &count));
    return count;
}

/* A damaged entry is a miss, and saving the fresh result replaces it. */
bool store_load(struct store *store, struct arena *arena, const struct digest *key,
                struct job_result *ret_result) {
    AUTO_ARENA struct arena scratch = {0};
    struct blob entry;
    return store_load_packed(store, &scratch, key, &entry) &&
           entry_unpack(arena, key, entry, ret_result) == 0;
}

bool store_contradicts(struct store *store, const struct digest *key,
                       const struct job_result *result) {
    AUTO_ARENA struct arena scratch = {0};
    struct job_result stored;
    return store_load(store, &scratch, key, &stored) && !digest_results_agree(&stored, result);
}

int store_measure(struct database *database, int64_t *ret_bytes) {
    int64_t pages = 0, free_pages = 0, page_size = 0;
    int r =
        database_query(database, "PRAGMA page_count", SQL_NO_VALUES, database_read_number, &pages);
    if (r == SQLITE_OK)
        r = database_query(database, "PRAGMA freelist_count", SQL_NO_VALUES, database_read_number,
                           &free_pages);
    if (r == SQLITE_OK)
        r = database_query(database, "PRAGMA page_size", SQL_NO_VALUES, database_read_number,
                           &page_size);
    *ret_bytes = (pages - free_pages) * page_size;
    return r;
}

int store_evict(struct database *database, uint64_t max_bytes) {
    max_bytes -= max_bytes / 32; /* for the log and its index, at rest */
    int64_t bytes;
    int r, evicted = 0;
    while ((r = store_measure(database, &bytes)) == SQLITE_OK && (uint64_t)bytes > max_bytes) {
        r = database_run(database,
                         "DELETE FROM entries WHERE id ="
                         " (SELECT id FROM entries ORDER BY used_us LIMIT 1)",
                         SQL_NO_VALUES);
        if (r != SQLITE_OK || !sqlite3_changes(database->connection))
            break;
        evicted++;
    }
    return r == SQLITE_OK && evicted
               ? database_run(database, "PRAGMA incremental_vacuum", SQL_NO_VALUES)
               : r;
}

static int insert(struct database *database, struct bytes key, struct blob entry) {
    int r = database_run(database, "DELETE FROM entries WHERE key = ?", SQL_VALUES(SQL_BLOB(key)));
    if (r == SQLITE_OK)
        r = database_run(database, "INSERT INTO entries (key, used_us) VALUES (?, ?)",
                         SQL_VALUES(SQL_BLOB(key), SQL_NUMBER(clock_us(CLOCK_REALTIME))));
    int64_t id = r == SQLITE_OK ? sqlite3_last_insert_rowid(database->connection) : 0;
    struct blob_reader reader = {entry};
    struct bytes part;
    for (size_t number = 0; r == SQLITE_OK && blob_read(&reader, &part); number++)
        r = database_run(database, "INSERT INTO parts VALUES (?, ?, ?)",
                         SQL_VALUES(SQL_NUMBER(id), SQL_NUMBER(number), SQL_BLOB(part)));
    return r;
}

void store_save_packed(struct store *store, const struct digest *key, struct blob entry) {
    /* With its pages' overhead it would evict all others, and then itself. */
    if (entry.bytes.size > store_limit(store) / 10 * 9)
        return;
    struct database *database;
    int r = store_begin_writing(store, &database);
    if (r == SQLITE_OK)
        r = insert(database, digest_bytes(key), entry);
    if (r == SQLITE_OK)
        r = store_evict(database, store_limit(store));
    store_end(store, database, r);
    store_bound_log(store);
}

void store_save(struct store *store, const struct digest *key, const struct job_result *result) {
    AUTO_ARENA struct arena scratch = {0};
    struct blob entry;
    if (entry_pack(&scratch, key, result, &entry) == 0)
        store_save_packed(store, key, entry);
}

int store_trim(struct store *store, uint64_t max_bytes) {
    struct database *database;
    int r = store_begin_writing(store, &database);
    if (r == SQLITE_OK)
        r = store_evict(database, max_bytes);
    r = store_end(store, database, r);
    store_shrink(store);
    return r;
}

struct key_list {
    struct arena *arena;
    struct bytes_list keys;
};

static void read_key(void *context, sqlite3_stmt *row) {
    struct key_list *list = context;
    VEC_PUSH(list->arena, list->keys, bytes_copy(list->arena, database_column(row, 0)));
}

/* One that has been evicted meanwhile is not damaged. */
static bool is_damaged(struct store *store, struct bytes stored_key) {
    AUTO_ARENA struct arena scratch = {0};
    struct digest key;
    struct blob entry;
    struct job_result result;
    if (stored_key.size != sizeof key.bytes)
        return true;
    memcpy(key.bytes, stored_key.data, sizeof key.bytes);
    return store_load_packed(store, &scratch, &key, &entry) &&
           entry_unpack(&scratch, &key, entry, &result) < 0;
}

int store_verify(struct store *store, struct store_verdict *ret_verdict) {
    AUTO_ARENA struct arena arena = {0};
    struct key_list list = {.arena = &arena};
    struct buffer findings = {.arena = &arena};
    struct database *database = store_begin_reading(store);
    int r = database_query(database, "PRAGMA integrity_check(1)", SQL_NO_VALUES,
                           database_append_column, &findings);
    if (r == SQLITE_OK && !text_equal(buffer_text(&findings), "ok"))
        r = SQLITE_CORRUPT;
    if (r == SQLITE_OK)
        r = database_query(database, "SELECT key FROM entries", SQL_NO_VALUES, read_key, &list);
    r = store_end(store, database, r);

    struct store_verdict verdict = {.entries = list.keys.count};
    VEC_EACH (key, list.keys) {
        if (r < 0 || !is_damaged(store, *key))
            continue;
        verdict.damaged++;
        r = store_begin_writing(store, &database);
        if (r == SQLITE_OK)
            r = database_run(database, "DELETE FROM entries WHERE key = ?",
                             SQL_VALUES(SQL_BLOB(*key)));
        r = store_end(store, database, r);
    }
    if (r == 0)
        *ret_verdict = verdict;
    return r;
}
