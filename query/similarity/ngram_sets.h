// The n-gram set of every distinct content.
//
// A set that is almost equal to an earlier one is stored as a variant of it: only their difference.
// It belongs to that set's component, and set_join.h neither indexes nor probes it. All functions
// but collect and free are thread-safe.
#pragma once

#include "base/map.h"
#include "query/similarity/ngram_scan.h"
#include "query/similarity/spill_store.h"

enum { SIGNATURE_BITS = 4, SIGNATURE_LENGTH = 1 << SIGNATURE_BITS };

typedef struct {
  int64_t content;
  SpillRecord ngrams; // `size` distinct uint64_t hashes, unordered
  uint32_t size, file_count;
  uint32_t first_variant;               // an index into `variants` plus 1, or 0
  _Atomic uint32_t parent;              // in the union-find forest of set_components.h
  uint32_t signature[SIGNATURE_LENGTH]; // one-permutation MinHash; UINT32_MAX in an empty bin
} NgramSet;

typedef struct {
  int64_t content;
  SpillRecord difference; // uint64_t: ascending indexes of the removed n-grams, then the added ones
  uint32_t removed_count, added_count, file_count;
  uint32_t next_variant; // of the same set, like `first_variant`
} SetVariant;

typedef struct {
  NgramSet *items; // by ascending size
  size_t count, capacity;
  SetVariant *variants;
  size_t variant_count, variant_capacity;
  double threshold;
  double max_change; // the highest share of a set's size that a variant removes, or adds
  SpillStore store;
  pthread_mutex_t lock; // guards the fields above and `signatures` while they are collected
  Map signatures;       // from a part of a signature to the latest item that has it
  // Estimates the number of sets that contain an n-gram. Collisions and lost updates cost only
  // time.
  _Atomic uint16_t *frequencies;
  size_t frequency_count;
} NgramSets;

// `threshold` is the Jaccard similarity, in (0, 1], from which sets are similar. Uses half of
// job->memory_bytes. The caller frees `sets`, even after a failure.
Status ngram_sets_collect(NgramSets *sets, Database *database, size_t ngram_length,
                          double threshold, const SimilarityJob *job, Message *message);
void ngram_sets_free(NgramSets *sets);

// Returns the similarity that two items have at least, if they or any of their variants are
// similar.
double ngram_sets_get_item_threshold(const NgramSets *sets);

static inline double compute_jaccard(size_t overlap, size_t total_size) {
  return (double)overlap / (double)(total_size - overlap);
}

static inline _Atomic uint16_t *ngram_get_frequency(const NgramSets *sets, uint64_t ngram) {
  return &sets->frequencies[(ngram >> 32) * sets->frequency_count >> 32];
}

// `ordinal` is a `first_variant` or a `next_variant`. Returns null for 0.
static inline const SetVariant *ngram_sets_get_variant(const NgramSets *sets, uint32_t ordinal) {
  return ordinal ? &sets->variants[ordinal - 1] : nullptr;
}

// `ngrams` may point into `scratch`.
Status ngram_sets_read(const NgramSets *sets, const NgramSet *set, Buffer *scratch,
                       const uint64_t **ngrams, Message *message);
// Replaces `ngrams` with those of a variant of `set`.
Status ngram_sets_read_variant(const NgramSets *sets, const NgramSet *set,
                               const SetVariant *variant, Buffer *scratch, Buffer *ngrams,
                               Message *message);
