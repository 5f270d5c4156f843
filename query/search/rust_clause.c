// Classifies the units of a Rust clause: generic arguments, closures, blocks and keywords.
#include "query/search/clause_parser.h"

static bool has_role(const ClauseUnit *unit, SymbolRole role) { return unit->symbol->role == role; }

static Text get_unit_text(const ClauseParser *parser, const ClauseUnit *unit) {
  return token_get_text(parser->index->brackets->source, unit->first);
}

static bool has_text(const ClauseParser *parser, const ClauseUnit *unit, const char *text) {
  return text_equal(get_unit_text(parser, unit), text_from_string(text));
}

// The number of angle brackets at the start of the token: 2 for << and >>=.
static uint8_t count_angles(const ClauseParser *parser, const ClauseUnit *unit) {
  Text text = get_unit_text(parser, unit);
  return text.size > 1 && text.bytes[1] == text.bytes[0] ? 2 : 1;
}

static bool may_end_value(const ClauseUnit *unit) {
  return symbol_is_atom(unit->symbol) || symbol_is_opener(unit->symbol);
}

// Whether `unit` can occur between the angle brackets of generic arguments.
static bool is_type_syntax(const ClauseUnit *unit) {
  if (!unit->symbol->occurs_in_types) return false;
  bool is_binary = may_end_value(unit - 1) && !has_role(unit - 1, SYMBOL_LIFETIME);
  if (has_role(unit, SYMBOL_BRACE)) return !is_binary;
  if (has_role(unit, SYMBOL_STAR) && has_role(unit - 1, SYMBOL_PARENTHESIS)) return true; // $(..)*
  return !is_binary || !unit->symbol->infix || unit->symbol->prefix != PRECEDENCE_UNARY;
}

// In `f(a < b, c > d)` the > is followed by an operand, which cannot follow a named type.
static bool is_comparison(const ClauseUnit *opener, const ClauseUnit *closer) {
  return has_role(opener - 1, SYMBOL_IDENTIFIER) && symbol_is_atom(closer[1].symbol);
}

// Sets `angle_count` of the < and > tokens that pair up with only type syntax between them.
static void pair_angle_brackets(ClauseParser *parser) {
  PendingOperator *stack = parser->index->stack; // `first` is a unit index
  size_t depth = 0;
  for (ClauseUnit *unit = parser->units; unit < parser->units + parser->count; unit++) {
    if (has_role(unit, SYMBOL_LESS)) {
      bool is_operator = may_end_value(unit - 1) && unit > parser->units &&
                         !has_role(unit - 1, SYMBOL_IDENTIFIER) &&
                         !has_role(unit - 1, SYMBOL_BRACE) && !has_role(unit - 1, SYMBOL_LIFETIME);
      if (is_operator) depth = 0;
      for (uint8_t i = is_operator ? 0 : count_angles(parser, unit); i > 0; i--)
        stack[depth++].first = (uint32_t)(unit - parser->units);
    } else if (has_role(unit, SYMBOL_GREATER)) {
      uint8_t count = count_angles(parser, unit);
      for (; depth && unit->angle_count < count; unit->angle_count++) {
        ClauseUnit *opener = parser->units + stack[--depth].first;
        bool is_outermost = unit->angle_count + 1 == count;
        bool has_equals = get_unit_text(parser, unit).size > count;
        if (is_outermost && is_comparison(opener, unit) &&
            (!has_equals || !has_role(opener - 2, SYMBOL_COLON)))
          break;
        opener->angle_count++;
      }
      if (unit->angle_count < count) depth = 0;
    } else if (!is_type_syntax(unit)) {
      depth = 0;
    }
  }
}

static void open_generics(ClauseParser *parser, const ClauseUnit *unit) {
  for (uint8_t i = 0; i < unit->angle_count; i++)
    clause_open_construct(parser, CONSTRUCT_GENERICS, unit->first,
                          clause_has_operand(parser) ? PRECEDENCE_POSTFIX : PRECEDENCE_NONE);
}

static void close_generics(ClauseParser *parser, const ClauseUnit *unit) {
  ExpressionIndex *index = parser->index;
  size_t size = get_unit_text(parser, unit).size;
  for (uint8_t byte = 1; byte <= unit->angle_count; byte++) {
    while (parser->construct_depth && !clause_is_in(parser, CONSTRUCT_GENERICS))
      clause_close_construct(parser);
    if (!parser->construct_depth) return;
    PendingOperator generics = clause_close_construct(parser);
    clause_set_operand(parser, generics.first, unit->last);
    index->flags[generics.last] |= TOKEN_OPENS_GENERICS;
    index->links[generics.last].partner = unit->last;
    index->links[generics.last].partner_end = byte < size ? byte : 0;
    index->flags[unit->last] |= TOKEN_CLOSES_GENERICS;
    index->links[unit->last].closer_size = byte;
  }
  if (unit->angle_count < size) clause_add_infix(parser, unit->last, PRECEDENCE_ASSIGNMENT);
}

