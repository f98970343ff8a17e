#include "cache/database.h"

#include <stdlib.h>

/* The application ID is "OLK" and the version again, so that damage cannot pass for a later one. */
enum { SCHEMA_VERSION = 1, APPLICATION_ID = 0x4f4c4b00, RETRY_MS = 5 };

/* An entry's bytes are apart from its row, so that noting a use does not rewrite them, and in
 * parts, because SQLite limits a blob to 1 GB. */
static const char schema[] =
    "BEGIN IMMEDIATE;"
    "CREATE TABLE IF NOT EXISTS entries"
    "  (id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, used_us INTEGER NOT NULL);"
    "CREATE INDEX IF NOT EXISTS entries_by_use ON entries (used_us);"
    "CREATE TABLE IF NOT EXISTS parts"
    "  (entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE, number INTEGER NOT NULL,"
    "   bytes BLOB NOT NULL, UNIQUE (entry, number));"
    "CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL)"
    "  WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS files"
    "  (path BLOB PRIMARY KEY, sealed_digest BLOB NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS history"
    "  (id INTEGER PRIMARY KEY, user INTEGER NOT NULL, output BLOB NOT NULL, record BLOB NOT NULL,"
    "   UNIQUE (user, output));"
    "PRAGMA application_id = 0x4f4c4b01; PRAGMA user_version = 1;"
    "COMMIT;";

static int create_schema(sqlite3 *connection, int patience_ms) {
    /* Changing the journal mode does not wait for another daemon that is doing the same. */
    int r = SQLITE_BUSY;
    for (int waited_ms = 0; (r & 0xff) == SQLITE_BUSY && waited_ms <= patience_ms;
         waited_ms += RETRY_MS) {
        if (waited_ms)
            sqlite3_sleep(RETRY_MS);
        r = sqlite3_exec(connection, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;",
                         NULL, NULL, NULL);
    }
    return r == SQLITE_OK ? sqlite3_exec(connection, schema, NULL, NULL, NULL) : r;
}

bool database_is_too_new(struct database *database) {
    int64_t version = 0, id = 0;
    database_query(database, "PRAGMA user_version", SQL_NO_VALUES, database_read_number, &version);
    database_query(database, "PRAGMA application_id", SQL_NO_VALUES, database_read_number, &id);
    return version > SCHEMA_VERSION && id == APPLICATION_ID + version;
}

int database_open(struct database *database, const char *path, int patience_ms) {
    *database = (struct database){0};
    int r = sqlite3_open_v2(path, &database->connection,
                            SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    if (r == SQLITE_OK)
        r = sqlite3_busy_timeout(database->connection, patience_ms);
    /* The store runs checkpoints itself, where no link waits for them. */
    if (r == SQLITE_OK)
        r = sqlite3_exec(database->connection,
                         "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
                         "PRAGMA cache_size = -512; PRAGMA secure_delete = OFF;"
                         "PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 0;",
                         NULL, NULL, NULL);
    int64_t version = 0;
    if (r == SQLITE_OK)
        r = database_query(database, "PRAGMA user_version", SQL_NO_VALUES, database_read_number,
                           &version);
    if (r == SQLITE_OK && version != SCHEMA_VERSION)
        r = !version                        ? create_schema(database->connection, patience_ms)
            : database_is_too_new(database) ? DATABASE_TOO_NEW
                                            : SQLITE_CORRUPT;
    if (r != SQLITE_OK)
        database_close(database);
    return r;
}

void database_close(struct database *database) {
    for (size_t i = 0; i < DATABASE_MAX_STATEMENTS; i++)
        sqlite3_finalize(database->prepared[i].statement);
    sqlite3_close(database->connection);
    *database = (struct database){0};
}

static int prepare(struct database *database, const char *sql, sqlite3_stmt **ret_statement) {
    size_t i = 0;
    while (database->prepared[i].sql && database->prepared[i].sql != sql)
        if (++i == DATABASE_MAX_STATEMENTS)
            abort();
    if (!database->prepared[i].sql) {
        int r = sqlite3_prepare_v2(database->connection, sql, -1, &database->prepared[i].statement,
                                   NULL);
        if (r != SQLITE_OK)
            return r;
        database->prepared[i].sql = sql;
    }
    *ret_statement = database->prepared[i].statement;
    return SQLITE_OK;
}

int database_query(struct database *database, const char *sql, const struct sql_value *values,
                   size_t count, sql_row_reader *read, void *context) {
    sqlite3_stmt *statement = NULL;
    int r = database->connection ? prepare(database, sql, &statement) : SQLITE_CANTOPEN;
    for (size_t i = 0; r == SQLITE_OK && i < count; i++)
        r = values[i].blob.data ? sqlite3_bind_blob64(statement, (int)i + 1, values[i].blob.data,
                                                      values[i].blob.size, SQLITE_STATIC)
                                : sqlite3_bind_int64(statement, (int)i + 1, values[i].number);
    if (r != SQLITE_OK)
        return r;
    while ((r = sqlite3_step(statement)) == SQLITE_ROW)
        if (read)
            read(context, statement);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return r == SQLITE_DONE ? SQLITE_OK : r;
}

void database_read_number(void *number, sqlite3_stmt *row) {
    *(int64_t *)number = sqlite3_column_int64(row, 0);
}

void database_append_column(void *buffer, sqlite3_stmt *row) {
    buffer_append(buffer, database_column(row, 0));
}

struct bytes database_column(sqlite3_stmt *row, int column) {
    const uint8_t *data = sqlite3_column_blob(row, column);
    return (struct bytes){data, (size_t)sqlite3_column_bytes(row, column)};
}
