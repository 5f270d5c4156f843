// Classifies the units of a C clause. With no symbol table, casts and declarators are recognized
// from their neighbouring tokens.
#include "query/search/clause_parser.h"

static bool has_role(const ClauseUnit *unit, SymbolRole role) { return unit->symbol->role == role; }

static bool is_type_keyword(const Symbol *symbol) {
  return symbol->role == SYMBOL_TYPE || symbol->role == SYMBOL_TAG;
}

// Whether `name` follows a convention for type names: size_t, u32, __le16, uint or ulong.
static bool is_conventional_type_name(Text name) {
  if (name.size > 2 && memcmp(name.bytes + name.size - 2, "_t", 2) == 0) return true;
  char word[8] = {};
  if (name.size >= sizeof word) return false;
  memcpy(word, name.bytes, name.size);
  const char *stem = word + strspn(word, "_");
  if (strcmp(stem, "uint") == 0 || strcmp(stem, "ulong") == 0) return true;
  size_t letter_count = strspn(stem, "usilbe");
  const char *width = stem + letter_count;
  return letter_count && letter_count <= 2 &&
         (strcmp(width, "8") == 0 || strcmp(width, "16") == 0 || strcmp(width, "32") == 0 ||
          strcmp(width, "64") == 0);
}

// Whether the parenthesized `unit`, where an operand is expected, is a cast.
static bool is_cast(ClauseParser *parser, const ClauseUnit *unit) {
  const Symbol *next = unit[1].symbol;
  if (has_role(unit - 1, SYMBOL_SIZEOF) || unit->first == unit->last) return false;
  if (symbol_is_atom(next) || next->role == SYMBOL_BRACE ||
      (next->prefix == PRECEDENCE_UNARY && !next->infix && !next->is_postfix))
    return true;
  if (next->prefix != PRECEDENCE_UNARY && next->role != SYMBOL_PARENTHESIS) return false;
  const SourceView *source = parser->index->brackets->source;
  uint32_t first = skip_trivia(source, unit->first + 1),
           last = rewind_tokens(source, unit->last, 1, unit->first);
  const Symbol *first_symbol = expressions_get_symbol(parser->index, first),
               *last_symbol = expressions_get_symbol(parser->index, last);
  if (is_type_keyword(first_symbol) || is_type_keyword(last_symbol) ||
      last_symbol->role == SYMBOL_STAR)
    return true;
  if (first_symbol->role != SYMBOL_IDENTIFIER || last_symbol->role != SYMBOL_IDENTIFIER)
    return false;
  if (first != last) return skip_trivia(source, first + 1) == last;
  return next->role == SYMBOL_PARENTHESIS ||
         is_conventional_type_name(token_get_text(source, first));
}

// Whether the * at `unit`, after an operand, declares a pointer. `is_declaration` is whether the
// operand is known to be a type, and `is_first_word` whether it starts a statement.
static bool is_pointer_declarator(const ClauseUnit *unit, bool is_declaration, bool is_first_word) {
  if (is_declaration) return true;
  const ClauseUnit *next = unit + 1 + has_role(unit + 1, SYMBOL_STAR);
  if (has_role(next, SYMBOL_IDENTIFIER))
    return has_role(next + 1, SYMBOL_ASSIGN) ||
           (is_first_word &&
            (!has_role(next + 1, SYMBOL_COMMA) || has_role(unit - 2, SYMBOL_SEMICOLON)) &&
            !next[1].symbol->infix && !has_role(next + 1, SYMBOL_CLOSER));
  return has_role(next, SYMBOL_TYPE) || has_role(next, SYMBOL_CLOSER) ||
         has_role(next, SYMBOL_COMMA);
}

// Consumes the # and the name of a directive, and the name and parameters of a macro.
static const ClauseUnit *skip_directive_head(const ClauseParser *parser) {
  const BracketMatcher *brackets = parser->index->brackets;
  const ClauseUnit *unit = parser->units;
  if (!is_in_directive(brackets, unit->first) ||
      !token_opens_directive(brackets->source, unit->first))
    return unit;
  if (token_get_directive(brackets->source, unit->first) != DIRECTIVE_DEFINE) return unit + 2;
  bool has_parameters =
      has_role(unit + 3, SYMBOL_PARENTHESIS) && !token_is_spaced(brackets->source, unit[3].first);
  return unit + 3 + has_parameters;
}

