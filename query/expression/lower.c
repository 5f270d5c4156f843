#include "query/expression/lower.h"

#include <locale.h>
#include <math.h>

// Lanes are too narrow for file_id, so an expression can read only the columns after it.
enum { FIRST_COLUMN = TOKEN_FILE_ID + 1, DOMAIN_STRIDE = 8 };

// A nullable number is signed, so that NULL reads as -1.
static LaneType get_lane_type(ColumnDescriptor column) {
  if (column.trait == TRAIT_BOOLEAN) return TYPE_BOOL;
  return column.trait == TRAIT_NULLABLE && column.domain == DOMAIN_NUMBER ? TYPE_I32 : TYPE_U32;
}

static Status read_float(LoweringContext *lowering, MetricToken token, LaneValue *value) {
  locale_t c_locale = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0); // the decimal point is '.'
  if (!c_locale) return fail_no_memory(lowering->message);
  char *end;
  value->f = strtof_l(token.text, &end, c_locale);
  freelocale(c_locale);
  if (end + ((*end | 0x20) == 'f') != token.text + token.size)
    return fail_at_token(lowering, token, "%.*s is not a number", FORMAT_TOKEN(token));
  if (isinf(value->f))
    return fail_at_token(lowering, token, "%.*s is too large for f32", FORMAT_TOKEN(token));
  return STATUS_OK;
}

static Status read_number(LoweringContext *lowering, MetricToken token, LaneType *type,
                          LaneValue *value) {
  bool binary = token.text[0] == '0' && (token.text[1] | 0x20) == 'b' && token.size > 2;
  char *end;
  unsigned long long integer = strtoull(token.text + (binary ? 2 : 0), &end, binary ? 2 : 0);
  bool suffixed = (*end | 0x20) == 'u';
  if (end + suffixed != token.text + token.size) {
    *type = TYPE_F32;
    if (strspn(token.text, "0123456789") < token.size) return read_float(lowering, token, value);
    return fail_at_token(lowering, token, "%.*s begins with 0, but is not octal",
                         FORMAT_TOKEN(token));
  }
  if (integer > UINT32_MAX)
    return fail_at_token(lowering, token, "%.*s is too large for 32 bits", FORMAT_TOKEN(token));
  *type = suffixed || integer > INT32_MAX ? TYPE_U32 : TYPE_I32;
  value->u = (uint32_t)integer;
  return STATUS_OK;
}

Status lower_leaf(LoweringContext *lowering, MetricToken token, MetricOperand *result) {
  LaneProgram *program = lowering->program;
  *result = (MetricOperand){.token = token, .is_leaf = true};
  lowering->scratch.size = 0;
  buffer_printf(&lowering->scratch, "%.*s", (int)token.size, token.text);
  if (lowering->scratch.failed) return fail_no_memory(lowering->message);
  size_t binding = map_get(&lowering->bindings, (const char *)lowering->scratch.bytes);
  int column = find_token_in_names(token, TOKEN_COLUMN_NAMES, TOKEN_COLUMN_COUNT);
  if (binding != MAP_ABSENT) {
    result->domain = binding % DOMAIN_STRIDE;
    result->node =
        program_add_operation(program, OP_LET, (uint32_t)(binding / DOMAIN_STRIDE), 0, 0);
  } else if (column >= FIRST_COLUMN) {
    result->domain = TOKEN_COLUMNS[column].domain;
    result->node =
        program_add_leaf(program, OP_LOAD, get_lane_type(TOKEN_COLUMNS[column]), (uint32_t)column);
  } else {
    LaneType type = TYPE_BOOL;
    LaneValue value = {is_spelled(token, "true")};
    if (token.kind == METRIC_TOKEN_NUMBER) TRY(read_number(lowering, token, &type, &value));
    result->unresolved =
        token.kind != METRIC_TOKEN_NUMBER && !value.u && !is_spelled(token, "false");
    result->node = program_add_leaf(program, OP_CONSTANT, type, value.u);
  }
  return program->failed ? fail_no_memory(lowering->message) : STATUS_OK;
}

