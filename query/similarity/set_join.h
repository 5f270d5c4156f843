// An exact similarity self-join of n-gram sets, by prefix filtering.
//
// Order all n-grams by frequency. If two sets overlap in at least `a` n-grams, the k-th shared one
// is among the first `size - a + k` of each. So only prefixes are indexed and probed, and a pair is
// compared in full only if its prefixes share as many n-grams as that bound requires.
//
// Thousands of versions of one file would still cost every pair. MinHash therefore proposes a
// linear number of pairs first, and a probe skips the sets that those have put in its own
// component.
#pragma once

#include "query/similarity/set_components.h"

// Merges the components of every two similar sets. Uses half of job->memory_bytes, and indexes as
// many sets at a time as fit.
Status join_similar_sets(const NgramSets *sets, const SimilarityJob *job, Message *message);