static void add_pipe(ClauseParser *parser, const ClauseUnit *unit) {
  if (clause_is_in(parser, CONSTRUCT_PARAMETERS)) {
    uint32_t opener = clause_close_construct(parser).first;
    parser->index->flags[opener] |= TOKEN_OPENS_PARAMETERS;
    parser->index->links[opener].partner = unit->last;
    parser->index->flags[unit->last] |= TOKEN_CLOSES_PARAMETERS;
    clause_push_operator(parser, opener, unit->last, PRECEDENCE_JUMP);
  } else if (clause_has_operand(parser)) {
    clause_add_unit(parser, unit);
  } else {
    clause_open_construct(parser, CONSTRUCT_PARAMETERS, unit->first, PRECEDENCE_NONE);
  }
}

typedef struct {
  bool at_statement; // the next unit starts a statement, or follows only modifiers that did
  bool in_else;      // it follows the `else` of an if expression
} StatementState;

// Whether the braces at `unit` are the block of the innermost construct.
static bool is_construct_body(const ClauseParser *parser, const ClauseUnit *unit) {
  if (clause_is_in(parser, CONSTRUCT_ITEM)) return true;
  return clause_is_in(parser, CONSTRUCT_CONTROL) && !clause_get_construct(parser)->in_pattern &&
         (clause_has_operand(parser) || has_role(unit - 1, SYMBOL_RANGE));
}

// A block that starts a statement also ends it, unless the next token can only continue it.
static void add_braces(ClauseParser *parser, const ClauseUnit *unit, StatementState *state) {
  bool is_statement = state->at_statement;
  bool is_body = is_construct_body(parser, unit);
  if (is_body) {
    PendingOperator construct = clause_close_construct(parser);
    clause_set_operand(parser, unit->first, unit->last);
    clause_set_operand(parser, construct.first, unit->last);
    is_statement = construct.is_statement;
  } else {
    is_statement |= has_role(unit - 1, SYMBOL_BANG) && !parser->depth;
    clause_add_unit(parser, unit);
  }
  const Symbol *next = unit[1].symbol;
  state->in_else = is_body && next->role == SYMBOL_ELSE;
  bool is_continued =
      next->role == SYMBOL_QUESTION || (next->infix && !next->prefix && next->role != SYMBOL_LESS);
  state->at_statement = is_statement && !is_continued;
  if (state->at_statement && !state->in_else) clause_add_boundary(parser);
}

static void open_block_construct(ClauseParser *parser, const ClauseUnit *unit, Construct construct,
                                 bool is_statement) {
  if (clause_has_operand(parser)) clause_add_boundary(parser);
  PendingOperator *pending = clause_open_construct(parser, construct, unit->first, PRECEDENCE_NONE);
  pending->is_statement = is_statement;
  pending->in_pattern = has_role(unit, SYMBOL_FOR);
}

// Adds a prefix such as `&'a mut` or `*const` as one operator. Returns its last unit.
static const ClauseUnit *add_pointer_prefix(ClauseParser *parser, const ClauseUnit *unit) {
  const ClauseUnit *last = unit + has_role(unit + 1, SYMBOL_LIFETIME);
  if (has_role(last + 1, SYMBOL_IDENTIFIER) && has_role(last + 2, SYMBOL_MODIFIER) &&
      has_text(parser, last + 1, "raw"))
    last++;
  if (has_role(last + 1, SYMBOL_MODIFIER) && !has_role(last + 2, SYMBOL_BRACE) &&
      (has_text(parser, last + 1, "mut") || has_text(parser, last + 1, "const")))
    last++;
  clause_add_prefix(parser, unit->first, last->last, PRECEDENCE_UNARY);
  return last;
}

static const ClauseUnit *add_modifier(ClauseParser *parser, const ClauseUnit *unit) {
  const ClauseUnit *next = unit + 1 + has_role(unit + 1, SYMBOL_MODIFIER);
  bool is_mutability = has_text(parser, unit, "mut");
  if (clause_has_operand(parser)) clause_add_boundary(parser);
  const ClauseUnit *last =
      unit + (has_role(unit + 1, SYMBOL_STRING) ||
              (has_role(unit + 1, SYMBOL_PARENTHESIS) && has_text(parser, unit, "pub")));
  bool is_expression =
      !is_mutability && (has_role(next, SYMBOL_BRACE) || next->symbol->prefix == PRECEDENCE_JUMP);
  clause_add_prefix(parser, unit->first, last->last,
                    is_expression ? PRECEDENCE_PASTE : PRECEDENCE_DECLARATION);
  return last;
}

static void set_in_pattern(ClauseParser *parser, bool in_pattern) {
  if (clause_is_in(parser, CONSTRUCT_CONTROL))
    clause_get_construct(parser)->in_pattern = in_pattern;
}

