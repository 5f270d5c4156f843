// Opens a database with its virtual tables, and prints the results of SQL statements.
//
//   SCOPED(store_close) Database database = {};
//   TRY(open_query_database(database_path, &database, message));
//   TRY(print_query(database.connection, sql, get_row_style(), &error_position, message));
#pragma once

#include "cli/row_writer.h"
#include "store/catalog/open.h"

#include <stdatomic.h>

DEFINE_POINTER_CLEANUP(sqlite3_stmt, sqlite3_finalize)

// Calls store_open, then registers the virtual tables and functions with get_job_count() threads.
// The caller closes `database`, even after a failure.
Status open_query_database(const char *path, Database *database, Message *message);

// Runs `statement` to completion and streams its rows; prints nothing if it has no columns. Fails
// shortly after `*stop` is set. `stop` may be null.
Status print_statement(sqlite3_stmt *statement, RowStyle style, const atomic_bool *stop,
                       uint64_t *row_count, Message *message);

// Prepares and prints each statement in `sql`. If SQLite rejects one and reports a position, sets
// `*error_position` to it; otherwise to null.
Status print_query(sqlite3 *db, const char *sql, RowStyle style, const char **error_position,
                   Message *message);
