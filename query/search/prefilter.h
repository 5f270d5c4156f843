// The elements of a pattern that are likely to be rare. A search uses them to skip segments,
// sources and tokens without running the matcher. They affect speed, never results.
#pragma once

#include "query/scan/file_filter.h"
#include "query/search/pattern.h"

enum { MAX_PREFILTER_KEYS = 3 };

typedef struct {
  const PatternElement *anchor;                   // the rarest element before the first run
  const PatternElement *keys[MAX_PREFILTER_KEYS]; // the rarest other non-punctuator literals
  size_t key_count;

  // The most tokens from the one passed to matcher_match_at to the anchor or, if an expression
  // lies between them, the most semicolons outside its brackets.
  size_t distance;
  bool follows_expression;
} Prefilter;

// `sequence` must not be empty.
Prefilter prefilter_build(const ElementSequence *sequence);

// Removes from `filter` the languages in which `pattern` is invalid, and adds required token texts.
Status prefilter_restrict_files(const Pattern *pattern, FileFilter *filter, Message *message);
