// Detects a check that queries metrics which were not computed, and so could never return a row.
#pragma once

#include "store/catalog/database.h"

// Fails with STATUS_USAGE if the first statement of `sql` reads `metrics` and `database` has none,
// or if it compares `metrics.name` with a literal that names no metric. Ignores invalid SQL.
Status require_check_metrics(Database *database, const char *sql, Message *message);
