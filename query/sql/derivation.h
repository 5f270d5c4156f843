// Rewrites a SELECT that aggregates `tokens`, so that the table evaluates its expressions and
// conditions on all cores, and its joins to `files` and `packages` disappear.
//
//   SELECT f.is_test, sum(length(text)) FROM tokens t JOIN files f ON f.id = t.file_id
//     WHERE kind != 'comment' GROUP BY 1
//   SELECT CAST(t.lexmill_integer_0 AS INTEGER) AS "is_test", sum((+t.lexmill_number_0))
//     FROM lexmill_groups('; 21 length(text); 33 files.is_test; 49 kind != ''comment''') AS t
//     GROUP BY 1
//
// Each expression becomes a derived column (query/aggregate/request.h) with the same value and the
// same affinity. The result is incomplete until apply_row_weights has rewritten it in turn.
#pragma once

#include "query/sql/select_core.h"

#include <sqlite3.h>

// Call for the inner SELECTs first. The statement must have no collation. Returns false if `sql` is
// partly edited, and must be discarded.
bool derive_expressions(sqlite3 *db, SqlText *sql, const SelectCore *core);

// Whether `table` is one that derive_expressions wrote.
bool is_derived_table(const SqlText *sql, TableReference table);
// Returns the index of the name of the derived column that `range` stands for, or SIZE_MAX.
size_t find_derived_column(const SqlText *sql, SqlRange range);
