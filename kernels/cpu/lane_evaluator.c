// The CPU engine: applies one operation at a time to a whole column, in auto-vectorized loops.
//
// Opening a runner plans the steps. Common subexpressions are eliminated, constants are filled
// once, and a column is reused after its last use, so that a vector's working set fits in L1.
#include "base/cleanup.h"
#include "base/text_set.h"
#include "kernels/lane_backend.h"

#include <math.h>

typedef struct {
  uint8_t op, type, operand_type;
  LaneValue *result;
  const LaneValue *operands[3];
} EvaluationStep;

typedef struct {
  LaneColumn *scratch;
  size_t step_count;
  EvaluationStep steps[];
} EvaluationPlan;

// Fills `result` and returns from the enclosing function.
#define FOR_EACH_LANE(field, expression)                                                           \
  do {                                                                                             \
    _Pragma("GCC unroll 4") for (size_t n = 0; n < LANES_PER_VECTOR; n++) {                        \
      [[maybe_unused]] LaneValue a = as[n], b = bs[n], c = cs[n];                                  \
      result[n].field = (expression);                                                              \
    }                                                                                              \
    return;                                                                                        \
  } while (0)

#define BY_TYPE(field, f32_result, i32_result, default_result)                                     \
  switch (step->operand_type) {                                                                    \
  case TYPE_F32: FOR_EACH_LANE(field, f32_result);                                                 \
  case TYPE_I32: FOR_EACH_LANE(u, (uint32_t)(i32_result));                                         \
  default: FOR_EACH_LANE(u, default_result);                                                       \
  }
#define ARITHMETIC(op) BY_TYPE(f, a.f op b.f, a.u op b.u, a.u op b.u)
#define COMPARISON(op) BY_TYPE(u, a.f op b.f, a.i op b.i, a.u op b.u)

// Equal floats can differ only in the sign of zero; `if_equal` is the result in that case.
INLINE uint32_t select_extremum(LaneValue a, LaneValue b, bool prefer_a, uint32_t if_equal) {
  return a.f == b.f ? if_equal : (prefer_a | (isnan(b.f) != 0)) ? a.u : b.u;
}

INLINE int32_t saturate_i32(float x) {
  return x >= 0x1p31F ? INT32_MAX : x > -0x1p31F ? (int32_t)x : x < 0 ? INT32_MIN : 0;
}
INLINE uint32_t saturate_u32(float x) {
  return x >= 0x1p32F ? UINT32_MAX : x > 0 ? (uint32_t)x : 0;
}

// Integer division has no vector instruction, and a double quotient truncates to the exact result.
INLINE uint32_t divide_unsigned(LaneValue a, LaneValue b) {
  return (uint32_t)((double)(b.u ? a.u : 0) / (double)(b.u | !b.u));
}
INLINE uint32_t divide_signed(LaneValue a, LaneValue b) {
  bool is_regular = b.u + 1 > 1; // neither 0 nor -1, for which multiplication gives the result
  uint32_t quotient = (uint32_t)(int32_t)((double)a.i / (double)(is_regular ? b.i : 1));
  return quotient * (is_regular ? 1 : b.u);
}

INLINE void store_masked(uint32_t *restrict lanes, const LaneValue *values,
                         const LaneValue *guards) {
  for (size_t n = 0; n < LANES_PER_VECTOR; n++)
    lanes[n] ^= (lanes[n] ^ values[n].u) & (0 - guards[n].u);
}