// Adds the = of `let` in a condition, which binds more tightly than the && of a chain.
static void add_let_assignment(ClauseParser *parser, const ClauseUnit *unit) {
  set_in_pattern(parser, false);
  clause_add_unit(parser, unit);
  PendingOperator *stack = parser->index->stack;
  for (size_t depth = parser->depth;
       depth > parser->construct_depth && stack[depth - 1].precedence <= PRECEDENCE_ASSIGNMENT;
       depth--)
    stack[depth - 1].precedence = PRECEDENCE_LET;
}

// Adds a unit after which no statement starts. Returns the last unit that it consumed.
static const ClauseUnit *add_expression_unit(ClauseParser *parser, const ClauseUnit *unit,
                                             bool at_statement) {
  bool has_operand = clause_has_operand(parser);
  SymbolRole role = unit->symbol->role;
  bool is_turbofish = role == SYMBOL_MEMBER && has_role(unit + 1, SYMBOL_LESS);
  if (unit->angle_count) {
    (role == SYMBOL_LESS ? open_generics : close_generics)(parser, unit);
  } else if (role == SYMBOL_PIPE) {
    add_pipe(parser, unit);
  } else if ((role == SYMBOL_AMPERSAND || role == SYMBOL_STAR) && !has_operand) {
    return add_pointer_prefix(parser, unit);
  } else if (role == SYMBOL_BANG && has_operand) {
    if (!symbol_is_opener(unit[1].symbol)) clause_add_boundary(parser); // macro_rules! name
  } else if ((role == SYMBOL_FOR && unit[1].angle_count && !has_operand) ||
             (role == SYMBOL_FN && has_role(unit + 1, SYMBOL_PARENTHESIS)) ||
             (role == SYMBOL_BANG && has_role(unit - 1, SYMBOL_ARROW))) {
    clause_add_operand(parser, unit->first, unit->last); // the types for<'a> F, fn() and !
  } else if (role == SYMBOL_ARROW && !has_operand) {
    open_block_construct(parser, unit, CONSTRUCT_ITEM, false); // the return type of a closure
  } else if (role == SYMBOL_ASSIGN && clause_is_in(parser, CONSTRUCT_CONTROL) &&
             clause_get_construct(parser)->in_pattern) {
    add_let_assignment(parser, unit);
  } else if (role == SYMBOL_CONTROL ||
             (role == SYMBOL_FOR && !clause_is_in(parser, CONSTRUCT_ITEM))) {
    open_block_construct(parser, unit, CONSTRUCT_CONTROL, at_statement);
  } else if (role == SYMBOL_TAG || (role == SYMBOL_IMPL && (at_statement || has_operand)) ||
             role == SYMBOL_FN) {
    open_block_construct(parser, unit, CONSTRUCT_ITEM, true);
  } else if (role == SYMBOL_IMPL) {
    clause_add_prefix(parser, unit->first, unit->last, PRECEDENCE_RUST_COMPARISON);
  } else if (role == SYMBOL_LET) {
    if (has_operand) clause_add_boundary(parser);
    set_in_pattern(parser, true);
    clause_add_prefix(parser, unit->first, unit->last, PRECEDENCE_DECLARATION);
  } else if (!is_turbofish) {
    if (role == SYMBOL_IN) set_in_pattern(parser, false);
    clause_add_unit(parser, unit);
  }
  return unit;
}

static const ClauseUnit *add_statement_unit(ClauseParser *parser, const ClauseUnit *unit,
                                            StatementState *state) {
  const ClauseUnit *attribute = unit + 1 + has_role(unit + 1, SYMBOL_BANG);
  if (has_role(unit, SYMBOL_HASH) && has_role(attribute, SYMBOL_SQUARE)) {
    if (clause_has_operand(parser)) clause_add_boundary(parser);
    return attribute;
  }
  if (has_role(unit, SYMBOL_MODIFIER)) return add_modifier(parser, unit);
  if (has_role(unit, SYMBOL_BRACE)) {
    add_braces(parser, unit, state);
  } else if (has_role(unit, SYMBOL_ELSE) && state->in_else) {
    clause_add_infix(parser, unit->last, PRECEDENCE_PASTE);
    state->in_else = false;
  } else if (has_role(unit, SYMBOL_ARM)) {
    while (parser->construct_depth) clause_close_construct(parser); // a guard has no block
    clause_add_boundary(parser);
    state->at_statement = true;
  } else if (state->at_statement && has_role(unit, SYMBOL_LIFETIME) &&
             has_role(unit + 1, SYMBOL_COLON)) {
    return unit + 1; // a label
  } else {
    unit = add_expression_unit(parser, unit, state->at_statement);
    state->at_statement = false;
  }
  return unit;
}

void clause_parse_rust(ClauseParser *parser) {
  pair_angle_brackets(parser);
  const ClauseUnit *unit = parser->units;
  StatementState state = {.at_statement = !has_role(unit - 1, SYMBOL_PARENTHESIS) &&
                                          !has_role(unit - 1, SYMBOL_SQUARE)};
  for (; unit < parser->units + parser->count; unit++)
    unit = add_statement_unit(parser, unit, &state);
}
