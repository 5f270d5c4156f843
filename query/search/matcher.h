// Matches an ElementSequence at a token of a source.
//
//   TRY(matcher_set_segment(&matcher, segment, message));
//   TRY(matcher_set_source(&matcher, &source, sequence_get_flags(sequence), message));
//   TRY(matcher_set_sequence(&matcher, sequence, &predicates, nullptr, message));
//   if (matcher_match_at(&matcher, seq)) use(matcher.span, matcher.captures);
//   TRY(matcher_check(&matcher, message));
//
// It backtracks, trying the shortest length of each run first, and memoizes the result for each
// (run, token) pair. All attempts in one source therefore take O(tokens * elements) time. The
// memos are a direct-mapped cache, whose size does not depend on the pattern.
//
// A back-reference after a run makes a memo valid for only one value of the capture, and such
// patterns are NP-hard in general. Two optimizations keep typical ones fast: the remaining elements
// must first match with back-references ignored, and runs seek to the next occurrence of the
// captured token. `step_limit` bounds the other cases.
#pragma once

#include "query/search/expression_index.h"
#include "query/search/occurrence_index.h"
#include "query/search/predicate_cache.h"
#include "query/search/token_span.h"

typedef struct RunMemo RunMemo;

// A zeroed PatternMatcher is empty and valid. Not thread-safe.
typedef struct {
  const ElementSequence *sequence;
  PredicateCache *predicates;
  bool extends_final_run; // a run at the end of the pattern is as long as possible, not empty
  bool is_relaxed;        // back-references are plain wildcards, and no capture is set

  TokenSpan span, captures[PATTERN_MAX_CAPTURES]; // of the last match

  SourceView source;
  BracketMatcher brackets;
  ExpressionIndex expressions;
  RunMemo *memos;
  size_t memo_count;                               // a power of 2
  uint32_t clock;                                  // incremented whenever a version below is set
  uint32_t sequence_version;                       // `clock` when the sequence was set
  uint32_t capture_versions[PATTERN_MAX_CAPTURES]; // `clock` when each capture was set
  // Per element that is a `scope`: its first token, and `clock` when that was set.
  struct {
    uint32_t seq, version;
  } scopes[PATTERN_MAX_ELEMENTS];
  uint32_t start;         // the token of the current attempt
  uint32_t *outer_limits; // per token, the result of matcher_find_outer_limit, or NO_TOKEN
  size_t outer_limit_capacity;
  bool has_outer_limits; // they have been cleared for the current source
  uint64_t steps, step_limit;
  OccurrenceIndex occurrences;
  uint64_t index_threshold; // the value of `steps` at which `occurrences` is built
  bool has_index;
} PatternMatcher;

// All decode flags that a matcher may use for `sequence`.
unsigned sequence_get_flags(const ElementSequence *sequence);

Status matcher_set_segment(PatternMatcher *matcher, const Segment *segment, Message *message);
// `flags` must cover every sequence that is matched in the source.
Status matcher_set_source(PatternMatcher *matcher, const SourceView *source, unsigned flags,
                          Message *message);
// Starts a step count, with a limit that suffices for `element_count` elements.
void matcher_reset_steps(PatternMatcher *matcher, size_t element_count);
// `predicates` must have been reset for `sequence`. `outer_captures` has the values of its first
// `outer_capture_count` captures.
Status matcher_set_sequence(PatternMatcher *matcher, const ElementSequence *sequence,
                            PredicateCache *predicates, const TokenSpan *outer_captures,
                            Message *message);
// Matches the first element at token `seq` or, if the sequence has `extends_left`, the second.
bool matcher_match_at(PatternMatcher *matcher, uint32_t seq);
// The closer of the bracket around the start of the last attempt, or the end of the source.
uint32_t matcher_find_outer_limit(PatternMatcher *matcher);
// Returns STATUS_LIMIT if `step_limit` was exceeded; later attempts failed immediately.
Status matcher_check(PatternMatcher *matcher, Message *message);
void matcher_free(PatternMatcher *matcher);
