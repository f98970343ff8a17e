#include "cache/store.h"

#include "cache/database.h"
#include "cache/entry.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PART_BYTES = 16 << 20, IDLE_LOG_BYTES = 1 << 20, BUSY_LOG_BYTES = 256 << 20 };

enum { LOCK_PATIENCE_MS = 5000, CHECKPOINT_PATIENCE_MS = 200, READERS = 3 };

/* In WAL mode none of these waits for another, except that writers take turns. There are several
 * readers so that a large entry holds nobody up. */
enum role { WRITER, CHECKPOINTER, READER, CONNECTION_COUNT = READER + READERS };

struct connection {
    struct database database; /* first, so that it leads to the rest */
    pthread_mutex_t lock;
    ino_t inode; /* of the file that it has open */
};

struct store {
    struct arena arena;
    const char *directory;
    const char *path;
    const char *log_path;
    const char *index_path; /* the log's */
    uint64_t max_bytes;
    struct connection connections[CONNECTION_COUNT];

    atomic_bool is_locked_out; /* by a process that may have been stopped, so waiting is in vain */

    pthread_mutex_t fault_lock;
    _Atomic uint64_t faults;
    atomic_int last_fault;
};

struct store *store_new(const char *directory, uint64_t max_bytes) {
    struct arena arena = {0};
    struct store *store = ARENA_NEW(&arena, struct store, 1);
    store->directory = text_format(&arena, "%s", directory);
    store->path = text_format(&arena, "%s/cache.sqlite", directory);
    store->log_path = text_format(&arena, "%s-wal", store->path);
    store->index_path = text_format(&arena, "%s-shm", store->path);
    store->max_bytes = max_bytes;
    store->arena = arena;
    pthread_mutex_init(&store->fault_lock, NULL);
    for (size_t i = 0; i < CONNECTION_COUNT; i++)
        pthread_mutex_init(&store->connections[i].lock, NULL);
    return store;
}