typedef struct {
  bool follows_type;      // the current operand is part of a type
  bool lists_declarators; // the clause is a declaration, so a comma precedes a declarator
} DeclarationState;

static void add_star(ClauseParser *parser, const ClauseUnit *unit, DeclarationState *state) {
  const ClauseUnit *before = unit - 1 - (unit > parser->units);
  bool is_first_word = unit == parser->units + 1 && has_role(unit - 1, SYMBOL_IDENTIFIER) &&
                       !has_role(before, SYMBOL_PARENTHESIS) && !has_role(before, SYMBOL_SQUARE);
  state->follows_type = clause_has_operand(parser)
                            ? is_pointer_declarator(unit, state->follows_type, is_first_word)
                            : state->lists_declarators && has_role(unit - 1, SYMBOL_COMMA);
  if (state->follows_type)
    clause_add_operand(parser, unit->first, unit->last);
  else
    clause_add_unit(parser, unit);
}

static void add_parentheses(ClauseParser *parser, const ClauseUnit *unit) {
  const SourceView *source = parser->index->brackets->source;
  if (has_role(unit - 1, SYMBOL_CONTROL) || has_role(unit - 1, SYMBOL_FOR)) {
    clause_add_operand(parser, unit->first, unit->last);
    clause_add_boundary(parser);
  } else if (has_role(unit - 1, SYMBOL_TYPE) && unit->last > unit->first &&
             expressions_get_symbol(parser->index, skip_trivia(source, unit->first + 1))->role ==
                 SYMBOL_STAR) {
    clause_add_operand(parser, unit->first, unit->last); // int (*function)(void)
  } else if (!clause_has_operand(parser) && is_cast(parser, unit)) {
    clause_add_prefix(parser, unit->first, unit->last,
                      has_role(unit + 1, SYMBOL_BRACE) ? PRECEDENCE_PASTE : PRECEDENCE_UNARY);
  } else {
    clause_add_unit(parser, unit);
  }
}

static void add_other_unit(ClauseParser *parser, const ClauseUnit *unit) {
  bool has_operand = clause_has_operand(parser);
  SymbolRole role = unit->symbol->role;
  if (role == SYMBOL_PARENTHESIS) {
    add_parentheses(parser, unit);
  } else if (role == SYMBOL_BRACE) {
    if (has_operand) clause_add_boundary(parser);
    clause_add_operand(parser, unit->first, unit->last);
  } else if (role == SYMBOL_QUESTION && has_operand) {
    clause_open_construct(parser, CONSTRUCT_CONDITIONAL, unit->first, PRECEDENCE_CONDITIONAL);
  } else if (role == SYMBOL_COLON && clause_is_in(parser, CONSTRUCT_CONDITIONAL)) {
    uint32_t first = clause_close_construct(parser).first;
    clause_push_operator(parser, first, unit->last, PRECEDENCE_CONDITIONAL);
  } else if (role == SYMBOL_IDENTIFIER && has_role(unit + 1, SYMBOL_IDENTIFIER) &&
             text_equal(token_get_text(parser->index->brackets->source, unit->first),
                        text_from_string("defined"))) {
    clause_add_prefix(parser, unit->first, unit->last, PRECEDENCE_UNARY);
  } else if (is_type_keyword(unit->symbol)) {
    clause_add_operand(parser, unit->first, unit->last);
  } else {
    bool is_string_part = role == SYMBOL_STRING || role == SYMBOL_HASH ||
                          (role == SYMBOL_IDENTIFIER && has_role(unit - 1, SYMBOL_STRING));
    if (has_operand && is_string_part) clause_add_infix(parser, parser->last, PRECEDENCE_PASTE);
    clause_add_unit(parser, unit);
  }
}

void clause_parse_c(ClauseParser *parser) {
  DeclarationState state = {};
  for (const ClauseUnit *unit = skip_directive_head(parser); unit < parser->units + parser->count;
       unit++) {
    if (has_role(unit, SYMBOL_STAR)) {
      add_star(parser, unit, &state);
    } else {
      add_other_unit(parser, unit);
      state.follows_type =
          is_type_keyword(unit->symbol) || (has_role(unit, SYMBOL_IDENTIFIER) &&
                                            parser->index->flags[unit->first] & TOKEN_JUXTAPOSED);
    }
    state.lists_declarators |= state.follows_type && unit <= parser->units + 1;
  }
}
