// Clusters near-duplicate files, and stores the clusters in the table `duplicates`.
#pragma once

#include "query/similarity/job.h"
#include "store/write/writer.h"

constexpr double DEFAULT_DEDUP_THRESHOLD = 0.7;
enum { DEFAULT_NGRAM_LENGTH = 5 };

typedef struct {
  double threshold; // the minimum Jaccard similarity, in (0, 1]
  size_t ngram_length;
} DedupOptions;

typedef struct {
  uint64_t file_count, cluster_count;
  uint64_t duplicate_count; // the files with `keep` = 0
} DedupTotals;

// Commits on success. After a failure, closing `writer` restores the previous rows.
Status deduplicate_files(Writer *writer, DedupOptions options, const SimilarityJob *job,
                         DedupTotals *totals, Message *message);
