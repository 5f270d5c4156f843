// Finds all matches of an ElementSequence in a source, by running a PatternMatcher near each
// occurrence of the sequence's anchor.
//
//   TRY(finder_set_segment(&finder, sequence, columns, message));
//   if (finder.is_absent || !finder_may_match(&finder, source_index)) ... // nothing to find
//   ... matcher_set_source, matcher_reset_steps ...
//   TRY(finder_find_matches(&finder, &matcher, &request, &list, message));
//
// A zeroed MatchFinder or MatchList is empty and valid.
#pragma once

#include "query/scan/scan.h"
#include "query/search/matcher.h"
#include "query/search/prefilter.h"

typedef struct {
  TokenSpan *spans; // per match: its span, then one span per capture
  size_t stride, capacity;
  uint32_t count;
  bool counts_only; // `spans` is only working memory
} MatchList;

// Empties `list`, for matches of `sequence`.
static inline void match_list_reset(MatchList *list, const ElementSequence *sequence) {
  list->count = 0;
  list->stride = 1 + (size_t)sequence->capture_count;
}

// The span of match `index`, followed by those of its captures.
static inline const TokenSpan *match_list_get(const MatchList *list, size_t index) {
  return list->spans + index * list->stride;
}

void match_list_free(MatchList *list);

typedef struct {
  bool skips_prefilter; // set by the caller if it requests only a few start positions

  const ElementSequence *sequence;
  unsigned flags; // sequence_get_flags
  Prefilter prefilter;
  PredicateCache predicates;
  bool is_absent; // the segment's dictionary lacks a token that every match contains
  EntrySet anchors;
  uint32_t required_entries[MAX_PREFILTER_KEYS + 1]; // every match contains each of these
  size_t required_count;
} MatchFinder;

// The decode flags of `sequence` must have been fetched.
Status finder_set_segment(MatchFinder *finder, const ElementSequence *sequence,
                          SegmentColumns *columns, Message *message);
void finder_free(MatchFinder *finder);

// False if source `source_index` has no match. Requires only DECODE_CODES.
bool finder_may_match(const MatchFinder *finder, uint32_t source_index);
// False if no match starts at or after token `seq`. Requires only DECODE_IDS.
bool finder_has_anchor(const MatchFinder *finder, const SourceView *source, uint32_t seq);

typedef struct {
  IndexRange starts;               // the tokens at which a match may start
  uint32_t end;                    // a match's last token must precede this one
  const TokenSpan *outer_captures; // for matcher_set_sequence
  bool extends_final_run;          // see PatternMatcher
  // Finds instead a superset of the matches for all values of `outer_captures`. Each span ends no
  // earlier than any match with its start, and its captures are unset.
  bool finds_bounds;
} MatchRequest;

// Appends the matches in the matcher's source to `list`, ordered by first and then by last token.
Status finder_find_matches(MatchFinder *finder, PatternMatcher *matcher,
                           const MatchRequest *request, MatchList *list, Message *message);
