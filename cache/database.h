/* One connection to the store's SQLite file, with its schema and prepared statements.
 * The caller keeps it to one thread at a time. Functions return SQLite's result codes. */
#pragma once

#include "lib/base/bytes.h"

#include <sqlite3.h>

enum { DATABASE_MAX_STATEMENTS = 32 };

struct database {
    sqlite3 *connection; /* NULL when closed */
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } prepared[DATABASE_MAX_STATEMENTS];
};

/* SQLite itself does not use this code. */
enum { DATABASE_TOO_NEW = SQLITE_FORMAT };

/* Returns DATABASE_TOO_NEW for a file written by a later release, which is left as it is.
 * `patience_ms` is how long it waits for another process's lock. */
int database_open(struct database *database, const char *path, int patience_ms);
bool database_is_too_new(struct database *database);
void database_close(struct database *database);

/* A parameter: a blob if it has data, and otherwise a number. */
struct sql_value {
    struct bytes blob;
    int64_t number;
};

#define SQL_BLOB(value) ((struct sql_value){.blob = (value)})
#define SQL_NUMBER(value) ((struct sql_value){.number = (int64_t)(value)})
#define SQL_VALUES(...)                                                                            \
    (const struct sql_value[]){__VA_ARGS__}, COUNT_OF(((const struct sql_value[]){__VA_ARGS__}))
#define SQL_NO_VALUES NULL, 0

typedef void sql_row_reader(void *context, sqlite3_stmt *row);

/* Runs one statement, which must be a string literal. `read` may be NULL. */
int database_query(struct database *database, const char *sql, const struct sql_value *values,
                   size_t count, sql_row_reader *read, void *context);

#define database_run(database, sql, ...) database_query(database, sql, __VA_ARGS__, NULL, NULL)

/* A reader for one number, whose context is an int64_t. */
void database_read_number(void *number, sqlite3_stmt *row);

/* A reader that adds each row's first column to a struct buffer. */
void database_append_column(void *buffer, sqlite3_stmt *row);

struct bytes database_column(sqlite3_stmt *row, int column);
