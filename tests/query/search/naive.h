// Reference matcher for docs/patterns.md. It backtracks exhaustively without memoization, and reads
// tokens only from the `tokens` table.
#pragma once

#include "base/memory.h"

enum {
  NAIVE_MAX_TOKENS = 128,
  NAIVE_MAX_ITEMS = 24,
  NAIVE_MAX_CAPTURES = 4,
  NAIVE_NO_DIRECTIVE = -1
};

typedef struct {
  char text[16], kind[16];
  int line, col, partner;
  int directive; // seq of the # of the enclosing directive, or NAIVE_NO_DIRECTIVE
  bool spaced;
} NaiveToken;

typedef struct {
  bool is_rust;
  NaiveToken tokens[NAIVE_MAX_TOKENS];
  int count;
} NaiveFile;

// One element of a pattern: a literal, a run, an argument, or otherwise a single-token wildcard.
typedef struct {
  const char *literal, *kind, *regex;
  bool is_run, is_deep;   // $$$ has only the first, and $... has both
  bool is_argument;       // $X between an opener or a comma, and a closer or a comma
  char name;              // capture name, from 'A', or 0 for none
  bool in_directive;      // follows the # of a directive that occupies a full pattern line
  bool follows_directive; // is the first item after such a line
} NaiveItem;

typedef struct {
  NaiveItem items[NAIVE_MAX_ITEMS];
  int count;
} NaivePattern;

// Appends one tab-separated line per match to `rows`: seq, line, col, last seq, text and the value
// of each capture.
void naive_search(const NaivePattern *pattern, const NaiveFile *file, Buffer *rows);
