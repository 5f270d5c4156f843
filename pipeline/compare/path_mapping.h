// Translates paths between two versions of a package. Their top directories differ, and so may any
// directory or nested archive that has a version in its name, like a source RPM's tarball.
//
//   SCOPED(path_mapping_free) PathMapping mapping = {};
//   TRY(path_mapping_load(&pairs, old, new, &mapping, message));
//   const char *new_path = path_mapping_translate(&mapping, old_path, true, &strings);
#pragma once

#include "pipeline/compare/package_pairs.h"

// Two files correspond if their paths are equal after these prefixes.
typedef struct {
  const char *old, *new;
} PathPrefixes;

typedef struct {
  // The packages' `path_prefix`, unless that of one is an ordinary directory of the other.
  PathPrefixes top;
  // The directories whose version has changed. The two sets are parallel.
  TextSet old_directories, new_directories;
} PathMapping;

// `mapping` must be zeroed, and freed even after a failure. `pairs` must outlive it.
Status path_mapping_load(const PackagePairs *pairs, const PairedPackage *old,
                         const PairedPackage *new, PathMapping *mapping, Message *message);
void path_mapping_free(PathMapping *mapping);

// Returns true if `path` is in a directory whose version has changed.
bool path_mapping_is_renamed(const PathMapping *mapping, const char *path, bool is_old_path);

// Returns the corresponding path in the other package, or null when out of memory.
const char *path_mapping_translate(const PathMapping *mapping, const char *path, bool is_old_path,
                                   Arena *strings);
