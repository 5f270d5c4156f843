// Regular expressions over UTF-8, JIT-compiled by PCRE2.
//
//   Regex *regex;
//   TRY(regex_compile(text_from_string("^0[0-7]+$"), REGEX_UNANCHORED, &regex, nullptr, message));
//   RegexScratch scratch = {};
//   bool matched;
//   Status status = regex_match(regex, &scratch, text, &matched, message);
//   regex_scratch_free(&scratch);
//   regex_free(regex);
//
// Threads may share a Regex. Each needs its own RegexScratch, which works with any Regex.
#pragma once

#include "base/status.h"
#include "base/text_set.h"

typedef struct Regex Regex;
typedef enum { REGEX_UNANCHORED, REGEX_ANCHORED } RegexScope;

typedef struct {
  void *match_data, *context, *stack;
  Buffer repaired;
} RegexScratch;

// An invalid `pattern` returns STATUS_USAGE and sets `error_offset` (in bytes), unless it is null.
Status regex_compile(Text pattern, RegexScope scope, Regex **regex, size_t *error_offset,
                     Message *message);
void regex_free(Regex *regex);
// The bytes of its compiled code.
size_t regex_get_size(const Regex *regex);

// Invalid UTF-8 in `text` reads as U+FFFD.
// Returns STATUS_LIMIT if matching exceeds PCRE2's backtracking or stack limit.
Status regex_match(const Regex *regex, RegexScratch *scratch, Text text, bool *matched,
                   Message *message);
void regex_scratch_free(RegexScratch *scratch);
