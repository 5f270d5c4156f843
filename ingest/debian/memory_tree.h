// The files of a source package that are held in memory, by normalized path. Patches modify them.
//
//   SCOPED(memory_tree_free) MemoryTree tree = {.max_size = limit};
//   TRY(memory_tree_add_targets(&tree, &patch, message));
//   ... memory_tree_load for each member that memory_tree_find finds ...
//   TRY(memory_tree_apply_patch(&tree, &patch, true, message));
#pragma once

#include "base/map.h"
#include "ingest/debian/patch.h"
#include "ingest/unpack/container.h"

typedef struct {
  bool exists;
  bool is_special; // a symbolic link, whose content is its target, or a device
  Buffer content;
} MemoryFileState;

typedef struct {
  const char *path;
  MemoryFileState state;
  // While a patch is applied: git's renames and copies read the state from before that patch.
  bool is_modified;
  MemoryFileState previous_state;
} MemoryFile;

typedef struct {
  uint64_t max_size, size; // of all contents; at most 1 GB
  uint64_t scanned_size;   // see apply_hunks
  MemoryFile *files;
  size_t count, capacity;
  Map indexes;
  Arena paths;
} MemoryTree;

// Returns null if `path` is null or was never added.
MemoryFile *memory_tree_find(const MemoryTree *tree, const char *path);
// Adds `path`, unless it is there, as a file that does not exist. Invalidates pointers to files.
Status memory_tree_add(MemoryTree *tree, const char *path, Message *message);
// Adds every path that `patch` may read or write.
Status memory_tree_add_targets(MemoryTree *tree, const Patch *patch, Message *message);

// Stores `member`, the current one of `archive`, as `path`. The target of a hard link must exist in
// `tree` as member->link_target.
Status memory_tree_load(MemoryTree *tree, const char *path, Container *archive,
                        const Member *member, Message *message);

// The targets of `patch` must have been added. `removes_empty_files` is `patch -E`.
Status memory_tree_apply_patch(MemoryTree *tree, const Patch *patch, bool removes_empty_files,
                               Message *message);

// Makes every file nonexistent, and retains the paths.
void memory_tree_unload(MemoryTree *tree);
void memory_tree_free(MemoryTree *tree);
