// Opens a database file for reading.
//
//   SCOPED(store_close) Database database = {};
//   TRY(store_open("tokens.db", &database, message));
//   ... QUERY(&database, ...) ...
//
// A file that is not a lexmill database, or has a newer format, is rejected before SQLite can
// modify it. The open transaction of a killed writer is rolled back, and a file with no committed
// transaction reads as an empty database. The connection waits while a writer commits. Statements
// that need one snapshot go between BEGIN and COMMIT, which blocks a writer's commit unless the
// database is in WAL mode.
#pragma once

#include "store/catalog/database.h"

// Error messages start with `path`. On failure `database` is already closed.
Status store_open(const char *path, Database *database, Message *message);
// Calls store_remove_wal after a read in WAL mode.
void store_close(Database *database);

// Returns a database in WAL mode to a single file with a rollback journal. Does nothing if another
// connection or a WalLock uses it, or without write permission.
void store_remove_wal(const char *path);

// Like store_open, but opens an existing file for writing. Only writer.c may call it, because the
// caller must hold the writer lock.
Status store_open_writable(const char *path, Database *database, Message *message);
