// Counts of ignored files by reason, which explain a result with fewer sources than expected.
#pragma once

#include <stdint.h>

typedef enum {
  IGNORED_LINK,    // a symbolic link in a directory
  IGNORED_CACHE,   // excluded by default: a directory on disk, or a member of one in an archive
  IGNORED_SPECIAL, // a symbolic link, device or submodule in an archive or a revision
  IGNORED_EXCLUDED,
  IGNORED_CXX,
  IGNORED_JSON_LINES,
  IGNORED_PARQUET,
  IGNORED_OTHER,
  IGNORED_KIND_COUNT,
} IgnoredKind;

typedef struct {
  uint64_t counts[IGNORED_KIND_COUNT];
} IgnoredKinds;

static inline void ignored_kinds_add(IgnoredKinds *total, const IgnoredKinds *addend) {
  for (int kind = 0; kind < IGNORED_KIND_COUNT; kind++) total->counts[kind] += addend->counts[kind];
}
