// Indexes the occurrences of each entry in a source, so that a run can seek to the next occurrence
// of a captured token. Trying every token takes quadratic time for `case $X: $$$ case $X:`.
#pragma once

#include "query/scan/bracket_matcher.h"
#include "query/search/sequence.h"

// A zeroed OccurrenceIndex is empty and valid.
typedef struct {
  uint32_t position_count; // the source's token count, plus 1 for its end
  uint32_t *last_uses;     // per entry that occurs in the source, the seq of its last occurrence
  uint32_t *next_uses;     // per token, the next one with its entry, or NO_TOKEN
  uint32_t *run_limits; // per position, the furthest that a run extends without leaving a directive

  // Each has one row per balanced run with a nonzero `backreference_distance`.
  uint32_t *lookahead; // per position, the entry at the back-reference if the run ends there
  uint32_t *order;     // the positions, sorted by (run limit, lookahead entry, position)

  uint32_t *memory;
  size_t capacity;
} OccurrenceIndex;

// Returns false if out of memory, or if distinct entries may have equal text, as with a name that
// contains a line splice. The caller then matches without the index.
bool occurrence_index_build(OccurrenceIndex *index, const ElementSequence *sequence,
                            BracketMatcher *brackets);
void occurrence_index_free(OccurrenceIndex *index);

// The first position after `seq`, up to its run limit, at which ending `run` puts `entry` at the
// back-reference; or NO_TOKEN.
uint32_t occurrence_index_seek(const OccurrenceIndex *index, const PatternElement *run,
                               uint32_t seq, uint32_t entry);
