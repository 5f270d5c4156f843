// Runs a RuleSet over the selected files of a database, in one scan.
//
//   static Status print_finding(void *context, const RuleFinding *finding, Message *message) ...
//
//   TRY(rules_scan(&(RuleScan){&rules, &corpus, &filter, .consume = print_finding}, message));
//
// Findings arrive on the calling thread, ordered by file, position and rule.
#pragma once

#include "pipeline/rules/rule.h"
#include "query/scan/file_filter.h"
#include "query/search/match.h"

#include <stdatomic.h>

// Valid until the consumer returns. Its strings contain raw user bytes.
typedef struct {
  const Rule *rule;
  const LiveFile *file;
  const char *package, *path;
  const char *error; // why the rule failed on the file; if not null, the fields below are unset

  PatternMatch match;
  MatchLocation location;
  uint32_t end_line, character_col; // with `computes_regions`; location.col in code points
  const char *message;              // with the captures substituted
  const char *function;             // may be null

  // Both survive the insertion, removal and reformatting of other code. `identity` covers the rule,
  // the function and the start of the match. `fingerprint` is unique in a package: it adds the path
  // and the number of earlier findings with that identity.
  uint64_t identity, fingerprint;
} RuleFinding;

typedef struct {
  const RuleSet *rules;
  SegmentCache *corpus;
  FileFilter *filter;
  bool ignores_paths;      // disregard the rules' `paths` and `exclude`
  bool computes_regions;   // which is slower
  const atomic_bool *stop; // may be null
  Status (*consume)(void *context, const RuleFinding *finding, Message *message);
  void *context;
} RuleScan;

Status rules_scan(const RuleScan *request, Message *message);
