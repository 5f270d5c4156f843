// The vendored directories that can be recognized only from all of a package's paths and Cargo
// manifests: unpacked releases, and copies of Gnulib, of C libraries and of crates.
#pragma once

#include "ingest/classify/editions.h"
#include "ingest/read_result.h"

typedef struct {
  size_t prefix_length;   // of the package's top directory
  bool includes_releases; // directories that are named like an unpacked release
  TextSet roots;          // each includes the top directory and ends with a slash
} VendoredDirectories;

// `vendored` must be zeroed, and `result->path_prefix` set. Returns false when out of memory.
bool vendored_directories_find(VendoredDirectories *vendored, const ReadResult *result,
                               const EditionIndex *crates);

// `directory` is that of a file of the result, including the top directory.
bool vendored_directories_contain(const VendoredDirectories *vendored, Text directory);

void vendored_directories_free(VendoredDirectories *vendored);
