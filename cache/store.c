#include "cache/store.h"

#include "cache/database.h"
#include "cache/entry.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PART_BYTES = 16 << 20, IDLE_LOG_BYTES = 1 << 20, BUSY_LOG_BYTES = 256 << 20 };

/* In WAL mode none of these waits for another, except that writers take turns. */
enum role { READER, WRITER, CHECKPOINTER, ROLE_COUNT };

struct connection {
    pthread_mutex_t lock;
    struct database database;
    ino_t inode; /* of the file that it has open */
};

struct store {
    struct arena arena;
    const char *directory;
    const char *path;
    const char *log_path;
    uint64_t max_bytes;
    struct connection connections[ROLE_COUNT];

    pthread_mutex_t fault_lock;
    uint64_t faults;
    int last_fault;
};

struct store *store_new(const char *directory, uint64_t max_bytes) {
    struct arena arena = {0};
    struct store *store = ARENA_NEW(&arena, struct store, 1);
    store->directory = text_format(&arena, "%s", directory);
    store->path = text_format(&arena, "%s/cache.sqlite", directory);
    store->log_path = text_format(&arena, "%s-wal", store->path);
    store->max_bytes = max_bytes;
    store->arena = arena;
    pthread_mutex_init(&store->fault_lock, NULL);
    for (size_t i = 0; i < ROLE_COUNT; i++)
        pthread_mutex_init(&store->connections[i].lock, NULL);
    return store;
}

void store_free(struct store *store) {
    for (size_t i = 0; i < ROLE_COUNT; i++)
        database_close(&store->connections[i].database);
    struct arena arena = store->arena;
    arena_clear(&arena);
}

bool store_exists(const struct store *store) {
    return file_exists(store->path);
}

static ino_t inode_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static void note_fault(struct store *store, struct connection *connection, int code) {
    pthread_mutex_lock(&store->fault_lock);
    store->faults++;
    store->last_fault = code;
    if (((code & 0xff) == SQLITE_CORRUPT || code == SQLITE_NOTADB) &&
        connection->inode == inode_of(store->path)) {
        AUTO_ARENA struct arena arena = {0};
        unlink(store->log_path);
        unlink(text_format(&arena, "%s-shm", store->path));
        unlink(store->path);
    }
    pthread_mutex_unlock(&store->fault_lock);
}

/* Whoever can write to the directory chooses the code that our links produce. */
static int prepare_directory(const char *directory) {
    AUTO_ARENA struct arena arena = {0};
    struct stat status;
    if (file_make_directories(&arena, directory) < 0 || stat(directory, &status) < 0)
        return SQLITE_CANTOPEN;
    return status.st_uid == geteuid() || status.st_uid == 0 ? SQLITE_OK : SQLITE_PERM;
}

/* Locks a connection, opening it afresh if its file has been deleted or replaced. */
static struct database *acquire(struct store *store, enum role role) {
    struct connection *connection = &store->connections[role];
    pthread_mutex_lock(&connection->lock);
    if (connection->database.connection && connection->inode == inode_of(store->path))
        return &connection->database;

    database_close(&connection->database);
    int r = prepare_directory(store->directory);
    if (r == SQLITE_OK)
        r = database_open(&connection->database, store->path);
    connection->inode = inode_of(store->path);
    if (r != SQLITE_OK)
        note_fault(store, connection, r);
    return &connection->database;
}

/* Ends any transaction: with a commit if `result` is good. */
static void release(struct store *store, enum role role, int result) {
    struct connection *connection = &store->connections[role];
    sqlite3 *open = connection->database.connection;
    if (open && !sqlite3_get_autocommit(open) && result == SQLITE_OK)
        result = database_run(&connection->database, "COMMIT", SQL_NO_VALUES);
    if (open && !sqlite3_get_autocommit(open))
        database_run(&connection->database, "ROLLBACK", SQL_NO_VALUES);
    if (open && result != SQLITE_OK)
        note_fault(store, connection, result);
    pthread_mutex_unlock(&connection->lock);
}

