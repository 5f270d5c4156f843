#include "query/sql/formula_parser.h"

#include "query/sql/formula_type.h"

// SQLite's operator precedences, lowest first.
typedef enum {
  LEVEL_OR = 1,
  LEVEL_AND,
  LEVEL_NOT,
  LEVEL_EQUALITY,
  LEVEL_RELATION,
  LEVEL_BITS,
  LEVEL_SUM,
  LEVEL_PRODUCT,
  LEVEL_CONCATENATION,
  LEVEL_UNARY,
} Precedence;

enum { MAX_PARSE_DEPTH = 200, MAX_PATTERN_SIZE = 1000, MAX_INTEGER_DIGITS = 18 };

typedef struct {
  const char *spelling;
  Precedence precedence;
  FormulaKind kind;
  unsigned orders;
} BinaryOperator;

// An operator precedes those that are a prefix of it.
static const BinaryOperator OPERATORS[] = {
    {"->>", LEVEL_CONCATENATION, FORMULA_OPAQUE, 0},
    {"->", LEVEL_CONCATENATION, FORMULA_OPAQUE, 0},
    {"||", LEVEL_CONCATENATION, FORMULA_CONCATENATE, 0},
    {"<<", LEVEL_BITS, FORMULA_OPAQUE, 0},
    {">>", LEVEL_BITS, FORMULA_OPAQUE, 0},
    {"&", LEVEL_BITS, FORMULA_OPAQUE, 0},
    {"|", LEVEL_BITS, FORMULA_OPAQUE, 0},
    {"==", LEVEL_EQUALITY, FORMULA_COMPARE, ORDER_EQUAL},
    {"=", LEVEL_EQUALITY, FORMULA_COMPARE, ORDER_EQUAL},
    {"!=", LEVEL_EQUALITY, FORMULA_COMPARE, ORDER_LESS | ORDER_GREATER},
    {"<>", LEVEL_EQUALITY, FORMULA_COMPARE, ORDER_LESS | ORDER_GREATER},
    {"<=", LEVEL_RELATION, FORMULA_COMPARE, ORDER_LESS | ORDER_EQUAL},
    {">=", LEVEL_RELATION, FORMULA_COMPARE, ORDER_GREATER | ORDER_EQUAL},
    {"<", LEVEL_RELATION, FORMULA_COMPARE, ORDER_LESS},
    {">", LEVEL_RELATION, FORMULA_COMPARE, ORDER_GREATER},
    {"+", LEVEL_SUM, FORMULA_ADD, 0},
    {"-", LEVEL_SUM, FORMULA_SUBTRACT, 0},
    {"*", LEVEL_PRODUCT, FORMULA_MULTIPLY, 0},
    {"/", LEVEL_PRODUCT, FORMULA_DIVIDE, 0},
    {"%", LEVEL_PRODUCT, FORMULA_REMAINDER, 0},
    {"AND", LEVEL_AND, FORMULA_AND, 0},
    {"OR", LEVEL_OR, FORMULA_OR, 0},
};

static const struct {
  const char *names;
  FormulaKind kind;
} FUNCTIONS[] = {
    {"length", FORMULA_LENGTH}, {"lower", FORMULA_LOWER},
    {"upper", FORMULA_UPPER},   {"substr substring", FORMULA_SUBSTR},
    {"instr", FORMULA_INSTR},   {"coalesce ifnull", FORMULA_COALESCE},
    {"iif", FORMULA_CASE},
};

static bool is_next(const FormulaParser *parser, const char *words) {
  return parser->rest.begin < parser->rest.end && sql_is(parser->sql, parser->rest.begin, words);
}

static bool accept_word(FormulaParser *parser, const char *words) {
  bool is_accepted = is_next(parser, words);
  parser->rest.begin += is_accepted;
  return is_accepted;
}

// Returns a node for the tokens from `begin` to the current one, or null when out of memory.
static Formula *create_node(FormulaParser *parser, FormulaKind kind, size_t begin) {
  if (!ARRAY_RESERVE(parser->nodes, parser->node_capacity, parser->node_count + 1)) return nullptr;
  Formula *node = malloc(sizeof *node);
  if (node) *node = (Formula){kind, .begin = begin, .end = parser->rest.begin};
  if (node) parser->nodes[parser->node_count++] = node;
  return node;
}

