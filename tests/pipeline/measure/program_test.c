// Tests of the metrics language, the validator and the selftest matrix, without a database.
#include "kernels/cuda/lane_ptx.h"
#include "kernels/lane_runner.h"
#include "pipeline/selftest/lanes.h"
#include "query/expression/metrics.h"
#include "tests/support/shell.h"

#include <math.h>

static Status compile_metrics(Metrics *metrics, const char *text) {
  TRY(metrics_parse(metrics, text, &test_message));
  return metrics_validate(metrics, ENGINE_CPU, &test_message);
}

static const struct {
  const char *expression;
  LaneType type;
  double value;
} VALUES[] = {
    {"1 + 2 * 3 - 4 - 1", TYPE_I32, 2},
    {"1 << 2 + 1 | 1 ^ 3 & 6", TYPE_I32, 11},
    {"1 || 0 && 0", TYPE_BOOL, 1},
    {"3 > 2 == 2 >= 3", TYPE_BOOL, 0},
    {"1 ? 2 : 0 ? 3 : 4", TYPE_I32, 2},
    {"1 ? 0 ? 5 : 6 : 7", TYPE_I32, 6},
    {"0x10 + 010 + 0b10 + 0xe+1", TYPE_I32, 41},
    {"true + true", TYPE_I32, 2},
    {"-true", TYPE_I32, -1},
    {"~false", TYPE_I32, -1},
    {"!0.5", TYPE_BOOL, 0},
    {"-1 < 1u", TYPE_BOOL, 0},
    {"0u - 1", TYPE_U32, UINT32_MAX},
    {"1 ? -1 : 0u", TYPE_U32, UINT32_MAX},
    {"2147483647 + 1", TYPE_I32, INT32_MIN},
    {"-2147483648 / -1", TYPE_I32, INT32_MIN},
    {"-2147483648 % -1", TYPE_I32, 0},
    {"-7 / 2 * 10 + -7 % 2", TYPE_I32, -31},
    {"7 / 0 + 7 % 0 + 7u / 0 + 7u % 0", TYPE_U32, 0},
    {"1 << 33", TYPE_I32, 2},
    {"-8 >> 1u", TYPE_I32, -4},
    {"0x80000000 >> -1", TYPE_U32, 1},
    {"1 / 2.0f + .25e+1", TYPE_F32, 3},
    {"(f32)1 / 4", TYPE_F32, 0.25},
    {"f32(4294967295)", TYPE_F32, 0x1p32},
    {"f32(i32(4294967295))", TYPE_F32, -1},
    {"i32(-1.9)", TYPE_I32, -1},
    {"i32(1e30)", TYPE_I32, INT32_MAX},
    {"u32(-5.0) + u32(0.0 / 0)", TYPE_U32, 0},
    {"bool(0.0 / 0) && isnan(0.0 / 0) && !isfinite(1.0 / 0) && isfinite(3)", TYPE_BOOL, 1},
    {"min(0.0 / 0, 2) + max(3, 0.0 / 0)", TYPE_F32, 5},
    {"1 / min(0.0, -0.0)", TYPE_F32, -INFINITY},
    {"1 / max(-0.0, 0.0)", TYPE_F32, INFINITY},
    {"'#' == \"#\" && \"a\\\"\" != \"a\"", TYPE_BOOL, 1},
};

START_TEST(expressions_evaluate_to_documented_values) {
  Buffer text = {};
  buffer_printf(&text, "m = max(%s)", VALUES[_i].expression);
  Metrics metrics = {};
  ASSERT_OK(compile_metrics(&metrics, (char *)text.bytes));
  ck_assert_int_eq(metrics.program.outputs[0].type, VALUES[_i].type);
  for (EngineKind engine = ENGINE_CPU; engine <= ENGINE_REFERENCE; engine++) {
    LaneRunner runner = {};
    ASSERT_OK(runner_open(&runner, &metrics.program, engine, (EngineMode){}, &test_message));
    runner.lengths[0] = 1;
    ASSERT_OK(runner_run(&runner, 1, &test_message));
    ck_assert_msg(runner.totals[0].real == VALUES[_i].value, "%s is %g", text.bytes,
                  runner.totals[0].real);
    runner_close(&runner);
  }
  metrics_free(&metrics);
  buffer_free(&text);
}
END_TEST

