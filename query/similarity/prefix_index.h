// An immutable inverted index from 32-bit keys to the lists that contain them.
#pragma once

#include "query/similarity/job.h"

typedef struct {
  uint32_t key, list;
} Posting;

// Bucket b has the postings [starts[b], starts[b + 1]), by ascending `list`. It may mix keys.
typedef struct {
  Posting *postings;
  uint32_t *starts;
  size_t bucket_count;
} PrefixIndex;

// The peak memory of a build per key, including `keys`.
enum { INDEX_BYTES_PER_KEY = 14 };

// List i is keys[list_starts[i]] up to keys[list_starts[i + 1]]. Keys must be uniformly
// distributed. The caller frees `index`, even after a failure.
Status prefix_index_build(PrefixIndex *index, const uint32_t *keys, const uint32_t *list_starts,
                          size_t list_count, const SimilarityJob *job, Message *message);
void prefix_index_free(PrefixIndex *index);

static inline uint32_t *prefix_index_get_bucket(const PrefixIndex *index, uint32_t key) {
  return &index->starts[key * index->bucket_count >> 32];
}
