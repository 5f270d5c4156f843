// Predicates on a text, such as a token, a path or a kind name. A list is their conjunction.
//
//   TextPredicates predicates = {};
//   TRY(text_predicates_add(&predicates, PREDICATE_GLOB, text_from_string("k?alloc"), message));
//   PredicateScratch scratch = {};
//   if (text_predicates_match(&predicates, text, &scratch)) ...
//   TRY(predicate_scratch_check(&scratch, message));
//
// Threads may share a list. Each needs its own PredicateScratch, which records the first error, so
// a loop over many texts needs only one check, after the loop.
#pragma once

#include "query/scan/regex.h"

typedef enum {
  PREDICATE_EQUAL,
  PREDICATE_NOT_EQUAL,
  PREDICATE_SIMILAR, // equal to a member of a set, ignoring ASCII case and trailing spaces
  PREDICATE_GLOB,    // these three have SQL semantics
  PREDICATE_LIKE,
  PREDICATE_REGEX,
} PredicateKind;

typedef struct {
  PredicateKind kind;
  Buffer operand;                      // NUL-terminated; its size excludes the NUL
  size_t literal_offset, literal_size; // PREDICATE_GLOB: the longest literal substring
  Regex *regex;
  TextSet similar;      // lower-cased
  uint64_t size_mask;   // bit (size % 64) is set for each text in `similar`
  bool matches_numbers; // PREDICATE_SIMILAR: also match any text that SQL may parse as a number
} TextPredicate;

typedef struct {
  TextPredicate *items;
  size_t count, capacity;
} TextPredicates;

typedef struct {
  Buffer copy;
  RegexScratch regex;
  Status status;
  Message message;
} PredicateScratch;

// PREDICATE_SIMILAR ignores `operand`: its set starts empty; see text_predicates_add_similar.
Status text_predicates_add(TextPredicates *predicates, PredicateKind kind, Text operand,
                           Message *message);
// Adds `similar` to the set of the last predicate.
Status text_predicates_add_similar(TextPredicates *predicates, Text similar, Message *message);
// Removes all predicates and retains the list's memory.
void text_predicates_clear(TextPredicates *predicates);
void text_predicates_free(TextPredicates *predicates);

// The operand of the first PREDICATE_EQUAL, or a Text whose `bytes` is null.
Text text_predicates_get_exact(const TextPredicates *predicates);

bool text_predicates_match(const TextPredicates *predicates, Text text, PredicateScratch *scratch);
bool predicate_match_regex(const Regex *regex, Text text, PredicateScratch *scratch);

// Returns and clears the first error.
Status predicate_scratch_check(PredicateScratch *scratch, Message *message);
void predicate_scratch_free(PredicateScratch *scratch);
