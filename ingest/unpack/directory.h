// A directory tree: listed once during planning, and later read as a container.
#pragma once

#include "base/arena.h"
#include "ingest/ignored.h"
#include "ingest/unpack/container.h"

typedef struct {
  const char *path; // relative to the root
  int error;        // the errno of a directory that could not be listed
} ListedPath;

typedef struct {
  ListedPath *items; // sorted by name within each directory
  size_t count, capacity;
} ListedPathArray;

typedef struct DirectoryListing {
  ListedPathArray members; // sources, Cargo manifests, and directories that could not be listed
  size_t cargo_manifest_count;
  ListedPathArray archives;
  uint64_t ignored_count;
  IgnoredKinds ignored_kinds;
  Arena paths;
} DirectoryListing;

// A listing has no file sizes, so sharding and progress count each member as this many bytes.
enum { ESTIMATED_FILE_BYTES = 16 << 10 };

// Fails only when interrupted or out of memory.
Status listing_create(const char *root, const IngestOptions *options, DirectoryListing **listing,
                      Message *message);
void listing_free(DirectoryListing *listing);

// `listing` must outlive the container.
Status directory_open(const char *root, const DirectoryListing *listing, UnpackQuota *quota,
                      Container **container, Message *message);

// Returns the StatHash of the members enumerated so far.
Digest directory_get_stat_hash(Container *container);
