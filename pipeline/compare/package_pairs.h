// Pairs the packages of two databases: by name, and the remaining ones by project, nearest versions
// first.
//
//   SCOPED(package_pairs_free) PackagePairs pairs = {};
//   TRY(package_pairs_load(&baseline, &current, &pairs, message));
//   const PairedPackage *package = package_list_find(&pairs.new, "zlib-1.3.1");
#pragma once

#include "base/arena.h"
#include "base/text_set.h"
#include "pipeline/compare/snapshot.h"

typedef struct PairedPackage PairedPackage;
struct PairedPackage {
  int64_t id;
  const char *name, *project, *path_prefix;
  Text version_key; // empty without a version
  uint64_t file_count;
  bool is_new;
  PairedPackage *partner; // in the other database, or null; the relation is symmetric

  // Of a new package: the old one whose findings it inherits. That is the one with its name, or
  // else the nearest version of its project, even if that has another partner. May be null.
  PairedPackage *reference;
  // The new packages that refer to an old one form a list.
  PairedPackage *first_referrer, *next_referrer;
};

typedef struct {
  PairedPackage *packages; // sorted by name
  size_t count, capacity;
} PairedPackageList;

typedef struct {
  Snapshot *old_snapshot, *new_snapshot;
  PairedPackageList old, new;
  Arena strings;
} PackagePairs;

// The snapshots must outlive `pairs`.
Status package_pairs_load(Snapshot *old, Snapshot *new, PackagePairs *pairs, Message *message);
void package_pairs_free(PackagePairs *pairs);

// Returns null if `name` is null or absent.
const PairedPackage *package_list_find(const PairedPackageList *list, const char *name);
