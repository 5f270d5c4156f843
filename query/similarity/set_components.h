// Compares n-gram sets, and maintains the components of those known to be similar.
//
// set_join.h finds the pairs to compare. Sets are indexes into NgramSets.items. Thread-safe.
#pragma once

#include "query/similarity/ngram_sets.h"

// Returns the lowest index in the component of `set`.
uint32_t ngram_sets_find_root(const NgramSets *sets, uint32_t set);

// The memory of one thread's comparisons. A zeroed SetComparer is valid.
typedef struct {
  Buffer table, scratch, variant_ngrams;
  const void *loaded; // the NgramSet or SetVariant in `table`
} SetComparer;

void set_comparer_free(SetComparer *comparer);

// Merges the components of two sets if they, or any of their variants, are similar. Consecutive
// calls are fastest with the same `larger`.
Status ngram_sets_merge_if_similar(const NgramSets *sets, uint32_t larger, uint32_t smaller,
                                   SetComparer *comparer, Message *message);
