// The operator-precedence parser behind ExpressionIndex. Each language classifies the units of a
// clause from left to right, and calls these functions, which record every expression.
#pragma once

#include "query/search/expression_index.h"

// A token, or a bracketed group.
struct ClauseUnit {
  uint32_t first, last;
  const Symbol *symbol;
  uint8_t angle_count; // the generic argument lists that the token opens or closes
};

// A construct that is delimited by tokens other than brackets.
typedef enum {
  CONSTRUCT_NONE,
  CONSTRUCT_CONDITIONAL, // from ? to :
  CONSTRUCT_GENERICS,
  CONSTRUCT_PARAMETERS, // of a closure
  CONSTRUCT_CONTROL,    // from if, while, for or match to the end of its block
  CONSTRUCT_ITEM,       // from fn, impl or struct to the end of its block
} Construct;

// An operator that awaits its right operand, or an open construct.
struct PendingOperator {
  uint32_t first; // of its left operand, or of the operator if it has none
  uint32_t last;  // of the operator
  uint32_t outer; // for a construct, the previous value of `construct_depth`
  uint8_t precedence, construct;
  bool is_optional;  // it is complete without a right operand
  bool is_statement; // the construct starts a statement
  bool in_pattern;   // the construct is between `let` and `=`, or between `for` and `in`
};

typedef struct {
  ExpressionIndex *index;
  ClauseUnit *units; // preceded by the token before the clause, and followed by boundaries
  size_t count;
  size_t depth;             // of index->stack
  uint32_t construct_depth; // `depth` after the innermost open construct was pushed, or 0
  uint32_t first, last;     // the current operand; `first` is NO_TOKEN if one is expected
} ClauseParser;

// The number of boundary units after the last unit of a clause.
enum { CLAUSE_LOOKAHEAD = 4 };

static inline bool clause_has_operand(const ClauseParser *parser) {
  return parser->first != NO_TOKEN;
}

// The innermost open construct, or null.
static inline PendingOperator *clause_get_construct(const ClauseParser *parser) {
  return parser->construct_depth ? &parser->index->stack[parser->construct_depth - 1] : nullptr;
}

static inline bool clause_is_in(const ClauseParser *parser, Construct construct) {
  return parser->construct_depth && clause_get_construct(parser)->construct == construct;
}

// After an operand, these two start another word of a declaration.
void clause_add_operand(ClauseParser *parser, uint32_t first, uint32_t last);
PendingOperator *clause_add_prefix(ClauseParser *parser, uint32_t first, uint32_t last,
                                   Precedence precedence);
// These two require an operand.
PendingOperator *clause_add_infix(ClauseParser *parser, uint32_t last, Precedence precedence);
void clause_add_postfix(ClauseParser *parser, uint32_t last);
// Ends every expression in the innermost open construct.
void clause_add_boundary(ClauseParser *parser);
// Adds a unit as its table row says: an atom, a postfix, infix or prefix operator, or a boundary.
void clause_add_unit(ClauseParser *parser, const ClauseUnit *unit);

// Opens a construct at token `seq`. If `precedence` is not PRECEDENCE_NONE, the construct is an
// operator whose left operand is the current one.
PendingOperator *clause_open_construct(ClauseParser *parser, Construct construct, uint32_t seq,
                                       Precedence precedence);
// Closes the innermost construct and returns it. No operand is current afterwards.
PendingOperator clause_close_construct(ClauseParser *parser);
// Makes [first, last] the current operand, and records it.
void clause_set_operand(ClauseParser *parser, uint32_t first, uint32_t last);
PendingOperator *clause_push_operator(ClauseParser *parser, uint32_t first, uint32_t last,
                                      Precedence precedence);

void clause_parse_c(ClauseParser *parser);
void clause_parse_rust(ClauseParser *parser);
