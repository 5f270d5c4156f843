// Rewrites a join on the text of `tokens`, `macros` or `functions`, which would search the corpus
// once for each row of the other table, as one search for all of its values (a semi-join
// reduction).
//
//   FROM names n JOIN tokens t ON t.text = n.name WHERE n.size > 3
//   FROM names n JOIN (SELECT text FROM tokens t
//                      WHERE t.text IN (SELECT DISTINCT n.name FROM names n WHERE n.size > 3)
//                      LIMIT -1 OFFSET 0) AS t ON t.text = n.name WHERE n.size > 3
//
// The subquery omits only rows that the join's conditions reject. Its OFFSET makes SQLite store and
// index it. The statement must be deterministic, and have no collation.
#pragma once

#include "query/sql/select_core.h"

#include <sqlite3.h>

// Call after apply_row_weights. Edits `sql` only where SQLite's plan has such a search.
void reduce_text_joins(sqlite3 *db, SqlText *sql, const SelectCore *core);
