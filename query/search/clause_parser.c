#include "query/search/clause_parser.h"

void clause_set_operand(ClauseParser *parser, uint32_t first, uint32_t last) {
  parser->index->links[first].longest_last = parser->last = last;
  parser->index->links[last].longest_first = parser->first = first;
}

PendingOperator *clause_push_operator(ClauseParser *parser, uint32_t first, uint32_t last,
                                      Precedence precedence) {
  PendingOperator *pending = &parser->index->stack[parser->depth++];
  *pending = (PendingOperator){first, last, .precedence = (uint8_t)precedence};
  parser->first = NO_TOKEN;
  return pending;
}

// Completes the pending operators that bind more tightly than an operator of `precedence`.
static void reduce_operators(ClauseParser *parser, Precedence precedence) {
  bool is_right_associative =
      precedence == PRECEDENCE_ASSIGNMENT ||
      (precedence == PRECEDENCE_CONDITIONAL && parser->index->language == LANGUAGE_C);
  for (; parser->depth > parser->construct_depth; parser->depth--) {
    const PendingOperator *pending = &parser->index->stack[parser->depth - 1];
    if (pending->precedence < precedence + is_right_associative) break;
    if (clause_has_operand(parser))
      clause_set_operand(parser, pending->first, parser->last);
    else if (pending->is_optional)
      clause_set_operand(parser, pending->first, pending->last);
  }
}

PendingOperator *clause_add_infix(ClauseParser *parser, uint32_t last, Precedence precedence) {
  reduce_operators(parser, precedence);
  return clause_push_operator(parser, parser->first, last, precedence);
}

void clause_add_postfix(ClauseParser *parser, uint32_t last) {
  reduce_operators(parser, PRECEDENCE_POSTFIX);
  clause_set_operand(parser, parser->first, last);
}

void clause_add_boundary(ClauseParser *parser) {
  reduce_operators(parser, PRECEDENCE_NONE);
  parser->first = NO_TOKEN;
}

// Sets the flags of token `seq`, which starts an operand.
static void begin_operand(ClauseParser *parser, uint32_t seq) {
  uint16_t *flags = parser->index->flags;
  if (clause_has_operand(parser)) {
    reduce_operators(parser, PRECEDENCE_JUMP);
    flags[parser->first] |= TOKEN_SPECIFIER;
    flags[seq] |= TOKEN_JUXTAPOSED;
    clause_add_infix(parser, parser->last, PRECEDENCE_DECLARATION);
  }
  if (parser->depth == parser->construct_depth) return;
  flags[seq] |= parser->index->stack[parser->depth - 1].precedence == PRECEDENCE_DECLARATION
                    ? TOKEN_DECLARED
                    : TOKEN_FOLLOWS_OPERATOR;
}

void clause_add_operand(ClauseParser *parser, uint32_t first, uint32_t last) {
  begin_operand(parser, first);
  clause_set_operand(parser, first, last);
}

PendingOperator *clause_add_prefix(ClauseParser *parser, uint32_t first, uint32_t last,
                                   Precedence precedence) {
  begin_operand(parser, first);
  return clause_push_operator(parser, first, last, precedence);
}

void clause_add_unit(ClauseParser *parser, const ClauseUnit *unit) {
  const Symbol *symbol = unit->symbol;
  bool has_operand = clause_has_operand(parser);
  if (symbol_is_atom(symbol)) {
    if (unit[-1].symbol->role == SYMBOL_MEMBER) parser->index->flags[unit->first] |= TOKEN_MEMBER;
    clause_add_operand(parser, unit->first, unit->last);
  } else if (has_operand && (symbol->is_postfix || symbol_is_opener(symbol))) {
    clause_add_postfix(parser, unit->last);
  } else if (symbol_is_opener(symbol)) {
    clause_add_operand(parser, unit->first, unit->last);
  } else if (has_operand && symbol->infix) {
    clause_add_infix(parser, unit->last, symbol->infix)->is_optional = symbol->role == SYMBOL_RANGE;
  } else if (symbol->prefix) {
    if (symbol->role == SYMBOL_JUMP && has_operand) clause_add_boundary(parser);
    clause_add_prefix(parser, unit->first, unit->last, symbol->prefix)->is_optional =
        symbol->role == SYMBOL_RANGE || symbol->role == SYMBOL_JUMP;
  } else {
    clause_add_boundary(parser);
  }
}

PendingOperator *clause_open_construct(ClauseParser *parser, Construct construct, uint32_t seq,
                                       Precedence precedence) {
  PendingOperator *pending = precedence ? clause_add_infix(parser, seq, precedence)
                                        : clause_add_prefix(parser, seq, seq, precedence);
  pending->construct = (uint8_t)construct;
  pending->outer = parser->construct_depth;
  parser->construct_depth = (uint32_t)parser->depth;
  return pending;
}

PendingOperator clause_close_construct(ClauseParser *parser) {
  clause_add_boundary(parser);
  PendingOperator construct = parser->index->stack[--parser->depth];
  parser->construct_depth = construct.outer;
  return construct;
}