// `node` and `operand` may be null, and then the result is false.
static bool add_operand(Formula *node, Formula *operand) {
  if (!node || !operand) return false;
  Formula **link = &node->operands;
  while (*link) link = &(*link)->next;
  *link = operand;
  return true;
}

static Formula *finish_node(const FormulaParser *parser, Formula *node) {
  if (!node) return nullptr;
  node->end = parser->rest.begin;
  formula_infer_type(node);
  return node;
}

static Formula *create_constant(FormulaParser *parser, Scalar value, size_t begin) {
  Formula *node = create_node(parser, FORMULA_CONSTANT, begin);
  if (node) node->constant = value;
  return finish_node(parser, node);
}

static Formula *apply_unary(FormulaParser *parser, FormulaKind kind, size_t begin,
                            Formula *operand) {
  Formula *node = create_node(parser, kind, begin);
  return add_operand(node, operand) ? finish_node(parser, node) : nullptr;
}

static Formula *parse_expression(FormulaParser *parser, unsigned min_precedence);

static bool parse_operands(FormulaParser *parser, Formula *node) {
  do {
    if (!add_operand(node, parse_expression(parser, LEVEL_OR))) return false;
  } while (accept_word(parser, ","));
  return true;
}

static bool skip_subquery(FormulaParser *parser) {
  if (!sql_is_subquery(parser->sql, parser->rest.begin)) return false;
  parser->rest.begin = sql_skip(parser->sql, parser->rest.begin);
  return true;
}

static Formula *parse_number(FormulaParser *parser) {
  size_t begin = parser->rest.begin++;
  Text number = sql_get_name(parser->sql, begin);
  if ((number.bytes[number.size - 1] | 0x20) == 'e') return nullptr; // 1e+5 is three tokens
  if (number.size > MAX_INTEGER_DIGITS ||
      strspn((const char *)number.bytes, "0123456789") != number.size)
    return create_node(parser, FORMULA_OPAQUE, begin);
  return create_constant(
      parser, make_integer_scalar(strtoll((const char *)number.bytes, nullptr, 10)), begin);
}

static Formula *parse_string(FormulaParser *parser) {
  size_t begin = parser->rest.begin++;
  Text text = sql_unquote(parser->sql, begin, &parser->strings);
  return text.bytes ? create_constant(parser, make_text_scalar(text), begin) : nullptr;
}

static Formula *parse_case(FormulaParser *parser) {
  Formula *node = create_node(parser, FORMULA_CASE, parser->rest.begin++);
  if (!is_next(parser, "WHEN")) {
    if (!add_operand(node, parse_expression(parser, LEVEL_OR))) return nullptr;
    node->kind = FORMULA_SWITCH;
  }
  do {
    if (!accept_word(parser, "WHEN") || !add_operand(node, parse_expression(parser, LEVEL_OR)) ||
        !accept_word(parser, "THEN") || !add_operand(node, parse_expression(parser, LEVEL_OR)))
      return nullptr;
  } while (is_next(parser, "WHEN"));
  if (accept_word(parser, "ELSE") && !add_operand(node, parse_expression(parser, LEVEL_OR)))
    return nullptr;
  return accept_word(parser, "END") ? finish_node(parser, node) : nullptr;
}

// Also parses CAST and EXISTS. The contents of OVER are skipped.
static Formula *parse_call(FormulaParser *parser) {
  const SqlText *sql = parser->sql;
  size_t name = parser->rest.begin++, close = sql_skip(sql, name + 1) - 1;
  Formula *node = create_node(parser, FORMULA_OPAQUE, name);
  if (!node || skip_subquery(parser)) return finish_node(parser, node);
  parser->rest.begin++;
  if (!accept_word(parser, "DISTINCT *"))
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
      if (sql_is(sql, name, FUNCTIONS[i].names)) node->kind = FUNCTIONS[i].kind;
  if (!is_next(parser, ")") && !parse_operands(parser, node)) return nullptr;
  if (sql_is(sql, name, "CAST") && is_next(parser, "AS")) parser->rest.begin = close;
  if (!accept_word(parser, ")")) return nullptr;
  if (accept_word(parser, "FILTER") && !(accept_word(parser, "(") && accept_word(parser, "WHERE") &&
                                         parse_operands(parser, node) && accept_word(parser, ")")))
    return nullptr;
  if (accept_word(parser, "OVER")) parser->rest.begin = sql_skip(sql, parser->rest.begin);
  return finish_node(parser, node);
}

