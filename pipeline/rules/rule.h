// Rules: patterns with conditions, a message and examples, read from YAML. See docs/rules.md.
//
//   SCOPED(rule_set_free) RuleSet rules = {};
//   TRY(rule_set_load(&rules, "rules/", message));
//   ... rule_scan.h ...
//
// A loaded RuleSet is immutable, so threads may share it. A zeroed one is empty.
#pragma once

#include "base/map.h"
#include "query/scan/text_predicate.h"
#include "query/search/pattern.h"

enum { RULE_MAX_FILE_BYTES = 1 << 20, RULE_MAX_ALTERNATIVES = 256 };

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE, SEVERITY_COUNT } Severity;
extern const char *const SEVERITY_NAMES[SEVERITY_COUNT];

// A condition that rejects a match if its pattern matches in some position.
typedef enum {
  EXCLUSION_INSIDE,
  EXCLUSION_CONTAINING,
  EXCLUSION_PRECEDED_BY,
  EXCLUSION_COUNT
} ExclusionKind;

typedef struct {
  ExclusionKind kind;
  const ElementSequence *sequence;
} Exclusion;

// One alternative of `pattern` with one of `inside`, in one language. Each sequence extends the
// captures of the one before it: `pattern`, then `inside`, then any exclusion.
typedef struct {
  Language language;
  const ElementSequence *pattern, *inside; // `inside` may be null
  Exclusion *exclusions;
  size_t exclusion_count, exclusion_capacity;
} RuleBranch;

typedef struct {
  const char *capture_name;
  Regex *regex;
} CaptureConstraint;

typedef struct {
  const char *source;
  size_t line; // in the rule's file
  bool expects_finding;
} RuleExample;

typedef struct {
  const char *id, *message;
  Severity severity;
  uint32_t languages; // bit mask of Language
  const char *path;   // of its file
  size_t line;

  RuleBranch *branches;
  CaptureConstraint *constraints;
  RuleExample *examples;
  size_t branch_count, constraint_count, example_count;
  size_t branch_capacity, constraint_capacity, example_capacity;
  TextPredicates paths, excludes; // each is a list of alternative globs
} Rule;

typedef struct {
  Rule *rules;
  size_t count, capacity;
  Map indices; // by id
  Pattern **patterns;
  size_t pattern_count, pattern_capacity;
  size_t compiled_size; // in bytes, counted like Pattern.cost
  Arena strings;
} RuleSet;

// Whether `path` ends in .yml or .yaml, in any letter case.
bool is_rule_file_name(const char *path);

// Adds the rules in `text`, or none of them if it fails. An invalid rule returns STATUS_USAGE, with
// a message that starts with `path` and the line.
Status rule_set_parse(RuleSet *rules, const char *path, Text text, Message *message);
// Calls rule_set_parse on the file at `path`.
Status rule_set_load_file(RuleSet *rules, const char *path, Message *message);
// Loads a file, or the rule files under a directory in name order. Fails if there is none.
Status rule_set_load(RuleSet *rules, const char *path, Message *message);

// Frees the rules from index `count` on.
void rule_set_truncate(RuleSet *rules, size_t count);
void rule_set_free(RuleSet *rules);

// The index of the capture `name` of `sequence`, or NO_CAPTURE.
int sequence_find_capture(const ElementSequence *sequence, Text name);