// Columns: the source, its suffix from the error offset, and a substring of the error message.
static const char *const ERRORS[][3] = {
    {"m = sum(len +)", ")", "expected a value"},
    {"m = sum((len\nn = sum(1))", "\nn = sum(1))", "the line ends"},
    {"m = sum(len ? 1)", ")", "or :"},
    {"m = sum(min(len))", "))", "second argument"},
    {"m = sum(len) + 1", "+ 1", "end of the line"},
    {"m = mean(len)", "mean(len)", "count, sum"},
    {"m = sum(abs(len))", "abs(len))", "not a function"},
    {"m = sum(Len)", "Len)", "column"},
    {"m = sum(text)", "text)", "this is text"},
    {"m = count(text < \"a\")", "text < \"a\")", "use == or !="},
    {"m = count(text == goto)", "goto)", "quotes"},
    {"m = count(text == 1)", "== 1)", "text on one side and a number"},
    {"m = count(kind == coment)", "coment)", "not a kind"},
    {"m = count(kind == lang)", "== lang)", "a language"},
    {"m = count(text == \"a)", "\"a)", "never closed"},
    {"m = count(text == \"\\q\")", "\\q\")", "escape"},
    {"m = sum(1.5 & 1)", "& 1)", "integers"},
    {"m = sum(1 << 1.5)", "<< 1.5)", "integers"},
    {"m = sum(4294967296)", "4294967296)", "32 bits"},
    {"m = sum(1e39)", "1e39)", "too large"},
    {"m = sum(1x)", "1x)", "not a number"},
    {"m = sum(09)", "09)", "octal"},
    {"m = sum(1)\nm = sum(2)", "m = sum(2)", "twice"},
};

START_TEST(error_reports_offset_and_cause) {
  Metrics metrics = {};
  ck_assert_int_eq(compile_metrics(&metrics, ERRORS[_i][0]), STATUS_USAGE);
  ck_assert_str_eq(ERRORS[_i][0] + metrics.error_offset, ERRORS[_i][1]);
  ASSERT_CONTAINS(test_message.text, ERRORS[_i][2]);
  metrics_free(&metrics);
}
END_TEST

// Each prefix and suffix pair adds one nesting level to an expression.
static const char *const NESTINGS[][2] = {
    {"(", ")"},    {"-", ""},     {"", " + 1"},       {"(1 + ", ")"},   {"(", " < 1)"},
    {"f32(", ")"}, {"(u32)", ""}, {"len ? 1 : ", ""}, {"max(1, ", ")"}, {"!(", ")"},
};

static Status compile_nested(size_t nesting, size_t depth) {
  Buffer text = {};
  buffer_printf(&text, "first = sum(1)\nnested = sum(");
  for (size_t i = 1; i < depth; i++) buffer_append_string(&text, NESTINGS[nesting][0]);
  buffer_printf(&text, "(len)");
  for (size_t i = 1; i < depth; i++) buffer_append_string(&text, NESTINGS[nesting][1]);
  buffer_printf(&text, ")\nlast = sum(1)");
  Metrics metrics = {};
  Status status = compile_metrics(&metrics, (char *)text.bytes);
  metrics_free(&metrics);
  buffer_free(&text);
  return status;
}

START_TEST(depth_limit_applies_to_every_nesting_form) {
  ASSERT_OK(compile_nested((size_t)_i, 800));
  ASSERT_OK(compile_nested((size_t)_i, MAX_EXPRESSION_DEPTH - 1));
  ck_assert_int_eq(compile_nested((size_t)_i, 1075), STATUS_USAGE);
  ASSERT_CONTAINS(test_message.text, "nested is nested too deep");
  ASSERT_CONTAINS(test_message.text, "1024");
  ck_assert_int_eq(compile_nested((size_t)_i, 300000), STATUS_USAGE);
}
END_TEST

START_TEST(node_count_is_limited) {
  Buffer text = {};
  for (int i = 0; i < MAX_LANE_NODES / 2; i++) buffer_printf(&text, "m%d = sum(len)\n", i);
  Metrics metrics = {};
  ASSERT_OK(compile_metrics(&metrics, (char *)text.bytes));
  ck_assert_int_eq(metrics.program.node_count, MAX_LANE_NODES);
  metrics_free(&metrics);
  buffer_printf(&text, "let straw = 1\nafter = sum(1)");
  ck_assert_int_eq(compile_metrics(&metrics, (char *)text.bytes), STATUS_USAGE);
  ck_assert_str_eq(test_message.text,
                   "straw makes the program too large: the limit is 100000 nodes");
  metrics_free(&metrics);
  buffer_free(&text);
}
END_TEST

// Each node is appended after an f32 constant, a bool constant and a store.
static const LaneNode MALFORMED[] = {
    {OP_COUNT, TYPE_F32, .depth = 1},
    {OP_CONSTANT, LANE_TYPE_COUNT, .depth = 1},
    {OP_CONSTANT, TYPE_BOOL, .depth = 1, .immediate = 2},
    {OP_LOAD, TYPE_U32, .depth = 1},
    {OP_STORE, TYPE_F32, .depth = 1, .immediate = 1},
    {OP_NEGATE, TYPE_F32, .depth = 1},
    {OP_NEGATE, TYPE_F32, 2, .operands = {UINT32_MAX}},
    {OP_NOT, TYPE_F32, .depth = 2},
    {OP_ADD, TYPE_F32, 2, .operands = {0, 1}},
    {OP_SELECT, TYPE_F32, .depth = 2},
    {OP_CONVERT, TYPE_U32, 2, .operands = {2}},
    {OP_IF, TYPE_BOOL, 2, .operands = {1}},
};

