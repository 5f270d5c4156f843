// Writes the rows of a statement into a new, plain SQLite file.
#pragma once

#include "base/status.h"

#include <sqlite3.h>
#include <stdint.h>

// Identifies an exported file, which a later export may overwrite.
#define EXPORT_APPLICATION_ID 0x6C786578 // "lxex"

// Steps `rows` to completion. `table` gets its column names and declared types. `path` must be
// missing or empty, and its content is undefined after a failure.
Status export_table(sqlite3_stmt *rows, const char *path, const char *table, uint64_t *row_count,
                    Message *message);
