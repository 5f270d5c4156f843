// A search pattern: source text with wildcards, compiled once per language.
//
//   Pattern *pattern;
//   size_t error_offset;
//   TRY(pattern_compile(text_from_string("kmalloc($$$)"), &pattern, &error_offset, message));
//   ... search.h ...
//   pattern_free(pattern);
//
// docs/patterns.md describes the syntax. A Pattern is immutable, so threads may share it.
#pragma once

#include "base/arena.h"
#include "base/cleanup.h"
#include "query/search/sequence.h"

// A counted repetition makes a compiled regular expression thousands of times larger than its text.
enum { PATTERN_MAX_BYTES = 1 << 14, PATTERN_MAX_REGEX_BYTES = 16 << 20 };

typedef struct {
  ElementSequence sequences[LANGUAGE_COUNT];
  Arena strings;
  size_t cost; // the bytes that it occupies, plus those that were lexed to compile it
} Pattern;

// If `text` is valid in no language, returns STATUS_USAGE and sets `error_offset`, in bytes.
Status pattern_compile(Text text, Pattern **result, size_t *error_offset, Message *message);
// Like pattern_compile, for one language. The captures of `outer`, which may be null and must
// outlive the result, keep their indices, and each use of one is a back-reference.
Status pattern_compile_nested(Text text, Language language, const ElementSequence *outer,
                              Pattern **result, size_t *error_offset, Message *message);
// `pattern` may be null.
void pattern_free(Pattern *pattern);
DEFINE_POINTER_CLEANUP(Pattern, pattern_free)
