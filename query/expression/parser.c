// An operator-precedence parser. Its explicit stack prevents call stack overflow on deep nesting.
#include "kernels/lane_runner.h"
#include "query/expression/lower.h"

// Precedences besides the infix operators'. UNCLOSED marks an entry that needs a closing token.
enum { UNCLOSED = 0, CONDITIONAL = 1, PREFIX = 12 };

static const MetricOperator INFIXES[] = {
    {"?", CONDITIONAL, .op = OP_SELECT},
    {"||", 2, OP_OR, .logical = true},
    {"&&", 3, OP_AND, .logical = true},
    {"|", 4, .op = OP_OR},
    {"^", 5, .op = OP_XOR},
    {"&", 6, .op = OP_AND},
    {"==", 7, .op = OP_EQUAL},
    {"!=", 7, .op = OP_NOT_EQUAL},
    {"<", 8, .op = OP_LESS},
    {"<=", 8, .op = OP_LESS_EQUAL},
    {">", 8, OP_LESS, .swapped = true},
    {">=", 8, OP_LESS_EQUAL, .swapped = true},
    {"<<", 9, .op = OP_SHIFT_LEFT},
    {">>", 9, .op = OP_SHIFT_RIGHT},
    {"+", 10, .op = OP_ADD},
    {"-", 10, .op = OP_SUBTRACT},
    {"*", 11, .op = OP_MULTIPLY},
    {"/", 11, .op = OP_DIVIDE},
    {"%", 11, .op = OP_REMAINDER},
    {0},
};
static const MetricOperator PREFIXES[] = {
    {"+", .op = OP_LET},
    {"-", .op = OP_NEGATE},
    {"~", .op = OP_NOT},
    {"!", .op = OP_NOT, .logical = true},
    {0},
};
static const MetricOperator FUNCTIONS[] = {
    {"min", .op = OP_MIN},
    {"max", .op = OP_MAX},
    {"isnan", .op = OP_ISNAN},
    {"isfinite", .op = OP_ISFINITE},
    {0},
};
static const MetricOperator CAST = {"", .op = OP_CONVERT};

// An operator, call or parenthesis whose operands have not all been parsed.
typedef struct {
  const MetricOperator *operation; // null for a parenthesis
  MetricToken token;
  int precedence;
  unsigned comma_count; // commas still expected in a call
} PendingOperator;

typedef struct {
  LoweringContext lowering;
  MetricToken token; // lookahead
  Map names;
  PendingOperator *pending;
  MetricOperand *operands;
  size_t pending_count, pending_capacity, operand_count, operand_capacity;
} MetricParser;

static const MetricOperator *find_operator(const MetricOperator *table, MetricToken token) {
  for (; table->spelling; table++)
    if (is_spelled(token, table->spelling)) return table;
  return nullptr;
}

static MetricToken consume_token(MetricParser *parser) {
  MetricToken token = parser->token;
  parser->token = lex_next_metric_token(token);
  return token;
}

static bool accept_token(MetricParser *parser, const char *spelling) {
  return is_spelled(parser->token, spelling) && consume_token(parser).size;
}

static Status reject_unexpected_token(MetricParser *parser, const char *expected) {
  LoweringContext *lowering = &parser->lowering;
  MetricToken token = parser->token;
  if (token.kind == METRIC_TOKEN_END)
    return fail_at_token(lowering, token, "expected %s, but the line ends", expected);
  if (is_spelled(token, "\"") || is_spelled(token, "'"))
    return fail_at_token(lowering, token, "this quote is never closed");
  return fail_at_token(lowering, token, "expected %s, not %.*s", expected, FORMAT_TOKEN(token));
}

static Status report_validation_error(Metrics *metrics, const MetricDefinition *definition,
                                      NodeError error, Message *message) {
  metrics->error_offset = definition->offset;
  if (error == NODE_ERROR_TOO_DEEP)
    return fail(message, STATUS_USAGE,
                "%.200s is nested too deep: the limit on an expression's depth is %d",
                definition->name, MAX_EXPRESSION_DEPTH);
  if (error == NODE_ERROR_TOO_LARGE)
    return fail(message, STATUS_USAGE, "%.200s makes the program too large: the limit is %d nodes",
                definition->name, MAX_LANE_NODES);
  return fail(message, STATUS_USAGE, "%.200s was lowered to a malformed program", definition->name);
}

