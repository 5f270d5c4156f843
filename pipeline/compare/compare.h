// Compares two databases, for `diff` and `regress`.
//
//   CompareRequest request = {.old = &baseline, .new = &current, .visit = print_change};
//   TRY(compare_run(&request, &totals, message));
//
// Packages and files are matched as package_pairs.h describes, and bytes by SHA-256. Each file's
// record has a digest of its tokens, so only files whose digests differ are decoded. An added or
// changed file is also compared with any old file of equal bytes, so a rename cannot hide a token
// difference. Memory use grows only with the number of packages.
#pragma once

#include "pipeline/compare/snapshot.h"

#define CHANGE_KINDS(X)                                                                            \
  X(PACKAGE_ADDED, "package_added")                                                                \
  X(PACKAGE_REMOVED, "package_removed")                                                            \
  X(PACKAGE_CHANGED, "package_changed") /* precedes its first differing file */                    \
  X(FILE_ADDED, "file_added")           /* not reported for the files of an added package */       \
  X(FILE_REMOVED, "file_removed")                                                                  \
  X(FILE_CHANGED, "file_changed")                                                                  \
  X(TOKENS, "tokens_differ") /* equal bytes produced different tokens */

#define AS_CHANGE(id, name) CHANGE_##id,
typedef enum { CHANGE_KINDS(AS_CHANGE) CHANGE_KIND_COUNT } ChangeKind;
#undef AS_CHANGE

extern const char *const CHANGE_NAMES[CHANGE_KIND_COUNT];

// Valid until the `visit` callback returns.
typedef struct {
  ChangeKind kind;
  const char *package;     // in the new database, except for a removal
  const char *old_package; // the former name of a changed package, if it differs
  const char *path;        // null for a package
  uint64_t file_count;     // of a package that was added or removed
  bool emptied;            // the changed package now has no files

  // For CHANGE_TOKENS: the file in the new database, and the first token that differs.
  int64_t file_id;
  uint32_t seq;
  AuditToken old_token, new_token;
} DatabaseChange;

typedef struct {
  Snapshot *old, *new;
  const char *package,
      *path;               // if set, restricts the comparison to that package, or that file in it
  const atomic_bool *stop; // may be null
  // Called in order of package name and path. It may query the snapshots about the changed file.
  Status (*visit)(void *context, const DatabaseChange *change, Message *message);
  void *context;
} CompareRequest;

typedef struct {
  uint64_t changes[CHANGE_KIND_COUNT];
  uint64_t files_compared; // files of the new database whose bytes are also in the old one
} CompareTotals;

// Call it once per pair of snapshots. Fails with STATUS_NOT_FOUND if neither has the requested
// package or file.
Status compare_run(const CompareRequest *comparison, CompareTotals *totals, Message *message);
