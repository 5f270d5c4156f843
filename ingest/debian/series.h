// The patches of a source package, in the order in which they apply. A zeroed PatchSeries is empty.
#pragma once

#include "ingest/debian/dsc.h"
#include "ingest/debian/memory_tree.h"

typedef struct {
  const char *name;
  Buffer text;
} SeriesEntry;

typedef struct {
  SeriesEntry *entries;
  size_t count, capacity;
  bool is_quilt;
  Arena names;
} PatchSeries;

// Reads the .diff.gz of format 1.0. `max_size` bounds the bytes held in memory.
Status series_read_diff(PatchSeries *series, const DscPart *diff, uint64_t max_size,
                        UnpackQuota *quota, Message *message);

// Reads debian/patches from the .debian.tar of format 3.0 (quilt). Adds the path of each member of
// `tarball` to `member_paths`.
Status series_read_quilt(PatchSeries *series, const DscPart *tarball, uint64_t max_size,
                         UnpackQuota *quota, Map *member_paths, Message *message);

// These name the patch that fails.
Status series_add_targets(const PatchSeries *series, MemoryTree *tree, Message *message);
Status series_apply(const PatchSeries *series, MemoryTree *tree, const IngestOptions *options,
                    Message *message);

void series_free(PatchSeries *series);
