// Recognizes a FROM clause that has `tokens`, and at most its own rows of `files` and `packages`.
// Such a join has exactly one row for each token.
#pragma once

#include "query/sql/select_core.h"

#include <sqlite3.h>

typedef enum { JOINED_TOKENS, JOINED_FILES, JOINED_PACKAGES, JOINED_TABLE_COUNT } JoinedTable;

typedef struct {
  size_t aliases[JOINED_TABLE_COUNT]; // token indexes; 0 for a table that is absent
  bool is_join;
  Conjuncts conditions; // of ON and WHERE, less those that join the tables
} FileJoin;

// Returns false if `core` reads anything else.
bool file_join_read(FileJoin *join, sqlite3 *db, const SqlText *sql, const SelectCore *core);

// Returns the input (query/aggregate/formula.h) that `reference` denotes and sets its `table`, or
// returns -1.
int file_join_resolve(const FileJoin *join, const SqlText *sql, SqlRange reference,
                      JoinedTable *table);
