// The files that `search` and `scan` read: those of their inputs or of a database, as the flags
// select them.
//
//   .flags = {SELECTION_FLAGS, DATABASE_FLAGS, JOBS_FLAGS},
//
//   SCOPED(store_close) Database database = {};
//   TRY(open_searched_database(inputs, &source_filter, &database, &is_partial, message));
//   TRY(build_file_filter(&filter, message));
#pragma once

#include "cli/command.h"
#include "query/search/source_filter.h"

// --lang, --package, --path and --skip
extern const Flag SELECTION_FLAGS[];

// Creates a private directory in $TMPDIR, and sets `path`, initially empty, to its path.
Status temporary_directory_create(Buffer *path, Message *message);
// Deletes the directory and the files in it, unless `path` is empty, and frees `path`.
void temporary_directory_remove(Buffer *path);

// Opens the database, or a temporary one of `inputs` if there are any, and begins a transaction.
// The temporary file is already deleted on return. Sets `is_partial` if an input was unreadable.
// The sources of `inputs` that `source_filter` rejects may be stored as empty. It may be null.
Status open_searched_database(StringList inputs, const SourceFilter *source_filter,
                              Database *database, bool *is_partial, Message *message);

Status build_file_filter(FileFilter *filter, Message *message);

// Prints a hint to stderr if --package or --path selects no file.
Status report_empty_selection(SegmentCache *corpus, Message *message);
