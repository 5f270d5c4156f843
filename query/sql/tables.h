// Registers the virtual tables that decode segments, and the SQL functions, on a connection.
//
//   if (tables_register(database.connection, get_core_count()) != SQLITE_OK) ...
//   SELECT path, line FROM tokens WHERE text = 'gets';
//
// docs/tables.md describes them for users.
#pragma once

#include <sqlite3.h>
#include <stddef.h>

// Scans use at most `jobs` threads. Returns a SQLite result code. Closing `db` frees everything.
int tables_register(sqlite3 *db, size_t jobs);

// Returns the name of the virtual table at `index`, or null past the last.
const char *tables_get_name(size_t index);
