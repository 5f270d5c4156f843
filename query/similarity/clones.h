// Finds clones: repeated token sequences that no token extends, on either side, in all occurrences.
// A sequence is no clone if two of its occurrences overlap or are in the same table of literals.
//
// n versions of a file have clones with up to n * n occurrences in all, so the search only passes
// them on as intervals. clone_list.h and package_overlap.h reduce those to results.
#pragma once

#include "query/similarity/repeats.h"

// Runs concurrently, once for each window with which a clone starts.
typedef Status CloneVisitor(void *context, const WindowClones *window, size_t thread_index,
                            Message *message);

// Uses 1/8 of job->memory_bytes. Releases the corpus's hashes, so that only its files, lines and
// tables remain readable.
Status find_clones(CloneCorpus *corpus, const SimilarityJob *job, CloneVisitor *visit,
                   void *context, Message *message);