static Status push_operator(MetricParser *parser, const MetricOperator *operation,
                            MetricToken token, int precedence) {
  Metrics *metrics = parser->lowering.metrics;
  Message *message = parser->lowering.message;
  // Pending operators are not nodes yet, so the validator misses them.
  if (parser->pending_count > MAX_LANE_NODES)
    return report_validation_error(metrics, &metrics->definitions[metrics->definition_count - 1],
                                   NODE_ERROR_TOO_DEEP, message);
  if (!ARRAY_RESERVE(parser->pending, parser->pending_capacity, parser->pending_count + 1))
    return fail_no_memory(message);
  unsigned commas = operation ? get_op_signature(operation->op).arity - 1U : 0;
  parser->pending[parser->pending_count++] =
      (PendingOperator){operation, token, precedence, commas};
  return STATUS_OK;
}

static int find_type(MetricToken token) {
  return find_token_in_names(token, LANE_TYPE_NAMES, LANE_TYPE_COUNT);
}

static Status apply_pending(MetricParser *parser) {
  PendingOperator top = parser->pending[--parser->pending_count];
  parser->operand_count -= top.operation ? get_op_signature(top.operation->op).arity - 1U : 0;
  MetricOperand *operands = &parser->operands[parser->operand_count - 1];
  if (top.operation == &CAST)
    return lower_cast(&parser->lowering, (LaneType)find_type(top.token), operands);
  if (top.operation) return lower_operation(&parser->lowering, top.operation, top.token, operands);
  if (operands->parenthesized) program_increment_depth(parser->lowering.program, operands->node);
  operands->parenthesized = true;
  return STATUS_OK;
}

// Applies the pending operators whose precedence is at least `precedence`.
static Status reduce_operators(MetricParser *parser, int precedence) {
  while (parser->pending_count &&
         parser->pending[parser->pending_count - 1].precedence >= precedence)
    TRY(apply_pending(parser));
  return STATUS_OK;
}

// Parses one leaf, prefix operator, cast or opening parenthesis. Sets `*is_leaf` after a leaf.
static Status parse_prefix_or_leaf(MetricParser *parser, bool *is_leaf) {
  MetricToken token = parser->token, next = lex_next_metric_token(token);
  const MetricOperator *prefix = find_operator(PREFIXES, token);
  if (prefix) return push_operator(parser, prefix, consume_token(parser), PREFIX);
  if (accept_token(parser, "(")) {
    if (find_type(next) < 0 || !is_spelled(lex_next_metric_token(next), ")"))
      return push_operator(parser, nullptr, token, UNCLOSED);
    parser->token = lex_next_metric_token(lex_next_metric_token(next));
    return push_operator(parser, &CAST, next, PREFIX);
  }
  if (token.kind == METRIC_TOKEN_END || token.kind == METRIC_TOKEN_SYMBOL)
    return reject_unexpected_token(parser, "a value");
  consume_token(parser);
  if (token.kind == METRIC_TOKEN_NAME && accept_token(parser, "(")) {
    const MetricOperator *function = find_type(token) < 0 ? find_operator(FUNCTIONS, token) : &CAST;
    if (function) return push_operator(parser, function, token, UNCLOSED);
    return fail_at_token(
        &parser->lowering, token,
        "%.*s is not a function; try one of: min max isnan isfinite u32 i32 f32 bool",
        FORMAT_TOKEN(token));
  }
  *is_leaf = true;
  if (!ARRAY_RESERVE(parser->operands, parser->operand_capacity, parser->operand_count + 1))
    return fail_no_memory(parser->lowering.message);
  return lower_leaf(&parser->lowering, token, &parser->operands[parser->operand_count++]);
}

