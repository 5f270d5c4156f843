// Asks SQLite about a statement, or a part of one, by preparing it. Nothing is executed.
#pragma once

#include "query/sql/sql_text.h"

#include <sqlite3.h>

// Prepares the formatted SQL. Returns null if SQLite rejects it.
[[gnu::format(printf, 2, 3)]] sqlite3_stmt *probe_prepare(sqlite3 *db, const char *format, ...);

// Finalizes `statement`, and returns whether it was not null.
bool probe_is_valid(sqlite3_stmt *statement);

// Whether `schema` has a table or view `name`, other than an instance of that virtual table.
bool probe_has_table(sqlite3 *db, const char *schema, const char *name);

// Whether token `index`, a table name in `sql`, denotes the virtual table `name`.
bool probe_is_virtual_table(sqlite3 *db, const SqlText *sql, size_t index, const char *name);
// Whether it denotes the stored table or view `name`, or the view that emulates it for format 1.
bool probe_is_stored_table(sqlite3 *db, const SqlText *sql, size_t index, const char *name);
