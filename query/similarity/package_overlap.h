// Counts, for each pair of packages, the tokens of each that are in a clone that both contain.
// With CloneOptions.other, a pair has one package of each database.
#pragma once

#include "query/similarity/clone_corpus.h"

typedef struct {
  size_t peer;           // a package index
  uint64_t shared_count; // of this package's tokens
} PackageShare;

typedef struct {
  const char *name;     // owned by the corpus
  uint64_t token_count; // without comments
  PackageShare *shares; // by ascending `peer`; the peer has a share of this package too
  size_t share_count;
} OverlapPackage;

typedef struct {
  OverlapPackage *packages; // by name, and those of CloneOptions.other last
  size_t package_count;
} PackageOverlaps;

// Fails with STATUS_LIMIT if the pairs exceed half of job->memory_bytes. The caller frees
// `overlaps`, even after a failure.
Status package_overlaps_compute(PackageOverlaps *overlaps, CloneCorpus *corpus,
                                const SimilarityJob *job, Message *message);
void package_overlaps_free(PackageOverlaps *overlaps);

// `peer` must be among the package's shares.
uint64_t package_get_shared_count(const OverlapPackage *package, size_t peer);