static Status intern_string_literal(LoweringContext *lowering, MetricToken token, int *code) {
  static constexpr char ESCAPE_LETTERS[] = "\\\"'nrt";
  static constexpr char ESCAPE_VALUES[] = "\\\"'\n\r\t";
  Buffer *text = &lowering->scratch;
  text->size = 0;
  for (const char *cursor = token.text + 1; cursor < token.text + token.size - 1; cursor++) {
    const char *escape = *cursor == '\\' ? strchr(ESCAPE_LETTERS, cursor[1]) : nullptr;
    if (*cursor == '\\' && !escape)
      return fail_at_token(lowering, (MetricToken){.text = cursor},
                           "unknown escape: write \\\\ for a backslash");
    buffer_append(text, escape ? &ESCAPE_VALUES[escape - ESCAPE_LETTERS] : cursor, 1);
    cursor += escape != nullptr;
  }
  uint32_t index;
  if (text->failed || !encode_text(&lowering->metrics->strings, text_from_buffer(text), &index))
    return fail_no_memory(lowering->message);
  *code = (int)index;
  return STATUS_OK;
}

static Status reject_unknown_name(LoweringContext *lowering, MetricToken token,
                                  const char *description, const char *const names[], int count) {
  Buffer *list = &lowering->scratch;
  list->size = 0;
  for (int i = 0; i < count; i++)
    if (names[i]) buffer_printf(list, " %s", names[i]);
  return fail_at_token(lowering, token, "%.*s is not %s; try one of:%.*s", FORMAT_TOKEN(token),
                       description, (int)list->size, list->bytes);
}

// Rewrites a leaf as a constant of `domain` if it names one, like `line` in `directive == line`.
static Status resolve_leaf(LoweringContext *lowering, ValueDomain domain, MetricOperand *value) {
  if (!value->is_leaf || (!value->unresolved && value->domain == domain)) return STATUS_OK;
  MetricToken token = value->token;
  bool quoted = token.kind == METRIC_TOKEN_STRING;
  MetricToken unquoted = {token.text + quoted, token.size - 2U * quoted, METRIC_TOKEN_NAME};
  DomainDescriptor values = VALUE_DOMAINS[domain];
  int code = is_spelled(unquoted, "none")
                 ? values.none_code
                 : find_token_in_names(unquoted, values.names, values.count);
  if (domain == DOMAIN_TEXT && quoted) TRY(intern_string_literal(lowering, token, &code));
  if (code >= 0) {
    LaneNode *node = &lowering->program->nodes[value->node];
    *node = (LaneNode){OP_CONSTANT, TYPE_U32, node->depth, .immediate = (uint32_t)code};
    *value = (MetricOperand){.node = value->node, .domain = domain, .token = token};
  }
  if (!value->unresolved) return STATUS_OK;
  if (values.names)
    return reject_unknown_name(lowering, token, values.description, values.names, values.count);
  if (quoted) return fail_at_token(lowering, token, "a number is needed here, and this is text");
  if (domain == DOMAIN_TEXT)
    return fail_at_token(lowering, token, "text needs quotes, as in \"%.*s\"", FORMAT_TOKEN(token));
  return reject_unknown_name(lowering, token, "a column or an earlier `let`",
                             TOKEN_COLUMN_NAMES + FIRST_COLUMN, TOKEN_COLUMN_COUNT - FIRST_COLUMN);
}

// Returns the domain of `value` when there is no other operand to infer it from.
static ValueDomain get_default_domain(const MetricOperand *value) {
  return value->unresolved && value->token.kind == METRIC_TOKEN_STRING ? DOMAIN_TEXT
                                                                       : value->domain;
}

Status lower_let(LoweringContext *lowering, const char *name, MetricOperand *value) {
  TRY(resolve_leaf(lowering, get_default_domain(value), value));
  bool inserted =
      map_put(&lowering->bindings, name, (size_t)value->node * DOMAIN_STRIDE + value->domain);
  return inserted ? STATUS_OK : fail_no_memory(lowering->message);
}

Status lower_coerce(LoweringContext *lowering, LaneType type, MetricOperand *value) {
  TRY(resolve_leaf(lowering, DOMAIN_NUMBER, value));
  if (value->domain != DOMAIN_NUMBER && !(value->domain == DOMAIN_DIRECTIVE && type == TYPE_BOOL))
    return fail_at_token(lowering, value->token,
                         "a number is needed here, and this is %s: use == or !=",
                         VALUE_DOMAINS[value->domain].description);
  LaneProgram *program = lowering->program;
  if (program->failed) return fail_no_memory(lowering->message);
  LaneNode *node = &program->nodes[value->node];
  if (node->op == OP_CONSTANT && node->type != TYPE_F32 && (INTEGER_TYPES >> type & 1))
    node->type = (uint8_t)type;
  if (type != LANE_TYPE_COUNT && type != get_result_type(node))
    *value = (MetricOperand){.node = program_add_conversion(program, type, value->node),
                             .token = value->token};
  return STATUS_OK;
}

