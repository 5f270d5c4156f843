// Properties of a statement that SQLite does not report to a virtual table, and that decide which
// plans are valid. They are derived from its text and that of the views that it names.
//
//   unsigned traits;
//   TRY(statement_read_traits(db, sqlite3_sql(statement), &traits, message));
#pragma once

#include "base/status.h"

#include <sqlite3.h>
#include <stdint.h>

enum {
  // An IN that xBestIndex receives as `=`, and whose subquery may have another collation or
  // affinity: any row-value IN, and before SQLite 3.38 any IN. SQLite drops both if it is pushed
  // down, even without `omit`.
  STATEMENT_HAS_OPAQUE_IN = 1,
  STATEMENT_HAS_LOOKUPS = 2, // it names virtual tables more than once, as a self-join does
  STATEMENT_STOPS_EARLY = 4, // it has a LIMIT and no ORDER BY
  // It has a CALL_UNKNOWN (see sql_call.h), such as group_concat or random.
  STATEMENT_DEPENDS_ON_ORDER = 8,
  STATEMENT_READS_VIRTUAL_TABLE = 16,
  STATEMENT_HAS_COLLATION = 32, // it or some table's definition has a COLLATE clause
};

// Returns STATUS_USAGE if `sql` names a virtual table in an attached database, as in
// `other.tokens`, which SQLite would resolve to the table of `main`.
Status statement_read_traits(sqlite3 *db, const char *sql, unsigned *traits, Message *message);

// The traits of the statements that are being executed. Zero-initialize it.
typedef struct {
  unsigned traits;
  uint64_t key; // identifies the statements for which `traits` was computed
} RunningStatements;

// Call from xOpen. It reads the schema again only if `epoch` or the statements have changed.
Status running_statements_update(RunningStatements *running, sqlite3 *db, uint64_t epoch,
                                 Message *message);

// Whether the running statement has returned no row, so that SQLITE_SCHEMA from xFilter makes
// sqlite3_step prepare it again and restart it. It must be read-only unless `allows_writes`.
bool running_statement_can_restart(sqlite3 *db, bool allows_writes);
