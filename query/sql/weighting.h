// Rewrites a SELECT that aggregates `tokens` to read each distinct row once, with its weight.
//
//   SELECT text, count(*), max(line) FROM tokens GROUP BY text
//   SELECT text, lexmill_count(tokens.measure_0), max(tokens.measure_1)
//     FROM lexmill_groups('0 0 0 3 6') AS tokens GROUP BY text
//
// SQLite still filters and groups the rows. The result is the same because:
//   - the rows are distinct in every column that SQLite reads, and in order of first occurrence, so
//     bare columns and collations select the same values;
//   - every scalar function is deterministic;
//   - every aggregate ignores duplicates, or is replaced by an exact weighted form.
// A SELECT for which this cannot be shown is left as it is.
#pragma once

#include "query/sql/select_core.h"

#include <sqlite3.h>

// Returns true if it edited `sql`. The caller must then reject a plan with MULTI-INDEX OR, which
// needs a row to be the same in each of its scans.
bool apply_row_weights(sqlite3 *db, SqlText *sql, const SelectCore *core);