INLINE void run_step(const EvaluationStep *step, LaneValue *restrict result,
                     const LaneValue *restrict as, const LaneValue *restrict bs,
                     const LaneValue *restrict cs) {
  switch (step->op) {
  case OP_CONVERT:
    if (step->type == TYPE_BOOL) BY_TYPE(u, a.f != 0, a.u != 0, a.u != 0);
    if (step->operand_type == TYPE_U32) FOR_EACH_LANE(f, (float)a.u);
    if (step->type == TYPE_F32) FOR_EACH_LANE(f, (float)a.i);
    if (step->type == TYPE_I32) FOR_EACH_LANE(i, saturate_i32(a.f));
    FOR_EACH_LANE(u, saturate_u32(a.f));
  case OP_NEGATE: BY_TYPE(f, -a.f, 0 - a.u, 0 - a.u);
  case OP_NOT: FOR_EACH_LANE(u, a.u ^ (step->type == TYPE_BOOL ? 1 : ~0U));
  case OP_ISNAN: FOR_EACH_LANE(u, a.f != a.f);
  case OP_ISFINITE: FOR_EACH_LANE(u, fabsf(a.f) < INFINITY);
  case OP_ADD: ARITHMETIC(+);
  case OP_SUBTRACT: ARITHMETIC(-);
  case OP_MULTIPLY: ARITHMETIC(*);
  case OP_DIVIDE: BY_TYPE(f, a.f / b.f, divide_signed(a, b), divide_unsigned(a, b));
  case OP_REMAINDER:
    if (step->type == TYPE_I32) FOR_EACH_LANE(u, (a.u - divide_signed(a, b) * b.u) * (b.u != 0));
    FOR_EACH_LANE(u, (a.u - divide_unsigned(a, b) * b.u) * (b.u != 0));
  case OP_AND: FOR_EACH_LANE(u, a.u & b.u);
  case OP_OR: FOR_EACH_LANE(u, a.u | b.u);
  case OP_XOR: FOR_EACH_LANE(u, a.u ^ b.u);
  case OP_SHIFT_LEFT: FOR_EACH_LANE(u, a.u << b.u % 32);
  case OP_SHIFT_RIGHT:
    if (step->type == TYPE_I32) FOR_EACH_LANE(i, a.i >> b.u % 32);
    FOR_EACH_LANE(u, a.u >> b.u % 32);
  case OP_MIN:
    BY_TYPE(u, select_extremum(a, b, a.f < b.f, a.u | b.u), a.i < b.i ? a.i : b.i,
            a.u < b.u ? a.u : b.u);
  case OP_MAX:
    BY_TYPE(u, select_extremum(a, b, a.f > b.f, a.u & b.u), a.i > b.i ? a.i : b.i,
            a.u > b.u ? a.u : b.u);
  case OP_EQUAL: COMPARISON(==);
  case OP_NOT_EQUAL: COMPARISON(!=);
  case OP_LESS: COMPARISON(<);
  case OP_LESS_EQUAL: COMPARISON(<=);
  case OP_SELECT: FOR_EACH_LANE(u, a.u ? b.u : c.u);
  case OP_IF: store_masked(&result->u, as, bs); return;
  default: FOR_EACH_LANE(u, a.u);
  }
}

INLINE void run_vector(LaneRunner *runner) {
  const EvaluationPlan *plan = runner->state;
  const LaneProgram *program = runner->program;
  for (const EvaluationStep *step = plan->steps; step < plan->steps + plan->step_count; step++)
    run_step(step, step->result, step->operands[0], step->operands[1], step->operands[2]);
  for (uint32_t i = 0; i < program->output_count; i++)
    runner->totals[i] = reduce_vector(program->outputs[i], &runner->outputs[i], *runner->lengths);
}

#ifdef __x86_64__
[[gnu::target("avx2")]] static void run_vector_avx2(LaneRunner *runner) { run_vector(runner); }
#endif

static Status run_evaluator(LaneRunner *runner, size_t, Message *) {
#ifdef __x86_64__
  if (!runner->mode.portable && __builtin_cpu_supports("avx2")) {
    run_vector_avx2(runner);
    return STATUS_OK;
  }
#endif
  run_vector(runner);
  return STATUS_OK;
}

// The planner's state for one node.
typedef struct {
  LaneNode node;           // always has three operands, each a representative
  uint32_t representative; // the first node that computes the same value
  uint32_t last_use, column;
} PlanNode;

static bool is_leaf(const LaneNode *node) { return get_op_signature(node->op).arity == 0; }
static bool is_store(const LaneNode *node) { return get_result_type(node) == LANE_TYPE_COUNT; }

// Consecutive IFs become the AND of their conditions, and a guarded STORE becomes an IF with two
// operands. A conversion's immediate is its source type; it becomes a LET if it changes no bit.
static LaneNode rewrite_node(const LaneProgram *program, const PlanNode *nodes, uint32_t index) {
  const LaneNode *original = &program->nodes[index];
  LaneNode node = {original->op, original->type, .immediate = original->immediate};
  if (is_leaf(original)) return node;
  for (unsigned i = 0; i < 3; i++)
    node.operands[i] =
        nodes[original->operands[i < get_op_signature(node.op).arity ? i : 0]].representative;
  bool guarded = original[-1].op == OP_IF;
  if (guarded) node.operands[1] = nodes[index - 1].representative;
  if (original->op == OP_IF) node.op = guarded ? OP_AND : OP_LET;
  if (original->op == OP_STORE && guarded) node.op = OP_IF;
  if (original->op == OP_CONVERT) {
    LaneType from = program_get_type(program, original->operands[0]);
    node.immediate = from;
    if (from == node.type || (from != TYPE_F32 && (INTEGER_TYPES >> node.type & 1)))
      node.op = OP_LET;
  }
  return node;
}

