// Visits the files of a directory tree depth first, in strcmp order of their names. Entries named
// ".git" are always skipped, and `root` itself may always be a symbolic link.
//
//   TRY(directory_walk(root, WALK_SKIP_HIDDEN | WALK_STAT, add_file, &files, message));
#pragma once

#include "base/status.h"

#include <dirent.h>
#include <sys/stat.h>

enum {
  WALK_SKIP_HIDDEN = 1,  // skip the files and directories whose names start with '.'
  WALK_STAT = 2,         // fill WalkEntry.status, at one system call per entry
  WALK_FOLLOW_LINKS = 4, // follow symbolic links and skip cycles; implies WALK_STAT
  WALK_SKIP_CACHES = 8,  // visit, but do not enter, subdirectories named .pc or with a CACHEDIR.TAG
};

// A non-directory, or a directory that is not entered. Valid until the visitor returns.
typedef struct {
  const char *path, *relative_path; // with and without the root as prefix
  unsigned type;                    // a DT_* value; DT_REG if it cannot be determined
  int error; // the errno from listing the directory or, with WALK_STAT, from stat; otherwise 0
  const struct stat *status; // valid with WALK_STAT if `error` is 0
} WalkEntry;

// The first bytes of a valid CACHEDIR.TAG (https://bford.info/cachedir/).
#define CACHE_TAG_NAME "CACHEDIR.TAG"
#define CACHE_TAG_SIGNATURE "Signature: 8a477f597d28d172789f06886806bc55"

typedef Status WalkVisitor(void *context, const WalkEntry *entry, Message *message);

// Stops at the first `visit` that fails. Fails with STATUS_IO if `root` cannot be listed.
Status directory_walk(const char *root, unsigned flags, WalkVisitor *visit, void *context,
                      Message *message);
