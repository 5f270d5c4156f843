// Lists the clones of a corpus, longest first and then by first occurrence.
//
//   SCOPED(clone_list_free) CloneList list = {};
//   TRY(clone_list_build(&list, &corpus, &job, message));
//   TRY(clone_list_read_next(&list, &clone, message)); // until clone.occurrence_count is 0
//
// A clone of more than MAX_UNABRIDGED_OCCURRENCES is abridged to the occurrences that have a token
// outside all those listed earlier, and to its first and last. If none has, it is omitted. The list
// thus covers the same tokens as a full one, and is linear in the size of the corpus.
#pragma once

#include "query/similarity/clone_corpus.h"

enum { MAX_UNABRIDGED_OCCURRENCES = 32 };

typedef struct {
  const CloneCorpus *corpus;
  struct StoredClone *clones;
  size_t clone_count, clone_capacity, next_index;
  SpillStore store;
  Buffer record, starts;
  uint64_t *listed_tokens; // a bit per token
  size_t *file_offsets;    // into those bits
  uint64_t omitted_count;  // of occurrences; final once every clone has been read
} CloneList;

typedef struct {
  const TokenAddress *starts; // ascending, and not in CloneOptions.other; valid until the next read
  size_t occurrence_count;
  uint32_t token_count;
} ListedClone;

// Uses 1/16 of job->memory_bytes more than find_clones. The caller frees `list`, even on failure.
Status clone_list_build(CloneList *list, CloneCorpus *corpus, const SimilarityJob *job,
                        Message *message);
void clone_list_free(CloneList *list);

Status clone_list_read_next(CloneList *list, ListedClone *clone, Message *message);
