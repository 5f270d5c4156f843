// A pattern compiled for one language: one PatternElement per token.
#pragma once

#include "query/scan/regex.h"
#include "query/search/operator_table.h"

enum { PATTERN_MAX_ELEMENTS = 1000, PATTERN_MAX_CAPTURES = 64, PATTERN_MAX_RUNS = 32 };
enum { NO_CAPTURE = -1, NO_ELEMENT = -1 };

// The runs of a sequence that have rows in an OccurrenceIndex.
enum { MAX_INDEXED_RUNS = 4 };

typedef enum {
  ELEMENT_LITERAL,    // one token with this text
  ELEMENT_WILDCARD,   // one token: ${X:token}, ${X:kind}, ${X~regex}, or $X in place of a name
  ELEMENT_EXPRESSION, // an expression or a type: $X
  ELEMENT_RUN,        // a balanced run: $$$
  ELEMENT_DEEP_RUN,   // a run that enters brackets: $...
} ElementType;

// Constraint on an element's tokens when the pattern contains a directive.
typedef enum {
  LINE_ANY,
  LINE_SAME,  // they must continue the directive
  LINE_LATER, // they may be past the directive's end
} LineRule;

// Constraint on the ( after a macro's name, where spacing distinguishes parameters from the body.
typedef enum { SPACING_ANY, SPACING_ABSENT, SPACING_PRESENT } SpacingRule;

typedef struct {
  ElementType type;
  uint32_t offset;       // in the pattern's text
  uint32_t kinds;        // bit mask of the accepted TokenKind values
  bool matches_trivia;   // `kinds` is a trivia kind, which other elements skip
  Text text;             // of a literal
  TokenKind kind;        // of a literal
  bool splits;           // a literal that also matches one part of a compound token
  bool is_spaced;        // whitespace or a comment precedes it in the pattern
  Regex *regex;          // may be null
  int capture;           // index into the sequence's `capture_names`, or NO_CAPTURE
  bool is_backreference; // an earlier element, or an enclosing pattern, sets the same capture
  LineRule line_rule;

  // Computed by sequence_analyze_syntax. An `int` is the index of an element, or NO_ELEMENT.
  const Symbol *symbol; // a wildcard has that of an identifier
  SpacingRule spacing_rule;
  int partner;           // of a bracket, including those of generic arguments
  int enclosing;         // the innermost open bracket, excluding those of generic arguments
  int generics_opener;   // for a deep run, the innermost open bracket if that is a <
  int scope;             // the innermost preceding element whose position the later ones depend on
  int expression_start;  // if elements from that one to this one must match a whole expression
  bool opens_expression; // it is the `expression_start` of an element
  bool bounds_deep_run;  // an opening bracket that directly contains a deep run
  bool is_statement;     // the expression that ends here must not be an operand
  bool is_delimited;     // an expression that extends to the next comma, semicolon or closer
  bool skips_comma;      // a closing bracket that may follow a trailing comma
  bool absorbs_comma;    // a run before a comma, or a comma before a run; both may match nothing
  bool closes_deep_run;  // the partner of a bracket that has `bounds_deep_run`
  bool omits_annotation; // a Rust expression before =, whose capture excludes any `: Type`
  bool is_plain;         // one token, for which none of the rules above applies

  // Computed by sequence_finalize.
  uint32_t regex_index, run_index; // within the sequence
  bool is_referenced;              // a later element is a back-reference to its capture
  uint64_t live_captures;          // mask of the captures set earlier and referenced from here on
  uint32_t backreference_distance; // tokens from a run to a live back-reference; 0 if not fixed
  uint32_t index_row;   // in an OccurrenceIndex, for a $$$ with a `backreference_distance`
  bool is_visited_once; // a run whose tokens no other attempt in the source visits
} PatternElement;

// Empty if the pattern is invalid in its language. The first element is never a run.
typedef struct {
  PatternElement *elements;
  size_t count, capacity;
  const char *capture_names[PATTERN_MAX_CAPTURES]; // in order of first use
  uint64_t run_captures;                           // mask of the captures that are runs
  int capture_count;
  int outer_capture_count; // the first captures, which an enclosing pattern sets
  uint32_t regex_count, run_count, indexed_run_count;
  bool has_backreferences;
  bool has_unbracketed_deep_run; // one that the bracket around the match bounds
  bool extends_left; // the first element is the left operand of the token that the second matches
  bool is_product;   // the second element is a * that must not declare a pointer
} ElementSequence;

static inline bool element_is_run(const PatternElement *element) {
  return element->type >= ELEMENT_RUN;
}

static inline bool element_is_token(const PatternElement *element) {
  return element->type <= ELEMENT_WILDCARD;
}

// Whether the element may match an operator or a bracket, although it has an identifier's symbol.
static inline bool element_may_match_operator(const PatternElement *element) {
  return element->type == ELEMENT_WILDCARD && element->kinds >> KIND_PUNCTUATOR & 1;
}

static inline const PatternElement *sequence_get_end(const ElementSequence *sequence) {
  return sequence->count ? sequence->elements + sequence->count : sequence->elements;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator
#define FOR_EACH_ELEMENT(element, sequence)                                                        \
  for (const PatternElement *element = (sequence)->elements; element < sequence_get_end(sequence); \
       element++)
// NOLINTEND(bugprone-macro-parentheses)

// Call after adding all elements. Removes leading runs, which may leave `sequence` empty.
void sequence_finalize(ElementSequence *sequence, Language language);
// The part of sequence_finalize that derives each element's syntax from its neighbours.
void sequence_analyze_syntax(ElementSequence *sequence, Language language);
// Leaves `sequence` empty.
void sequence_free(ElementSequence *sequence);

// Whether `character` is a Rust token that also forms compound tokens, such as >> and &&.
static inline bool is_splittable(uint8_t character) {
  return character == '>' || character == '<' || character == '&' || character == '|';
}
