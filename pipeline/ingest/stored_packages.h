// Loads the stored packages that a run's inputs may replace, or whose names they may collide with.
// The cost depends on the number of inputs, not on the size of the database.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "ingest/input.h"
#include "store/write/writer.h"

// What a stored package adds to the summary if its input is unchanged.
typedef struct {
  uint64_t file_count, ignored_count;
} StoredCounts;

// Zero-initialize it.
typedef struct {
  StoredPackage *packages;
  StoredCounts *counts; // parallel to `packages`
  size_t count, package_capacity, counts_capacity;
  Map index_by_name;
  Arena strings;
} StoredPackageSet;

// `inputs` have their default names. Loads at least the packages that resolve_package_names needs
// to give the result that it would give for all packages.
Status stored_packages_load(StoredPackageSet *set, Writer *writer, const Input *inputs,
                            size_t input_count, const IngestOptions *options, Message *message);

void stored_packages_free(StoredPackageSet *set);
