// A stable counting sort. Each thread reads all keys, and writes only its own range of buckets.
#include "query/similarity/prefix_index.h"

#include "base/memory.h"

#include <stdlib.h>

enum { KEYS_PER_BUCKET = 2, MAX_SHARDS = 16, BATCH_KEYS = 64 };

typedef struct {
  PrefixIndex *index;
  const uint32_t *keys, *list_starts;
  size_t list_count, shard_count;
  bool is_counting;
} IndexBuild;

// Each step is a loop of independent accesses, so that their cache misses overlap.
static void add_postings(const IndexBuild *build, const Posting *batch, size_t count) {
  const PrefixIndex *index = build->index;
  uint32_t *buckets[BATCH_KEYS], offsets[BATCH_KEYS];
  for (size_t i = 0; i < count; i++) {
    buckets[i] = prefix_index_get_bucket(index, batch[i].key);
    __builtin_prefetch(buckets[i]);
  }
  if (build->is_counting) {
    for (size_t i = 0; i < count; i++) ++*buckets[i];
    return;
  }
  for (size_t i = 0; i < count; i++) {
    offsets[i] = --*buckets[i];
    __builtin_prefetch(&index->postings[offsets[i]]);
  }
  for (size_t i = 0; i < count; i++) index->postings[offsets[i]] = batch[i];
}

// Buckets fill from their ends, so the lists are read in reverse.
static Status build_shard(void *context, size_t shard, size_t, Message *) {
  const IndexBuild *build = context;
  size_t bucket_count = build->index->bucket_count, count = 0;
  size_t first = bucket_count * shard / build->shard_count;
  size_t length = bucket_count * (shard + 1) / build->shard_count - first;
  Posting batch[BATCH_KEYS] = {};
  for (size_t list = build->list_count; list--;) {
    for (size_t i = build->list_starts[list], end = build->list_starts[list + 1]; i < end; i++) {
      batch[count] = (Posting){build->keys[i], (uint32_t)list};
      count += (build->keys[i] * bucket_count >> 32) - first < length;
      if (count < BATCH_KEYS) continue;
      add_postings(build, batch, count);
      count = 0;
    }
  }
  add_postings(build, batch, count);
  return STATUS_OK;
}

Status prefix_index_build(PrefixIndex *index, const uint32_t *keys, const uint32_t *list_starts,
                          size_t list_count, const SimilarityJob *job, Message *message) {
  size_t key_count = list_starts[list_count];
  index->bucket_count = key_count / KEYS_PER_BUCKET + 1;
  index->starts = allocate_table(index->bucket_count + 1, sizeof *index->starts);
  index->postings = allocate_table(key_count, sizeof *index->postings);
  if (!index->starts || !index->postings) return fail_no_memory(message);
  IndexBuild build = {index, keys, list_starts, list_count, min_size(job->thread_count, MAX_SHARDS),
                      true};
  TRY(job_run_stage(job, "Indexing", build.shard_count, build_shard, &build, message));
  for (size_t i = 0; i < index->bucket_count; i++) index->starts[i + 1] += index->starts[i];
  build.is_counting = false;
  return job_run_stage(job, "Indexing", build.shard_count, build_shard, &build, message);
}

void prefix_index_free(PrefixIndex *index) {
  free(index->postings);
  free(index->starts);
}