START_TEST(validator_rejects_malformed_node) {
  LaneNode nodes[] = {{OP_CONSTANT, TYPE_F32, .depth = 1},
                      {OP_CONSTANT, TYPE_BOOL, .depth = 1},
                      {OP_STORE, TYPE_F32, .depth = 1},
                      MALFORMED[_i]};
  ValidationError error =
      program_validate(&(LaneProgram){nodes, .node_count = COUNT_OF(nodes), .output_count = 1});
  ck_assert_int_eq(error.code, NODE_ERROR_MALFORMED);
  ck_assert_int_eq(error.node, 3);
}
END_TEST

START_TEST(module_key_depends_on_program_but_not_names) {
  const char *const texts[] = {"a = sum(len + 1)", "b = sum(len + 1) # again", "a = sum(len + 2)"};
  Buffer keys[3] = {};
  for (size_t i = 0; i < 3; i++) {
    Metrics metrics = {};
    ASSERT_OK(compile_metrics(&metrics, texts[i]));
    ptx_write_cache_key(&metrics.program, &keys[i]);
    metrics_free(&metrics);
  }
  ck_assert(text_equal(text_from_buffer(&keys[0]), text_from_buffer(&keys[1])));
  ck_assert(!text_equal(text_from_buffer(&keys[0]), text_from_buffer(&keys[2])));
  for (size_t i = 0; i < 3; i++) buffer_free(&keys[i]);
}
END_TEST

START_TEST(float_comparison_allows_one_ulp_except_zero_and_infinity) {
  static const uint32_t PAIRS[][3] = {
      {0x3F800000, 0x3F800001, true},  {0x3F800000, 0x3F800002, false},
      {0, 0x80000000, false},          {0, 1, false},
      {0x7F800000, 0x7F7FFFFF, false}, {0x7FC00000, 0xFF800001, true},
      {0x7F800000, 0x7F800001, false},
  };
  for (size_t i = 0; i < COUNT_OF(PAIRS); i++) {
    ck_assert(are_values_equivalent(TYPE_F32, (LaneValue){PAIRS[i][0]}, (LaneValue){PAIRS[i][1]}) ==
              PAIRS[i][2]);
    ck_assert(!are_values_equivalent(TYPE_U32, (LaneValue){PAIRS[i][0]}, (LaneValue){PAIRS[i][1]}));
  }
}
END_TEST

// The linker redirects runner_run to injecting_run. If `inject_fault` is set, the portable mode
// returns +0.0 instead of -0.0 in the last output.
static bool inject_fault;
Status real_run(LaneRunner *runner, size_t vector_count,
                Message *message) __asm__("__real_runner_run");
Status injecting_run(LaneRunner *runner, size_t vector_count,
                     Message *message) __asm__("__wrap_runner_run");
Status injecting_run(LaneRunner *runner, size_t vector_count, Message *message) {
  TRY(real_run(runner, vector_count, message));
  LaneValue *lanes = runner->outputs[runner->program->output_count - 1].lanes;
  for (size_t i = 0; inject_fault && runner->mode.portable && i < LANES_PER_VECTOR; i++)
    if (lanes[i].u == 0x80000000) lanes[i].u = 0;
  return STATUS_OK;
}

START_TEST(matrix_passes_and_detects_injected_fault) {
  inject_fault = _i;
  LaneReport report = {};
  ASSERT_OK(selftest_run_lanes(1U << ENGINE_CPU, 2, 1, &report, &test_message));
  if (inject_fault) ASSERT_CONTAINS((char *)report.mismatches.bytes, "gave 0x0, not 0x80000000");
  ck_assert_msg(inject_fault || !report.mismatches.size, "%.3000s", report.mismatches.bytes);
  buffer_free(&report.mismatches);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_loop_test(tests, expressions_evaluate_to_documented_values, 0, COUNT_OF(VALUES));
  tcase_add_loop_test(tests, error_reports_offset_and_cause, 0, COUNT_OF(ERRORS));
  tcase_add_loop_test(tests, depth_limit_applies_to_every_nesting_form, 0, COUNT_OF(NESTINGS));
  tcase_add_test(tests, node_count_is_limited);
  tcase_add_loop_test(tests, validator_rejects_malformed_node, 0, COUNT_OF(MALFORMED));
  tcase_add_test(tests, module_key_depends_on_program_but_not_names);
  tcase_add_test(tests, float_comparison_allows_one_ulp_except_zero_and_infinity);
  tcase_add_loop_test(tests, matrix_passes_and_detects_injected_fault, 0, 2);
}
