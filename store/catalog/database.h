// A SQLite connection with a cache of prepared statements, and macros that run them.
//
//   SCOPED_QUERY query = QUERY(database, "SELECT path FROM members");
//   while (query_next(&query)) TRY(print_path(query_get_text(&query, 0), message));
//   TRY(query_end(&query, message));
//
//   TRY(EXECUTE(database, message, "DELETE FROM marks WHERE name = ?", sql_text(name)));
//
// The cache is keyed by the address of the SQL text, which must therefore be a constant. Bound text
// and blobs are not copied, so they must stay valid until query_end. Not thread-safe.
#pragma once

#include "base/cleanup.h"
#include "base/status.h"

#include <sqlite3.h>
#include <stddef.h>
#include <stdint.h>

typedef struct CachedStatement CachedStatement;

// `(Database){.connection = handle}` wraps a connection without owning it.
typedef struct {
  sqlite3 *connection;
  CachedStatement *statements;
  size_t statement_count, statement_capacity;
} Database;

// Frees the prepared statements and leaves the connection open.
void database_release(Database *database);

// Converts a SQLite result code to a Status, and sets `message` if it is an error.
Status database_check_result(const Database *database, int code, Message *message);

// Executes statements that have no parameters, without caching them.
Status database_execute_script(Database *database, const char *sql, Message *message);

typedef struct {
  int type; // a SQLite type code such as SQLITE_INTEGER; 0 terminates a list
  int64_t integer;
  double real;
  const void *bytes;
  size_t size;
} SqlValue;

static inline SqlValue sql_integer(int64_t integer) {
  return (SqlValue){.type = SQLITE_INTEGER, .integer = integer};
}
static inline SqlValue sql_count(uint64_t count) { return sql_integer((int64_t)count); }
static inline SqlValue sql_real(double real) {
  return (SqlValue){.type = SQLITE_FLOAT, .real = real};
}
// A null `text` binds SQL NULL.
static inline SqlValue sql_text(const char *text) {
  return (SqlValue){.type = SQLITE_TEXT, .bytes = text};
}
static inline SqlValue sql_blob(const void *bytes, size_t size) {
  return (SqlValue){.type = SQLITE_BLOB, .bytes = bytes, .size = size};
}

// A running statement. If it fails to start, it returns no rows and query_end reports the error.
typedef struct {
  Database *database;
  sqlite3_stmt *statement;
  size_t slot;
  int code;
} Query;

// The arguments after `database` are the SQL text and one SqlValue per parameter.
#define QUERY(database, ...) QUERY_WITH_VALUES(database, __VA_ARGS__, {0})
#define QUERY_WITH_VALUES(database, sql, ...)                                                      \
  database_query(database, sql, (const SqlValue[]){__VA_ARGS__})
Query database_query(Database *database, const char *sql, const SqlValue *values);

bool query_next(Query *query);
// Resets the statement, whether or not all its rows were read. Idempotent.
void query_release(Query *query);
#define SCOPED_QUERY SCOPED(query_release) Query
// Calls query_release, and returns the statement's error, if any.
Status query_end(Query *query, Message *message);
// Like query_end, but returns `status` if the statement succeeded.
Status query_end_with_status(Query *query, Status status, Message *message);

static inline int64_t query_get_integer(const Query *query, int column) {
  return sqlite3_column_int64(query->statement, column);
}
static inline uint64_t query_get_unsigned(const Query *query, int column) {
  return (uint64_t)query_get_integer(query, column);
}
// The results are valid until the next query_next. SQL NULL reads as an empty value.
const char *query_get_text(const Query *query, int column);
SqlValue query_get_blob(const Query *query, int column);

// Executes a statement and discards its rows.
#define EXECUTE(database, message, ...) query_execute(QUERY(database, __VA_ARGS__), message)
Status query_execute(Query query, Message *message);

// Reads the first column of the first row into an int64_t: 0 if it is NULL or there is no row.
#define QUERY_INTEGER(database, result, message, ...)                                              \
  query_get_first_integer(QUERY(database, __VA_ARGS__), result, message)
Status query_get_first_integer(Query query, int64_t *result, Message *message);

typedef struct {
  int64_t *ids;
  size_t count, capacity;
} IdList;

// Replaces the contents of `list` with the first column of every row.
#define QUERY_IDS(database, list, message, ...)                                                    \
  query_collect_ids(QUERY(database, __VA_ARGS__), list, message)
Status query_collect_ids(Query query, IdList *list, Message *message);
// Returns false when out of memory.
bool id_list_add(IdList *list, int64_t id);
void id_list_free(IdList *list);