// Parses the closing parentheses after a leaf, and the next infix operator or separator if any.
static Status parse_infix(MetricParser *parser, bool *has_more) {
  for (;;) {
    *has_more = true;
    const MetricOperator *infix = find_operator(INFIXES, parser->token);
    if (infix) {
      bool is_conditional = infix->op == OP_SELECT; // right-associative
      TRY(reduce_operators(parser, infix->precedence + is_conditional));
      return push_operator(parser, infix, consume_token(parser),
                           is_conditional ? UNCLOSED : infix->precedence);
    }
    TRY(reduce_operators(parser, CONDITIONAL));
    if (!parser->pending_count) break;
    PendingOperator *top = &parser->pending[parser->pending_count - 1];
    if (is_spelled(top->token, "?")) {
      top->precedence = CONDITIONAL;
      if (accept_token(parser, ":")) return STATUS_OK;
      return reject_unexpected_token(parser, "an operator or :");
    }
    if (top->comma_count) {
      top->comma_count--;
      if (accept_token(parser, ",")) return STATUS_OK;
      return reject_unexpected_token(parser, "a comma and a second argument");
    }
    if (!accept_token(parser, ")")) return reject_unexpected_token(parser, "an operator or )");
    TRY(apply_pending(parser));
  }
  *has_more = false;
  return STATUS_OK;
}

// Returns STATUS_LIMIT if the program already exceeds MAX_LANE_NODES.
static Status parse_expression(MetricParser *parser, MetricOperand *result) {
  for (bool has_more = true; has_more;) {
    if (parser->lowering.program->node_count > MAX_LANE_NODES) return STATUS_LIMIT;
    bool is_leaf = false;
    TRY(parse_prefix_or_leaf(parser, &is_leaf));
    if (is_leaf) TRY(parse_infix(parser, &has_more));
  }
  *result = parser->operands[--parser->operand_count];
  return STATUS_OK;
}

// Returns the bits of the identity element of `reduction` for `type`.
static uint32_t get_identity_value(Reduction reduction, LaneType type) {
  static const uint32_t MIN_VALUES[LANE_TYPE_COUNT] = {0, 1U << 31, 0, 0x7FC00000};
  static const uint32_t MAX_VALUES[LANE_TYPE_COUNT] = {1, INT32_MAX, UINT32_MAX, 0x7FC00000};
  if (reduction == REDUCE_SUM) return 0;
  return reduction == REDUCE_MIN ? MAX_VALUES[type] : MIN_VALUES[type];
}

static Status parse_reduction(MetricParser *parser, MetricDefinition *metric) {
  enum { COUNT = REDUCTION_COUNT, AVERAGE };
  static const char *const NAMES[] = {"sum", "min", "max", [COUNT] = "count", [AVERAGE] = "avg"};
  LoweringContext *lowering = &parser->lowering;
  LaneProgram *program = lowering->program;
  int function_index = find_token_in_names(parser->token, NAMES, COUNT_OF(NAMES));
  if (function_index < 0) return reject_unexpected_token(parser, "count, sum, min, max or avg");
  consume_token(parser);
  if (!accept_token(parser, "(")) return reject_unexpected_token(parser, "(");
  MetricOperand value, filter;
  TRY(parse_expression(parser, &value));
  TRY(lower_coerce(lowering, function_index == COUNT ? TYPE_BOOL : LANE_TYPE_COUNT, &value));
  bool filtered = accept_token(parser, "if");
  if (filtered) TRY(parse_expression(parser, &filter));
  if (filtered) TRY(lower_coerce(lowering, TYPE_BOOL, &filter));
  if (!accept_token(parser, ")")) return reject_unexpected_token(parser, "an operator or )");

  Reduction reduction = function_index < REDUCTION_COUNT ? (Reduction)function_index : REDUCE_SUM;
  LaneType type = program_get_type(program, value.node);
  metric->is_average = function_index == AVERAGE;
  metric->output = program_add_output(program, reduction, type);
  if (filtered && (reduction != REDUCE_SUM || metric->is_average)) {
    metric->count_output = program_add_output(program, REDUCE_SUM, TYPE_BOOL);
    program_add_store(program, metric->count_output, filter.node);
  }
  if (filtered) {
    uint32_t identity =
        program_add_leaf(program, OP_CONSTANT, type, get_identity_value(reduction, type));
    program_add_store(program, metric->output, identity);
    program_add_operation(program, OP_IF, filter.node, 0, 0);
  }
  program_add_store(program, metric->output, value.node);
  lowering->metrics->metric_count++;
  return STATUS_OK;
}