SqlRange sql_get_reference(const SqlText *sql, size_t index) {
  SqlRange reference = {index, index + 1};
  while (sql_is(sql, reference.end, ".")) reference.end += 2;
  return reference;
}

static Formula *parse_reference(FormulaParser *parser) {
  SqlRange reference = sql_get_reference(parser->sql, parser->rest.begin);
  parser->rest.begin = reference.end;
  int input = parser->resolve_input(parser->context, parser->sql, reference);
  Formula *node = create_node(parser, input < 0 ? FORMULA_OPAQUE : FORMULA_INPUT, reference.begin);
  if (node && input >= 0) node->inputs = get_column_bit((size_t)input);
  return finish_node(parser, node);
}

static Formula *parse_parenthesized(FormulaParser *parser) {
  Formula *row = create_node(parser, FORMULA_OPAQUE, parser->rest.begin);
  if (skip_subquery(parser)) return finish_node(parser, row);
  if (!accept_word(parser, "(") || !parse_operands(parser, row) || !accept_word(parser, ")"))
    return nullptr;
  return row->operands->next ? finish_node(parser, row) : row->operands;
}

static Formula *parse_negation(FormulaParser *parser) {
  size_t begin = parser->rest.begin++;
  Formula *operand = parse_expression(parser, LEVEL_UNARY);
  if (operand && operand->kind == FORMULA_CONSTANT && operand->type == SCALAR_INTEGER)
    return create_constant(parser, make_integer_scalar(-operand->constant.integer), begin);
  return apply_unary(parser, FORMULA_OPAQUE, begin, operand);
}

static Formula *parse_operand(FormulaParser *parser) {
  const SqlText *sql = parser->sql;
  size_t begin = parser->rest.begin;
  if (begin >= parser->rest.end) return nullptr;
  if (accept_word(parser, "NOT"))
    return apply_unary(parser, FORMULA_NOT, begin, parse_expression(parser, LEVEL_NOT));
  if (accept_word(parser, "+ ~"))
    return apply_unary(parser, FORMULA_OPAQUE, begin, parse_expression(parser, LEVEL_UNARY));
  if (accept_word(parser, "NULL")) return create_constant(parser, (Scalar){}, begin);
  if (is_next(parser, "-")) return parse_negation(parser);
  if (is_next(parser, "CASE")) return parse_case(parser);
  SqlTokenType type = sql->tokens[begin].type;
  if (type == SQL_SYMBOL) return parse_parenthesized(parser);
  if (type == SQL_NUMBER) return parse_number(parser);
  if (type == SQL_STRING && !sql_is(sql, begin + 1, ".")) return parse_string(parser);
  return sql_is(sql, begin + 1, "(") ? parse_call(parser) : parse_reference(parser);
}

// A list of literals of the type of `node`'s operand becomes its `members`.
static Formula *parse_list(FormulaParser *parser, Formula *node) {
  node->kind = FORMULA_OPAQUE;
  if (skip_subquery(parser)) return node;
  if (!accept_word(parser, "(")) return nullptr;
  Formula *last = node->operands;
  bool has_only_literals = true;
  do {
    last->next = parse_expression(parser, LEVEL_OR);
    last = last->next;
    if (!last) return nullptr;
    has_only_literals &=
        last->kind == FORMULA_CONSTANT && last->type && last->type == node->operands->type;
  } while (accept_word(parser, ","));
  if (!accept_word(parser, ")")) return nullptr;
  if (!has_only_literals) return node;
  node->kind = FORMULA_IN;
  for (const Formula *member = take_pointer(&node->operands->next); member; member = member->next)
    if (!encode_text(&node->members, scalar_get_bytes(&member->constant), &(uint32_t){0}))
      return nullptr;
  return node;
}

// SQLite reports an invalid pattern itself.
static Formula *parse_pattern(FormulaParser *parser, Formula *node, PredicateKind kind) {
  Formula *pattern = parse_expression(parser, LEVEL_RELATION);
  if (pattern && pattern->kind == FORMULA_CONSTANT && pattern->type == SCALAR_TEXT &&
      pattern->constant.text.size <= MAX_PATTERN_SIZE &&
      text_predicates_add(&node->pattern, kind, pattern->constant.text, &(Message){}) ==
          STATUS_OK) {
    node->kind = FORMULA_MATCH;
    return node;
  }
  return add_operand(node, pattern) ? node : nullptr;
}

