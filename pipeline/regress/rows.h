// The rows of a check on one database, stored for pairing with its rows on another.
//
// A column's role is determined by its name, or by the column that it is an alias of. file_id (or
// files.id), package and path identify the row's file. line, col, seq and similar columns are
// positions, which do not affect the row's identity. All other columns are its values.
#pragma once

#include "base/arena.h"
#include "pipeline/compare/snapshot.h"

enum { MAX_CHECK_ROWS = 2000000 };

typedef struct {
  const char *package, *path; // either may be null
  int64_t id;                 // 0 unless package and path name a stored file
  uint64_t name_hash;         // of the package and path in the row
  uint64_t bytes_hash;        // 0 unless the file is stored
  bool is_package_inferred;   // from the path; `name_hash` then omits it
} FileReference;

typedef struct {
  FileReference file;
  uint32_t line, col;
  uint64_t values_hash;
  const char *values;   // formatted for display, and truncated
  uint64_t weight;      // the number of findings that the row represents
  uint64_t fingerprint; // of a rule's finding, or 0

  // For pairing.
  uint64_t unpaired_weight, key;
  bool is_copy; // of a baseline row that several versions of its project inherit
} CheckRow;

// A zeroed CheckRows is empty.
typedef struct {
  CheckRow *rows;
  size_t count, capacity;
  Arena strings;
} CheckRows;

// Runs each statement of `sql`, read-only, and appends all result rows to `rows`. If `weighted`,
// the last column is the weight. Fails with STATUS_USAGE for an SQL error, and with STATUS_LIMIT
// beyond MAX_CHECK_ROWS.
Status check_rows_collect(Snapshot *snapshot, const char *sql, bool weighted, CheckRows *rows,
                          Message *message);
void check_rows_free(CheckRows *rows);

// Sets `file->id` and `file->bytes_hash` by looking up its package and path in `snapshot`.
Status resolve_file_reference(Snapshot *snapshot, FileReference *file, Message *message);

// Sets `file` to a resolved reference, with copies of `package` and `path` that `rows` owns.
Status file_reference_init(Snapshot *snapshot, CheckRows *rows, const char *package,
                           const char *path, FileReference *file, Message *message);

// Returns the value for `file->name_hash`.
uint64_t hash_file_name(const FileReference *file);

// The hash function for row keys.
uint64_t hash_row_bytes(uint64_t seed, const void *bytes, size_t size);

// Pairs a check's rows in the current database with those in the baseline, to find the new rows.
//
// Two rows pair if they have the same file and values, at any position in the file, so only excess
// rows are new. The text of their source lines determines which of a file's rows those are. Rows
// also pair across a rename that does not change the file's bytes, and across versions of a
// project: the rows of `old` are renamed to the files that inherit them. Sets each row's
// `unpaired_weight`. Sorts `new` by file id, line and column.
Status pair_rows(Snapshot *baseline, CheckRows *old, Snapshot *current, CheckRows *new,
                 Message *message);
