// Finds the clones that start with one window, from all occurrences of that window.
//
// The occurrences are sorted as suffixes, which makes each clone an interval of them.
#pragma once

#include "query/similarity/suffixes.h"

typedef struct {
  size_t begin, end;
  size_t other_count;           // of the suffixes in the database to compare against
  TokenAddress lowest, highest; // of their starts
  uint32_t token_count;
} CloneInterval;

typedef struct {
  Suffix *suffixes;
  CloneInterval *clones; // in post-order: by ascending `end`, and longest first
  size_t suffix_count, clone_count;
} WindowClones;

// The state of one thread. Set `reader.corpus`, and zero the rest.
typedef struct {
  CorpusReader reader;
  WindowClones window;
  struct RepeatInterval *stack;
  uint64_t *scratch;
  size_t *file_ends; // by file ordinal, the index plus 1 of the file's last visited suffix
  size_t suffix_capacity, clone_capacity, stack_capacity, scratch_capacity, file_capacity;
} RepeatFinder;

void repeat_finder_free(RepeatFinder *finder);

// Sets finder->window. `starts` is ascending, and has `count` >= 2 elements.
Status repeat_finder_run(RepeatFinder *finder, const TokenAddress *starts, size_t count,
                         Message *message);

void sort_token_addresses(TokenAddress *addresses, size_t count);
