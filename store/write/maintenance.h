// Whole-database operations. Each requires an open Writer with no other call in progress, and is
// guaranteed to be committed only by the following writer_finish.
#pragma once

#include "store/write/writer.h"

// Deletes the packages and their problems: atomically, unless the disk is too full for the journal.
// An unknown name is STATUS_NOT_FOUND.
Status store_remove(Writer *writer, const char *const *names, size_t count, Message *message);

// Calls store_remove for `names` and the names that match a glob, and sets `removed_count`. A glob
// without a match is STATUS_NOT_FOUND.
Status store_remove_matching(Writer *writer, const char *const *names, size_t name_count,
                             const char *const *globs, size_t glob_count, size_t *removed_count,
                             Message *message);

// Rewrites the segments that contain unreferenced contents, merges small segments, then vacuums the
// file.
Status store_compact(Writer *writer, Message *message);

typedef struct {
  uint64_t packages, packages_skipped, files, contents_copied, contents_shared;
} MergeTotals;

// Imports the packages, problems, metrics and runs of the databases in `paths`, without relexing. A
// package that already exists with identical files is skipped, so a merge is idempotent. Any other
// name conflict fails with STATUS_USAGE before the database is modified.
Status store_merge(Writer *writer, const char *const *paths, size_t count, MergeTotals *totals,
                   Message *message);
