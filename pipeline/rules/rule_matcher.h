// Finds the matches of rules in one segment, and applies their conditions. Runs on any thread.
//
//   TRY(rule_matcher_run(&matcher, rules, item, message)); // in a ScanTask
//   for (uint32_t i = item->rows[file].begin; i < item->rows[file].end; i++) use(&matcher.hits[i]);
//
// The segment is decoded once, and only as far as the rules need. A zeroed RuleMatcher is valid.
#pragma once

#include "pipeline/rules/rule.h"
#include "query/search/finder.h"
#include "query/search/match.h"

// The decode flags that must have been fetched.
enum { RULE_DECODE_FLAGS = (int)DECODE_ALL | DECODE_SPACING | DECODE_NESTING | DECODE_FUNCTIONS };

// A match that satisfies the conditions of its rule, other than those on the path.
typedef struct {
  uint32_t source, rule; // indices in the segment and in the RuleSet
  TokenSpan span;
  MatchLocation location;          // of its first token
  const ElementSequence *sequence; // has the names of its captures
  size_t capture_offset;           // in the matcher's `captures`
  const char *error;               // if not null, this is no match: the rule failed on the source
} RuleHit;

// The search for one pattern of a branch.
typedef struct {
  MatchFinder finder;
  MatchList matches;
  bool has_segment; // `finder` is set to the current segment and branch

  // For `inside` and `not-inside`: the matches in the current source or, if they depend on outer
  // captures, their bounds. Each has a link to the last earlier one that ends later.
  bool has_candidates;
  MatchList candidates;
  uint32_t *links; // an index plus 1, or 0
  size_t link_capacity;
} PatternState;

typedef struct {
  RuleHit *hits; // ordered by source, position and rule
  TokenSpan *captures;
  size_t hit_count, hit_capacity, capture_count, capture_capacity;
  Arena errors;

  const Rule *rule;
  uint32_t rule_index;
  const RuleBranch *branch;
  PatternMatcher matcher;
  PatternState *states; // for `pattern`, `inside` and each exclusion of `branch`
  size_t state_count, state_capacity;
  Buffer text;
  PredicateScratch scratch;
} RuleMatcher;

// Fills `hits`, and sets the rows of `item` to ranges of them.
Status rule_matcher_run(RuleMatcher *self, const RuleSet *rules, ScanItem *item, Message *message);
void rule_matcher_free(RuleMatcher *self);
