// Parses a patch of unified diffs, with git's extended headers, as `patch -p1 -u` reads it.
//
//   SCOPED(patch_free) Patch patch = {};
//   TRY(patch_parse(text, &patch, message)); // `patch` does not refer to `text`
#pragma once

#include "base/arena.h"
#include "base/status.h"
#include "base/text_set.h"

typedef struct {
  size_t old_start; // index of the first old line, or of the line before which the hunk inserts
  size_t old_line_count;
  size_t leading_context_count, trailing_context_count; // in lines
  size_t leading_context_size, trailing_context_size;   // in bytes
  // The old lines start at `offset` in Patch.lines, and the new lines follow. Both include context.
  size_t offset, old_size, new_size;
} PatchHunk;

// The changes to one file.
typedef struct {
  const char *old_path, *new_path; // normalized; at most one is null
  bool creates, deletes, renames, copies, is_symbolic_link;
  size_t first_hunk, hunk_count; // in Patch.hunks
} FileDiff;

typedef struct {
  FileDiff *diffs;
  size_t diff_count, diff_capacity;
  PatchHunk *hunks;
  size_t hunk_count, hunk_capacity;
  Buffer lines;
  Arena paths;
} Patch;

// `patch` must be zeroed. Free it even after a failure, whose message has the line number.
Status patch_parse(Text text, Patch *patch, Message *message);
void patch_free(Patch *patch);
