#include "reference/lane_interpreter.h"

#include <math.h>

static double widen_value(LaneType type, LaneValue value) {
  return type == TYPE_F32 ? (double)value.f : type == TYPE_I32 ? (double)value.i : (double)value.u;
}

static LaneValue wrap_integer(int64_t integer) { return (LaneValue){.u = (uint32_t)integer}; }

static LaneValue convert_number(LaneType from, LaneType to, double number) {
  if (to == TYPE_BOOL) return wrap_integer(number != 0);
  if (to == TYPE_F32) return (LaneValue){.f = (float)number};
  if (from != TYPE_F32) return wrap_integer((int64_t)number);
  double min = to == TYPE_I32 ? INT32_MIN : 0, max = to == TYPE_I32 ? INT32_MAX : UINT32_MAX;
  return wrap_integer(isnan(number) ? 0 : (int64_t)fmin(fmax(number, min), max));
}

// A double has enough precision that rounding its result again gives the correctly rounded float.
static double compute_real(LaneOp op, double a, double b) {
  switch (op) {
  case OP_NEGATE: return -a;
  case OP_ADD: return a + b;
  case OP_SUBTRACT: return a - b;
  case OP_MULTIPLY: return a * b;
  case OP_DIVIDE: return a / b;
  case OP_MIN: return isnan(b) || a < b || (a == b && signbit(a)) ? a : b;
  default: return isnan(b) || a > b || (a == b && signbit(b)) ? a : b;
  }
}

static int64_t compute_integer(LaneOp op, LaneType type, int64_t a, int64_t b) {
  switch (op) {
  case OP_NEGATE: return -a;
  case OP_NOT: return type == TYPE_BOOL ? !a : ~a;
  case OP_ADD: return a + b;
  case OP_SUBTRACT: return a - b;
  case OP_MULTIPLY: return (int64_t)((uint64_t)a * (uint64_t)b);
  case OP_DIVIDE: return b ? a / b : 0;
  case OP_REMAINDER: return b ? a % b : 0;
  case OP_AND: return a & b;
  case OP_OR: return a | b;
  case OP_XOR: return a ^ b;
  case OP_SHIFT_LEFT: return a * ((int64_t)1 << (b & 31));
  case OP_SHIFT_RIGHT: return a >> (b & 31);
  case OP_MIN: return a < b ? a : b;
  default: return a > b ? a : b;
  }
}

static LaneValue evaluate_node(const LaneNode *nodes, const LaneNode *node,
                               const LaneValue *values) {
  const uint32_t *operands = node->operands;
  LaneType type = (LaneType)get_result_type(&nodes[operands[0]]);
  double a = widen_value(type, values[operands[0]]);
  double b = get_op_signature(node->op).arity > 1 ? widen_value(type, values[operands[1]]) : 0;
  switch (node->op) {
  case OP_LET: return values[operands[0]];
  case OP_CONVERT: return convert_number(type, node->type, a);
  case OP_SELECT: return values[operands[a != 0 ? 1 : 2]];
  case OP_ISNAN: return wrap_integer(isnan(a) != 0);
  case OP_ISFINITE: return wrap_integer(isfinite(a) != 0);
  case OP_EQUAL: return wrap_integer(a == b);
  case OP_NOT_EQUAL: return wrap_integer(a != b);
  case OP_LESS: return wrap_integer(a < b);
  case OP_LESS_EQUAL: return wrap_integer(a <= b);
  default:
    if (type == TYPE_F32) return (LaneValue){.f = (float)compute_real(node->op, a, b)};
    return wrap_integer(compute_integer(node->op, type, (int64_t)a, (int64_t)b));
  }
}

void interpret_lanes(const LaneProgram *program, const LaneColumn inputs[], LaneColumn outputs[],
                     uint32_t lane_count, LaneValue values[]) {
  for (uint32_t lane = 0; lane < lane_count; lane++) {
    bool skipping = false;
    for (uint32_t i = 0; i < program->node_count; i++) {
      const LaneNode *node = &program->nodes[i];
      switch (node->op) {
      case OP_CONSTANT: values[i].u = node->immediate; break;
      case OP_LOAD: values[i] = inputs[node->immediate].lanes[lane]; break;
      case OP_IF: skipping = skipping || !values[node->operands[0]].u; break;
      case OP_STORE:
        if (!skipping) outputs[node->immediate].lanes[lane] = values[node->operands[0]];
        skipping = false;
        break;
      default: values[i] = evaluate_node(program->nodes, node, values);
      }
    }
  }
}