static bool number_values(const LaneProgram *program, PlanNode *nodes) {
  SCOPED(text_set_free) TextSet seen = {};
  SCOPED_FREE uint32_t *first_nodes = calloc(program->node_count, sizeof *first_nodes);
  if (!first_nodes) return false;
  for (uint32_t i = 0; i < program->node_count; i++) {
    LaneNode node = rewrite_node(program, nodes, i);
    nodes[i] = (PlanNode){node, .representative = node.op == OP_LET ? node.operands[0] : i};
    if (node.op != OP_LET && !is_store(&node)) {
      Text key = {(const uint8_t *)&node, sizeof node};
      size_t previous_count = seen.count, number = text_set_add(&seen, key, text_set_hash(key));
      if (number == TEXT_ABSENT) return false;
      if (number == previous_count) first_nodes[number] = i;
      nodes[i].representative = first_nodes[number];
    }
    for (unsigned j = 0; j < 3 && nodes[i].representative == i && !is_leaf(&node); j++)
      nodes[node.operands[j]].last_use = i;
  }
  return true;
}

// Returns the number of scratch columns needed. `free_columns` has capacity for `count` elements.
static uint32_t assign_columns(PlanNode *nodes, uint32_t count, uint32_t *free_columns) {
  uint32_t columns = 0, free_count = 0;
  for (uint32_t i = 0; i < count; i++) {
    const LaneNode *node = &nodes[i].node;
    if (nodes[i].representative != i || node->op == OP_LOAD) continue;
    if (!is_store(node))
      nodes[i].column = free_count && !is_leaf(node) ? free_columns[--free_count] : columns++;
    for (unsigned j = 0; j < 3 && !is_leaf(node); j++) {
      PlanNode *operand = &nodes[node->operands[j]];
      if (operand->last_use != i || is_leaf(&operand->node)) continue;
      operand->last_use = 0;
      free_columns[free_count++] = operand->column;
    }
  }
  return columns;
}

static LaneValue *get_lanes(const LaneRunner *runner, const PlanNode *plan_node) {
  if (plan_node->node.op == OP_LOAD) return runner->inputs[plan_node->node.immediate].lanes;
  if (is_store(&plan_node->node)) return runner->outputs[plan_node->node.immediate].lanes;
  return ((EvaluationPlan *)runner->state)->scratch[plan_node->column].lanes;
}

static void emit_steps(LaneRunner *runner, const PlanNode *nodes) {
  EvaluationPlan *plan = runner->state;
  for (uint32_t i = 0; i < runner->program->node_count; i++) {
    const LaneNode *node = &nodes[i].node;
    if (nodes[i].representative != i) continue;
    uint8_t operand_type = node->op == OP_CONVERT ? (uint8_t)node->immediate : node->type;
    EvaluationStep step = {node->op, node->type, operand_type,
                           .result = get_lanes(runner, &nodes[i])};
    for (size_t n = 0; node->op == OP_CONSTANT && n < LANES_PER_VECTOR; n++)
      step.result[n].u = node->immediate;
    if (is_leaf(node)) continue;
    for (unsigned j = 0; j < 3; j++)
      step.operands[j] = get_lanes(runner, &nodes[node->operands[j]]);
    plan->steps[plan->step_count++] = step;
  }
}

static Status open_evaluator(LaneRunner *runner, Message *message) {
  uint32_t count = runner->program->node_count;
  EvaluationPlan *plan = runner->state = calloc(1, sizeof *plan + count * sizeof(EvaluationStep));
  SCOPED_FREE PlanNode *nodes = calloc(count, sizeof *nodes);
  SCOPED_FREE uint32_t *free_columns = calloc(count, sizeof *free_columns);
  if (!plan || !nodes || !free_columns || !number_values(runner->program, nodes))
    return fail_no_memory(message);
  size_t columns = assign_columns(nodes, count, free_columns) + 1;
  plan->scratch = aligned_alloc(sizeof(LaneColumn), columns * sizeof(LaneColumn));
  if (!plan->scratch) return fail_no_memory(message);
  emit_steps(runner, nodes);
  return STATUS_OK;
}

static void close_evaluator(LaneRunner *runner) {
  if (runner->state) free(((EvaluationPlan *)runner->state)->scratch);
  free(runner->state);
}

const LaneBackend CPU_LANE_BACKEND = {open_evaluator, run_evaluator, close_evaluator};
