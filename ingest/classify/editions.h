// The Cargo manifests of one package, and the edition that they give each directory. A zeroed
// EditionIndex is empty. Not thread-safe.
#pragma once

#include "base/arena.h"
#include "base/file_name.h"
#include "ingest/classify/cargo_manifest.h"

static inline bool is_cargo_manifest(const char *path) {
  return strcmp(path_get_basename(path), "Cargo.toml") == 0;
}

typedef struct {
  TextSet directories;      // each is empty or ends with a slash
  CargoManifest *manifests; // parallel to `directories`
  size_t capacity;
  Arena strings;
} EditionIndex;

// Copies `manifest`, replacing an earlier one in `directory`. Returns false when out of memory.
bool edition_index_add(EditionIndex *index, Text directory, CargoManifest manifest);

// Returns the nearest manifest in or above `*directory` and sets that to its directory, or null.
const CargoManifest *edition_index_find_manifest(const EditionIndex *index, Text *directory);

// Returns the edition of the files in `directory`, or 0 if there is no manifest in or above it, the
// nearest is invalid, or the workspace that it inherits from is not in the package.
unsigned edition_index_find(const EditionIndex *index, Text directory);

void edition_index_free(EditionIndex *index);
