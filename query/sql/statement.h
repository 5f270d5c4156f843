// Prepares user-supplied SQL, rejecting any statement that would write to a file.
//
//   for (const char *remaining = sql; *remaining;) {
//     sqlite3_stmt *statement;
//     TRY(statement_prepare(db, &remaining, &statement, message));
//     if (statement) ... run it, and finalize it ...
//   }
//
// Temporary tables, views and indexes may be created and modified. A lone CR ends a comment. An
// unqualified table name never refers to an attached database if it is that of a virtual table.
#pragma once

#include "base/status.h"

#include <sqlite3.h>

// Prepares the statement at `*sql` and advances `*sql` past it. `*statement` is null for whitespace
// and comments only. After a failure, `*sql` points to the error, or is null if that is unknown.
Status statement_prepare(sqlite3 *db, const char **sql, sqlite3_stmt **statement, Message *message);

// Prepares `SELECT * FROM table WHERE condition ORDER BY order` for a user-supplied `condition`,
// which may be null. The caller finalizes `*statement`, even on failure.
Status statement_select_where(sqlite3 *db, const char *table, const char *condition,
                              const char *order, sqlite3_stmt **statement, Message *message);
