// Finds the expressions and types of a source from its tokens, its brackets and an operator table.
//
//   TRY(expressions_reset_segment(&index, segment, message));
//   expressions_reset_source(&index, &brackets);
//   uint32_t first = expressions_get(&index, seq)->longest_first; // of the operand that ends at
//   seq if (index.failed) return fail_no_memory(message);
//
// The unit of work is a clause: the tokens at one bracket level between semicolons or directives.
// A clause is analyzed when one of its tokens is first requested, in linear time. Any token
// sequence is valid input.
//
// Expressions nest, so tokens [first, last] form one exactly if it is the longest that starts at
// `first`, or the longest that ends at `last`.
#pragma once

#include "query/scan/bracket_matcher.h"
#include "query/search/operator_table.h"
#include "query/search/token_span.h"

enum {
  TOKEN_ANALYZED = 1 << 0,
  TOKEN_HAS_OPENER = 1 << 1,       // a closing bracket whose `partner` is set
  TOKEN_JUXTAPOSED = 1 << 2,       // directly follows an operand, like the x of `int x`
  TOKEN_SPECIFIER = 1 << 3,        // starts an operand that another follows, like that `int`
  TOKEN_DECLARED = 1 << 4,         // starts what a declaration declares
  TOKEN_MEMBER = 1 << 5,           // the name after a member operator
  TOKEN_FOLLOWS_OPERATOR = 1 << 6, // starts a right operand, or follows ( or [
  TOKEN_OPENS_GENERICS = 1 << 7,   // `partner` is the closing token
  TOKEN_CLOSES_GENERICS = 1 << 8,  // with its first `closer_size` bytes
  TOKEN_OPENS_PARAMETERS = 1 << 9, // of a closure; `partner` is the closing token
  TOKEN_CLOSES_PARAMETERS = 1 << 10,
};

typedef struct {
  uint32_t longest_last;  // of the expressions that start at this token, or NO_TOKEN
  uint32_t longest_first; // of the expressions that end at this token, or NO_TOKEN
  uint32_t partner;
  uint8_t partner_end; // the byte of `partner` after the closing bracket, or 0 for its end
  uint8_t closer_size;
} TokenLinks;

typedef struct ClauseUnit ClauseUnit;
typedef struct PendingOperator PendingOperator;

// A zeroed ExpressionIndex is empty and valid. Requires what BracketMatcher requires.
typedef struct {
  BracketMatcher *brackets;
  Language language;
  uint8_t *symbols; // per dictionary entry: its symbol index plus 1, or 0 if not looked up
  uint16_t *flags;  // per token; valid if `has_tokens`
  TokenLinks *links;
  bool has_tokens;
  bool failed; // an allocation failed; tokens are then reported as part of no expression
  ClauseUnit *units;
  PendingOperator *stack;
  size_t symbol_capacity, flag_capacity, link_capacity, unit_capacity, stack_capacity;
} ExpressionIndex;

// Requires DECODE_ENTRIES.
Status expressions_reset_segment(ExpressionIndex *index, const Segment *segment, Message *message);
void expressions_reset_source(ExpressionIndex *index, BracketMatcher *brackets);
void expressions_free(ExpressionIndex *index);

uint8_t expressions_find_symbol(ExpressionIndex *index, uint32_t entry);

static inline const Symbol *expressions_get_symbol(ExpressionIndex *index, uint32_t seq) {
  uint32_t entry = token_get_entry(index->brackets->source, seq);
  uint8_t symbol = index->symbols[entry];
  return symbol_get(index->language, symbol ? symbol - 1 : expressions_find_symbol(index, entry));
}

// For these, `seq` must be a token other than trivia.
const TokenLinks *expressions_get(ExpressionIndex *index, uint32_t seq);
unsigned expressions_get_flags(ExpressionIndex *index, uint32_t seq);

static inline bool expressions_contain(ExpressionIndex *index, uint32_t first, uint32_t last) {
  return expressions_get(index, first)->longest_last == last ||
         expressions_get(index, last)->longest_first == first;
}

// Like brackets_step, but generic arguments are bracketed too and, with `groups_parameters`, so are
// the parameters of a closure. Returns NO_POSITION where brackets_step returns NO_TOKEN.
TokenPosition expressions_step(ExpressionIndex *index, TokenPosition position,
                               bool groups_parameters);