// Parses what follows the left operand of `node` and any NOT, and sets `is_negated` for IS NOT.
static Formula *parse_test(FormulaParser *parser, Formula *node, bool *is_negated) {
  if (accept_word(parser, "IN")) return parse_list(parser, node);
  if (accept_word(parser, "LIKE")) return parse_pattern(parser, node, PREDICATE_LIKE);
  if (accept_word(parser, "GLOB")) return parse_pattern(parser, node, PREDICATE_GLOB);
  if (accept_word(parser, "REGEXP")) return parse_pattern(parser, node, PREDICATE_REGEX);
  node->kind = is_next(parser, "BETWEEN") ? FORMULA_BETWEEN : FORMULA_IS;
  *is_negated |= is_next(parser, "NOTNULL");
  if (accept_word(parser, "ISNULL NOTNULL NULL"))
    return add_operand(node, create_constant(parser, (Scalar){}, parser->rest.begin)) ? node
                                                                                      : nullptr;
  if (accept_word(parser, "IS"))
    *is_negated = accept_word(parser, "NOT");
  else if (!accept_word(parser, "BETWEEN") ||
           !add_operand(node, parse_expression(parser, LEVEL_NOT)) || !accept_word(parser, "AND"))
    return nullptr;
  return add_operand(node, parse_expression(parser, LEVEL_RELATION)) ? node : nullptr;
}

// Sets `token_count` to that of the operator.
static const BinaryOperator *find_operator(const FormulaParser *parser, size_t *token_count) {
  if (parser->rest.begin >= parser->rest.end) return nullptr;
  SqlToken token = parser->sql->tokens[parser->rest.begin];
  bool is_symbol = token.type == SQL_SYMBOL;
  for (size_t i = 0; i < COUNT_OF(OPERATORS); i++) {
    const char *spelling = OPERATORS[i].spelling;
    *token_count = is_symbol ? strlen(spelling) : 1;
    if (is_symbol ? strncmp(parser->sql->bytes + token.begin, spelling, *token_count) == 0
                  : is_next(parser, spelling))
      return &OPERATORS[i];
  }
  return nullptr;
}

// Returns the operation on `left` that starts at the next token, or `left` if there is none.
static Formula *parse_operation(FormulaParser *parser, unsigned min_precedence, size_t begin,
                                Formula *left) {
  size_t token_count;
  const BinaryOperator *binary = find_operator(parser, &token_count);
  bool is_test = is_next(parser, "NOT IN LIKE GLOB REGEXP BETWEEN IS ISNULL NOTNULL");
  if (binary ? binary->precedence < min_precedence : !is_test || LEVEL_EQUALITY < min_precedence)
    return left;
  Formula *node = create_node(parser, binary ? binary->kind : FORMULA_OPAQUE, begin);
  if (!add_operand(node, left)) return nullptr;
  if (binary) {
    parser->rest.begin += token_count;
    node->orders = binary->orders;
    Formula *right = parse_expression(parser, binary->precedence + 1);
    return add_operand(node, right) ? finish_node(parser, node) : nullptr;
  }
  bool is_negated = accept_word(parser, "NOT");
  node = finish_node(parser, parse_test(parser, node, &is_negated));
  if (!node || !is_negated) return node;
  node->is_implicit = true;
  return apply_unary(parser, FORMULA_NOT, begin, node);
}

static Formula *parse_expression(FormulaParser *parser, unsigned min_precedence) {
  size_t begin = parser->rest.begin;
  Formula *node = ++parser->depth <= MAX_PARSE_DEPTH ? parse_operand(parser) : nullptr;
  for (Formula *left = nullptr; node && node != left;) {
    left = node;
    node = left->height < MAX_PARSE_DEPTH ? parse_operation(parser, min_precedence, begin, left)
                                          : nullptr;
  }
  parser->depth--;
  return node;
}

const Formula *formula_parse(FormulaParser *parser, SqlRange range) {
  parser->rest = range;
  const Formula *formula = parse_expression(parser, LEVEL_OR);
  return parser->rest.begin == range.end ? formula : nullptr;
}

void formula_parser_free(FormulaParser *parser) {
  for (size_t i = 0; i < parser->node_count; i++) {
    text_set_free(&parser->nodes[i]->members);
    text_predicates_free(&parser->nodes[i]->pattern);
    free(parser->nodes[i]);
  }
  free(parser->nodes);
  arena_free(&parser->strings);
  *parser = (FormulaParser){};
}
