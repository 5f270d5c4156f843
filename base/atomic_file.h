// Atomic file replacement: writes go to a temporary file, which a commit renames over the target.
//
//   SCOPED(atomic_file_close) AtomicFile file = {};
//   TRY(atomic_file_open(&file, path, message));
//   fputs(text, file.stream); // or have a library open file.temporary_path
//   TRY(atomic_file_commit(&file, message));
#pragma once

#include "base/status.h"

#include <stdio.h>

typedef struct {
  const char *path;     // the target; owned by the caller
  char *temporary_path; // starts with '/' or "./", so SQLite never parses it as a URI
  FILE *stream;
} AtomicFile;

// Creates the temporary file next to `path`, and removes those that killed processes left there.
Status atomic_file_open(AtomicFile *file, const char *path, Message *message);

// Closes `stream`, failing if any write to it failed, and renames the temporary file, which takes
// the mode of an existing target.
Status atomic_file_commit(AtomicFile *file, Message *message);

// Deletes the temporary file unless it was committed. Accepts a zeroed AtomicFile.
void atomic_file_close(AtomicFile *file);
