// The fragments from which test sources are generated. No lexer reads these lists, so they are
// independent of any error in a lexer's tables.
#pragma once

#include "base/token.h"

#include <stddef.h>

// A byte string that may contain NULs. An array of them ends with {0}.
typedef struct {
  const char *bytes;
  size_t size;
} Snippet;
#define SNIPPET(literal) ((Snippet){literal, sizeof(literal) - 1})

// Source text of any length: `prefix`, n copies of `unit`, `suffix`, and n copies of `closer`.
typedef struct {
  const char *prefix, *unit, *suffix, *closer;
} RunPattern;

typedef struct {
  // Edge-case constructs, each of which is self-terminating or ends with its line.
  const Snippet *constructs;
  const Snippet *snippets; // for random mixtures
  // Alphabets whose short strings are enumerated exhaustively; null-terminated.
  const char *const *alphabets;
  const RunPattern *runs; // ends with {0}
} TestFragments;

extern const TestFragments TEST_FRAGMENTS[LANGUAGE_COUNT];

// Both languages' keywords, C's directive names and similar non-keywords, each followed by a space.
extern const char RESERVED_WORDS[];
