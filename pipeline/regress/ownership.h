// Ownership of database files: `regress` replaces only the files that it created.
//
// A run writes its database in a scratch directory, marks the owner and renames it to the target
// path, so a baseline is replaced atomically.
#pragma once

#include "base/arena.h"
#include "store/write/writer.h"

typedef enum {
  OWNER_NONE,           // no file, or an empty one
  OWNER_USER,           // not created by `regress`, or packages were added later
  OWNER_REGRESSION_RUN, // a regression run kept with --db
  OWNER_BASELINE,       // an accepted regression run
} DatabaseOwner;

// Fails if `path` is not a lexmill database.
Status ownership_get_owner(const char *path, DatabaseOwner *owner, Message *message);

// Fails with STATUS_USAGE unless a database of `new_owner` may replace the file at `path`, which
// must contain nothing that a user added.
Status ownership_check_replaceable(const char *path, DatabaseOwner new_owner, Message *message);

// Records `owner` in a completed database, within the writer's open transaction.
Status ownership_set_owner(Database *database, DatabaseOwner owner, Message *message);

// A hidden temporary directory for one database. If a run is killed, the next run removes it.
typedef struct {
  const char *directory, *database;
  const char *target; // the installation path, with symbolic links resolved
  int lock_descriptor;
  Arena paths;
} ScratchDirectory;

// Creates it in the directory of `target` or, if that fails and not `must_install`, in $TMPDIR.
Status scratch_open(const char *target, bool must_install, ScratchDirectory *scratch,
                    Message *message);
// Accepts a `scratch` that is zeroed or failed to open.
void scratch_close(ScratchDirectory *scratch);

// Copies a snapshot of `source` to `scratch->database`.
Status scratch_copy(const ScratchDirectory *scratch, Database *source, Message *message);

// Rechecks the target's owner under its write lock, and renames the database to the target.
Status scratch_install(const ScratchDirectory *scratch, DatabaseOwner owner, double timeout_seconds,
                       Message *message);