void store_free(struct store *store) {
    for (size_t i = 0; i < CONNECTION_COUNT; i++)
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

static bool is_writable(const char *path) {
    return access(path, W_OK) == 0 || errno == ENOENT;
}

/* Our statements are fixed, so one that is refused means that the schema or an index is damaged. */
static bool means_damage(const struct store *store, int code) {
    if (code == SQLITE_READONLY) /* which a byte in the header can say too */
        return is_writable(store->directory) && is_writable(store->path) &&
               is_writable(store->log_path) && is_writable(store->index_path);
    return code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR ||
           code == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH;
}

static void note_fault(struct store *store, struct connection *connection, int code) {
    if (means_damage(store, code) && database_is_too_new(&connection->database))
        code = DATABASE_TOO_NEW;
    if (code == SQLITE_BUSY)
        store->is_locked_out = true;
    pthread_mutex_lock(&store->fault_lock);
    store->last_fault = code;
    store->faults++;
    if (means_damage(store, code) && connection->inode == inode_of(store->path)) {
        unlink(store->log_path);
        unlink(store->index_path);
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

static struct connection *lock_connection(struct store *store, enum role role) {
    for (size_t i = READER; role == READER && i < CONNECTION_COUNT; i++)
        if (pthread_mutex_trylock(&store->connections[i].lock) == 0)
            return &store->connections[i];
    pthread_mutex_lock(&store->connections[role].lock);
    return &store->connections[role];
}

/* Locks a connection, opening it afresh if its file has been deleted or replaced. */
static struct database *acquire(struct store *store, enum role role) {
    struct connection *connection = lock_connection(store, role);
    int patience_ms = store->is_locked_out   ? 0
                      : role == CHECKPOINTER ? CHECKPOINT_PATIENCE_MS
                                             : LOCK_PATIENCE_MS;
    if (connection->database.connection && connection->inode == inode_of(store->path)) {
        sqlite3_busy_timeout(connection->database.connection, patience_ms);
        return &connection->database;
    }
    database_close(&connection->database);
    int r = prepare_directory(store->directory);
    if (r == SQLITE_OK)
        r = database_open(&connection->database, store->path, patience_ms);
    connection->inode = inode_of(store->path);
    if (r != SQLITE_OK)
        note_fault(store, connection, r);
    return &connection->database;
}

/* Ends any transaction: with a commit if `result` is good. */
static void release(struct store *store, struct database *database, int result) {
    struct connection *connection = (struct connection *)database;
    sqlite3 *open = connection->database.connection;
    if (open && !sqlite3_get_autocommit(open) && result == SQLITE_OK)
        result = database_run(&connection->database, "COMMIT", SQL_NO_VALUES);
    if (open && !sqlite3_get_autocommit(open))
        database_run(&connection->database, "ROLLBACK", SQL_NO_VALUES);
    if (open && result != SQLITE_OK)
        note_fault(store, connection, result);
    else if (open && connection == &store->connections[WRITER])
        store->is_locked_out = false;
    pthread_mutex_unlock(&connection->lock);
}

static void append_column(void *buffer, sqlite3_stmt *row) {
    buffer_append(buffer, database_column(row, 0));
}

static void append_part(void *context, sqlite3_stmt *row) {
    struct buffer *entry = context;
    entry->data = arena_reserve(entry->arena, entry->data, &entry->capacity,
                                (size_t)sqlite3_column_int64(row, 1) + 1, 1);
    append_column(entry, row);
}

bool store_load(struct store *store, struct arena *arena, const struct digest *key,
                struct job_result *ret_result) {
    AUTO_ARENA struct arena scratch = {0};
    struct buffer entry = {.arena = &scratch};
    struct database *database = acquire(store, READER);
    int r = database_query(database,
                           "SELECT bytes, (SELECT sum(length(bytes)) FROM parts WHERE entry = id)"
                           " FROM entries JOIN parts ON entry = id WHERE key = ? ORDER BY number",
                           SQL_VALUES(SQL_BLOB(digest_bytes(key))), append_part, &entry);
    release(store, database, r);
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
    max_bytes -= max_bytes / 32; /* for the log and its index, at rest */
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
    release(store, database, r);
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
    release(store, database, r);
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
    release(store, database, r);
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
    release(store, database, r);
    return (struct store_usage){(uint64_t)bytes, (uint64_t)entries, reading.counters};
}

/* A damaged digest would have us refuse a toolchain for good, so a checksum goes with it. */
static struct digest seal(const char *identity, struct bytes digest) {
    struct bytes pieces[] = {bytes_of(identity), digest};
    return digest_of_pieces((struct bytes_list){.items = pieces, .count = COUNT_OF(pieces)});
}

bool store_recall_file(struct store *store, const char *path, const char *identity,
                       struct digest *ret_digest) {
    AUTO_ARENA struct arena scratch = {0};
    struct buffer row = {.arena = &scratch};
    struct database *database = acquire(store, READER);
    int r = database_query(database, "SELECT sealed_digest FROM files WHERE path = ?",
                           SQL_VALUES(SQL_BLOB(bytes_of(path))), append_column, &row);
    release(store, database, r);
    struct digest pair[2];
    if (r != SQLITE_OK || row.size != sizeof pair)
        return false;
    memcpy(pair, row.data, sizeof pair);
    struct digest expected = seal(identity, digest_bytes(&pair[0]));
    if (!digest_equal(&pair[1], &expected))
        return false;
    *ret_digest = pair[0];
    return true;
}

void store_remember_file(struct store *store, const char *path, const char *identity,
                         const struct digest *digest) {
    struct digest pair[] = {*digest, seal(identity, digest_bytes(digest))};
    struct bytes sealed = {(const uint8_t *)pair, sizeof pair};
    struct database *database = acquire(store, WRITER);
    int r = database_run(database, "REPLACE INTO files VALUES (?, ?)",
                         SQL_VALUES(SQL_BLOB(bytes_of(path)), SQL_BLOB(sealed)));
    release(store, database, r);
}

static const char *describe_fault(int code) {
    if (code == DATABASE_TOO_NEW)
        return "it was written by a later release";
    return code == SQLITE_PERM ? "another user owns it" : sqlite3_errstr(code);
}

uint64_t store_faults(struct store *store, uint64_t known, struct diag *diag) {
    uint64_t faults = store->faults;
    if (faults > known)
        diag_add(diag, "note: could not use the cache in %s: %s", store->directory,
                 describe_fault(store->last_fault));
    return faults;
}
