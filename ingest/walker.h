// Traverses a container and its nested archives, adding each source to a ReadBuffer and every
// member to the Manifest.
#pragma once

#include "ingest/read_buffer.h"

typedef struct WalkerLevel WalkerLevel;

typedef struct {
  UnpackQuota *quota;
  Manifest *manifest;
  WalkerLevel *levels; // the root, then the open archives from outermost to innermost
  size_t depth;        // 0 at the end
  bool is_archive;     // the root is, so its members may have a top directory
  Buffer path;         // of the current member
  // A hard link can give a source's name to a member that was skipped. The walker then traverses
  // the input again, in manifest order, and reads only those members.
  bool revisiting;
  size_t next_entry;
} MemberWalker;

// Starts at the first member of `root`, which the caller owns. Set `quota` and `manifest` first.
Status walker_start(MemberWalker *walker, Container *root, Message *message);

// Adds to `buffer` until it is full or the traversal ends. A failure applies to the entire input.
Status walker_fill(MemberWalker *walker, ReadBuffer *buffer, Message *message);

void walker_free(MemberWalker *walker);