static void append_column(void *buffer, sqlite3_stmt *row) {
    buffer_append(buffer, database_column(row, 0));
}

bool store_load(struct store *store, struct arena *arena, const struct digest *key,
                struct job_result *ret_result) {
    AUTO_ARENA struct arena scratch = {0};
    struct buffer entry = {.arena = &scratch};
    int r = database_query(acquire(store, READER),
                           "SELECT bytes FROM parts WHERE entry ="
                           " (SELECT id FROM entries WHERE key = ?) ORDER BY number",
                           SQL_VALUES(SQL_BLOB(digest_bytes(key))), append_column, &entry);
    release(store, READER, r);
    /* A damaged entry is a miss, and saving the fresh result replaces it. */
    return r == SQLITE_OK && entry_unpack(arena, key, buffer_bytes(&entry), ret_result) == 0;
}

static int measure(struct database *database, int64_t *ret_bytes) {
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

static int evict(struct database *database, uint64_t max_bytes) {
    int64_t bytes;
    int r, evicted = 0;
    while ((r = measure(database, &bytes)) == SQLITE_OK && (uint64_t)bytes > max_bytes) {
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

static int insert(struct database *database, struct bytes key, struct bytes entry) {
    int r = database_run(database, "DELETE FROM entries WHERE key = ?", SQL_VALUES(SQL_BLOB(key)));
    if (r == SQLITE_OK)
        r = database_run(database, "INSERT INTO entries (key, used_us) VALUES (?, ?)",
                         SQL_VALUES(SQL_BLOB(key), SQL_NUMBER(clock_us(CLOCK_REALTIME))));
    int64_t id = r == SQLITE_OK ? sqlite3_last_insert_rowid(database->connection) : 0;
    for (size_t at = 0; r == SQLITE_OK && at < entry.size; at += PART_BYTES) {
        struct bytes part = {entry.data + at,
                             entry.size - at < PART_BYTES ? entry.size - at : PART_BYTES};
        r = database_run(database, "INSERT INTO parts VALUES (?, ?, ?)",
                         SQL_VALUES(SQL_NUMBER(id), SQL_NUMBER(at / PART_BYTES), SQL_BLOB(part)));
    }
    return r;
}

static int begin_writing(struct store *store, struct database **ret_database) {
    *ret_database = acquire(store, WRITER);
    return database_run(*ret_database, "BEGIN IMMEDIATE", SQL_NO_VALUES);
}

static void checkpoint_past(struct store *store, uint64_t log_bytes, uint64_t share_of_limit) {
    struct stat log;
    if (stat(store->log_path, &log) < 0 ||
        ((uint64_t)log.st_size <= log_bytes &&
         (uint64_t)log.st_size <= store->max_bytes / share_of_limit))
        return;
    /* The first does the slow copying beside any writer, and leaves the second little to do. */
    struct database *database = acquire(store, CHECKPOINTER);
    int r = database_run(database, "PRAGMA wal_checkpoint(PASSIVE)", SQL_NO_VALUES);
    if (r == SQLITE_OK)
        r = database_run(database, "PRAGMA wal_checkpoint(TRUNCATE)", SQL_NO_VALUES);
    release(store, CHECKPOINTER, r);
}

void store_save(struct store *store, const struct digest *key, const struct job_result *result) {
    AUTO_ARENA struct arena scratch = {0};
    struct bytes entry;
    if (entry_pack(&scratch, key, result, &entry) < 0 || entry.size > store->max_bytes)
        return;
    struct database *database;
    int r = begin_writing(store, &database);
    if (r == SQLITE_OK)
        r = insert(database, digest_bytes(key), entry);
    if (r == SQLITE_OK)
        r = evict(database, store->max_bytes);
    release(store, WRITER, r);
    checkpoint_past(store, BUSY_LOG_BYTES, 4);
}

void store_tidy(struct store *store) {
    checkpoint_past(store, IDLE_LOG_BYTES, 64);
}

void store_record(struct store *store, struct counters increments, struct digests used) {
    struct database *database;
    int r = begin_writing(store, &database);
    for (size_t i = 0; r == SQLITE_OK && i < increments.count; i++)
        r = database_run(database,
                         "INSERT INTO counters VALUES (CAST(? AS TEXT), ?)"
                         " ON CONFLICT DO UPDATE SET value = value + excluded.value",
                         SQL_VALUES(SQL_BLOB(bytes_of(increments.items[i].name)),
                                    SQL_NUMBER(increments.items[i].value)));
    for (size_t i = 0; r == SQLITE_OK && i < used.count; i++)
        r = database_run(database, "UPDATE entries SET used_us = ? WHERE key = ?",
                         SQL_VALUES(SQL_NUMBER(clock_us(CLOCK_REALTIME)),
                                    SQL_BLOB(digest_bytes(&used.items[i]))));
    /* The limit may have been lowered since the last entry was saved. */
    if (r == SQLITE_OK)
        r = evict(database, store->max_bytes);
    release(store, WRITER, r);
}

struct counter_reading {
    struct arena *arena;
    struct counters counters;
};

static void read_counter(void *context, sqlite3_stmt *row) {
    struct counter_reading *reading = context;
    VEC_PUSH(reading->arena, reading->counters,
             (struct counter){bytes_to_text(reading->arena, database_column(row, 0)),
                              (uint64_t)sqlite3_column_int64(row, 1)});
}

struct store_usage store_usage(struct store *store, struct arena *arena) {
    struct database *database = acquire(store, READER);
    struct counter_reading reading = {.arena = arena};
    int64_t bytes = 0, entries = 0;
    int r = database_query(database, "SELECT name, value FROM counters", SQL_NO_VALUES,
                           read_counter, &reading);
    if (r == SQLITE_OK)
        r = database_query(database, "SELECT count(*) FROM entries", SQL_NO_VALUES,
                           database_read_number, &entries);
    if (r == SQLITE_OK && entries)
        r = measure(database, &bytes);
    release(store, READER, r);
    return (struct store_usage){(uint64_t)bytes, (uint64_t)entries, reading.counters};
}

bool store_recall_file(struct store *store, const char *path, const char *identity,
                       struct digest *ret_digest) {
    AUTO_ARENA struct arena scratch = {0};
    struct buffer digest = {.arena = &scratch};
    int r = database_query(
        acquire(store, READER), "SELECT digest FROM files WHERE path = ? AND identity = ?",
        SQL_VALUES(SQL_BLOB(bytes_of(path)), SQL_BLOB(bytes_of(identity))), append_column, &digest);
    release(store, READER, r);
    if (r != SQLITE_OK || digest.size != sizeof ret_digest->bytes)
        return false;
    memcpy(ret_digest->bytes, digest.data, digest.size);
    return true;
}

void store_remember_file(struct store *store, const char *path, const char *identity,
                         const struct digest *digest) {
    int r = database_run(acquire(store, WRITER), "REPLACE INTO files VALUES (?, ?, ?)",
                         SQL_VALUES(SQL_BLOB(bytes_of(path)), SQL_BLOB(bytes_of(identity)),
                                    SQL_BLOB(digest_bytes(digest))));
    release(store, WRITER, r);
}

static const char *describe_fault(int code) {
    if (code == SQLITE_MISMATCH)
        return "it was written by a later release";
    return code == SQLITE_PERM ? "another user owns it" : sqlite3_errstr(code);
}

uint64_t store_faults(struct store *store, uint64_t known, struct diag *diag) {
    pthread_mutex_lock(&store->fault_lock);
    uint64_t faults = store->faults;
    int code = store->last_fault;
    pthread_mutex_unlock(&store->fault_lock);
    if (faults > known)
        diag_add(diag, "note: could not use the cache in %s: %s", store->directory,
                 describe_fault(code));
    return faults;
}