Status lower_cast(LoweringContext *lowering, LaneType type, MetricOperand *value) {
  TRY(lower_coerce(lowering, type, value));
  program_increment_depth(lowering->program, value->node);
  *value = (MetricOperand){.node = value->node, .token = value->token};
  return STATUS_OK;
}

// Resolves both operands of ==, or both branches of ?:, to the same domain.
static Status unify_domains(LoweringContext *lowering, MetricToken token, MetricOperand *a,
                            MetricOperand *b) {
  bool use_b_domain = a->unresolved ? !b->unresolved : a->domain == DOMAIN_NUMBER && !b->unresolved;
  ValueDomain domain = get_default_domain(use_b_domain ? b : a);
  TRY(resolve_leaf(lowering, domain, a));
  TRY(resolve_leaf(lowering, domain, b));
  if (a->domain == b->domain) return STATUS_OK;
  return fail_at_token(lowering, token, "%.*s has %s on one side and %s on the other",
                       FORMAT_TOKEN(token), VALUE_DOMAINS[a->domain].description,
                       VALUE_DOMAINS[b->domain].description);
}

// Applies C's usual arithmetic conversions, but bools stay bools if `operation` accepts them.
static Status convert_operands(LoweringContext *lowering, const MetricOperator *operation,
                               MetricToken token, MetricOperand operands[], unsigned count) {
  LaneOp op = operation->op;
  unsigned accepted_types = op == OP_NOT || op == OP_LET ? NUMERIC_TYPES : ANY_TYPE;
  accepted_types = operation->logical ? BOOL_TYPES : accepted_types & get_op_signature(op).types;
  LaneType type = TYPE_BOOL;
  for (unsigned i = 0; i < count && !operation->logical; i++) {
    TRY(lower_coerce(lowering, LANE_TYPE_COUNT, &operands[i]));
    LaneType operand_type = program_get_type(lowering->program, operands[i].node);
    if (operand_type == TYPE_F32 && !(accepted_types & FLOAT_TYPES))
      return fail_at_token(lowering, token, "%.*s takes integers, and is given an f32",
                           FORMAT_TOKEN(token));
    bool is_shift_count = i == 1 && (op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT);
    if (operand_type > type && !is_shift_count) type = operand_type;
  }
  while (!(accepted_types >> type & 1)) type++;
  for (unsigned i = 0; i < count; i++) TRY(lower_coerce(lowering, type, &operands[i]));
  return STATUS_OK;
}

Status lower_operation(LoweringContext *lowering, const MetricOperator *operation,
                       MetricToken token, MetricOperand operands[]) {
  LaneOp op = operation->op;
  LaneProgram *program = lowering->program;
  unsigned arity = get_op_signature(op).arity, first = op == OP_SELECT;
  bool is_equality = op == OP_EQUAL || op == OP_NOT_EQUAL;
  if (op == OP_SELECT) TRY(lower_coerce(lowering, TYPE_BOOL, &operands[0]));
  if (op == OP_SELECT || is_equality)
    TRY(unify_domains(lowering, token, &operands[first], &operands[first + 1]));
  // The magnitude of INT32_MIN does not fit an i32 until it is negated.
  if (op == OP_NEGATE && operands[0].is_leaf && is_spelled(operands[0].token, "2147483648"))
    TRY(lower_coerce(lowering, TYPE_I32, &operands[0]));

  ValueDomain domain = op == OP_SELECT || is_equality ? operands[first].domain : DOMAIN_NUMBER;
  if (domain == DOMAIN_NUMBER)
    TRY(convert_operands(lowering, operation, token, operands + first, arity - first));
  if (domain == DOMAIN_TEXT && is_equality && operands[0].token.kind != METRIC_TOKEN_STRING &&
      operands[1].token.kind != METRIC_TOKEN_STRING)
    lowering->metrics->compares_texts = true;

  uint32_t nodes[3] = {};
  for (unsigned i = 0; i < arity; i++) nodes[i ^ operation->swapped] = operands[i].node;
  uint32_t node = nodes[0];
  if (op == OP_LET)
    program_increment_depth(program, node);
  else
    node = program_add_operation(program, op, nodes[0], nodes[1], nodes[2]);
  operands[0] =
      (MetricOperand){.node = node, .domain = is_equality ? DOMAIN_NUMBER : domain, .token = token};
  return program->failed ? fail_no_memory(lowering->message) : STATUS_OK;
}
