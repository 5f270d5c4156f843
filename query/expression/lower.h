// The typing rules of the metrics language. Each function checks its operands, appends the nodes
// that compute the result, and stores the result in its first operand.
#pragma once

#include "base/map.h"
#include "query/expression/lexer.h"
#include "query/expression/metrics.h"

// A lowered expression.
typedef struct {
  uint32_t node;
  ValueDomain domain;
  MetricToken token; // the leaf if `is_leaf`, otherwise the root operator
  bool is_leaf;      // if set, `node` is not shared and can be rewritten
  bool unresolved;   // a string or unknown name, whose domain is inferred from the other operand
  bool parenthesized;
} MetricOperand;

typedef struct {
  Metrics *metrics;
  LaneProgram *program;
  const char *text;
  Map bindings; // maps a name to node * 8 + domain
  Buffer scratch;
  Message *message;
} LoweringContext;

// Reports a usage error at the position of `token`.
#define fail_at_token(lowering, token, ...)                                                        \
  ((lowering)->metrics->error_offset = (size_t)((token).text - (lowering)->text),                  \
   fail((lowering)->message, STATUS_USAGE, __VA_ARGS__))

typedef struct {
  const char *spelling;
  int precedence; // infix operators only; at least 2
  LaneOp op;
  bool swapped; // a > b is b < a
  bool logical; // the operands are converted to bool
} MetricOperator;

Status lower_leaf(LoweringContext *lowering, MetricToken token, MetricOperand *result);
Status lower_let(LoweringContext *lowering, const char *name, MetricOperand *value);

// Converts `value` to `type`, or fails if it is not numeric. LANE_TYPE_COUNT keeps its type.
Status lower_coerce(LoweringContext *lowering, LaneType type, MetricOperand *value);
Status lower_cast(LoweringContext *lowering, LaneType type, MetricOperand *value);
// Applies `operation` to as many `operands` as its arity. OP_LET is the unary plus.
Status lower_operation(LoweringContext *lowering, const MetricOperator *operation,
                       MetricToken token, MetricOperand operands[]);
