// Orders the suffixes that start with one window, so that those with a common prefix are adjacent.
#pragma once

#include "query/similarity/clone_corpus.h"

typedef struct {
  TokenAddress start;
  uint64_t sort_token;    // private to sort_suffixes
  uint32_t common_length; // the number of tokens in common with the next suffix; 0 for the last
  uint32_t file_ordinal;  // for the caller, as is `distance`
  uint32_t distance;
} Suffix;

// Sets `common_length`. Errors are left in `reader`.
void sort_suffixes(CorpusReader *reader, Suffix *suffixes, size_t count);

constexpr uint64_t NO_TOKEN_HASH = UINT64_MAX;

// Returns NO_TOKEN_HASH at the end of the file.
uint64_t read_token_hash(CorpusReader *reader, TokenAddress address);