static Status parse_definition(MetricParser *parser) {
  LoweringContext *lowering = &parser->lowering;
  Metrics *metrics = lowering->metrics;
  bool is_let =
      lex_next_metric_token(parser->token).kind == METRIC_TOKEN_NAME && accept_token(parser, "let");
  if (parser->token.kind != METRIC_TOKEN_NAME)
    return reject_unexpected_token(parser, "the name of a metric");
  MetricToken token = consume_token(parser);
  const char *name = arena_copy(&metrics->names, token.text, token.size);
  if (name && map_get(is_let ? &lowering->bindings : &parser->names, name) != MAP_ABSENT)
    return fail_at_token(lowering, token, "%.*s is defined twice", FORMAT_TOKEN(token));
  if (!name || (!is_let && !map_put(&parser->names, name, 0)) ||
      !ARRAY_RESERVE(metrics->definitions, metrics->definition_capacity,
                     metrics->definition_count + 1))
    return fail_no_memory(lowering->message);
  MetricDefinition *definition = &metrics->definitions[metrics->definition_count++];
  *definition =
      (MetricDefinition){name, (size_t)(token.text - lowering->text), metrics->program.node_count,
                         .output = NO_OUTPUT, .count_output = NO_OUTPUT};
  if (!accept_token(parser, "=")) return reject_unexpected_token(parser, "=");
  if (is_let) {
    MetricOperand value;
    TRY(parse_expression(parser, &value));
    TRY(lower_let(lowering, name, &value));
  } else {
    TRY(parse_reduction(parser, definition));
  }
  if (parser->token.kind == METRIC_TOKEN_END) return STATUS_OK;
  return reject_unexpected_token(parser, "the end of the line");
}

// Replaces each load's column with an input index. Only the columns in use become inputs.
static void assign_input_indexes(Metrics *metrics) {
  LaneProgram *program = &metrics->program;
  for (uint32_t i = 0; i < program->node_count; i++) {
    LaneNode *node = &program->nodes[i];
    if (node->op != OP_LOAD) continue;
    uint32_t input = 0;
    while (input < program->input_count && metrics->inputs[input] != node->immediate) input++;
    if (input == program->input_count) metrics->inputs[program->input_count++] = node->immediate;
    node->immediate = input;
  }
}

Status metrics_parse(Metrics *metrics, const char *text, Message *message) {
  MetricParser parser = {.lowering = {metrics, &metrics->program, text, .message = message},
                         .token = lex_metric_token(text)};
  Status status = STATUS_OK;
  while (status == STATUS_OK && *parser.token.text) {
    if (parser.token.kind == METRIC_TOKEN_END)
      parser.token = lex_metric_token(parser.token.text + 1);
    else
      status = parse_definition(&parser);
  }
  assign_input_indexes(metrics);
  map_free(&parser.lowering.bindings);
  buffer_free(&parser.lowering.scratch);
  map_free(&parser.names);
  free(parser.pending);
  free(parser.operands);
  if (metrics->program.failed) return fail_no_memory(message);
  return status == STATUS_LIMIT ? STATUS_OK : status;
}

Status metrics_validate(Metrics *metrics, EngineKind engine, Message *message) {
  ValidationError error;
  TRY(runner_validate(&metrics->program, engine, &error, message));
  if (error.code == NODE_ERROR_NONE) return STATUS_OK;
  const MetricDefinition *definition = &metrics->definitions[metrics->definition_count - 1];
  while (definition->first_node > error.node) definition--;
  return report_validation_error(metrics, definition, error.code, message);
}

void metrics_free(Metrics *metrics) {
  program_free(&metrics->program);
  text_set_free(&metrics->strings);
  free(metrics->definitions);
  arena_free(&metrics->names);
  *metrics = (Metrics){};
}
