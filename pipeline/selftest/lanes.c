#include "pipeline/selftest/lanes.h"

#include "base/cleanup.h"
#include "kernels/lane_runner.h"

#include <inttypes.h>
#include <math.h>

enum { VECTOR_COUNT = BOUNDARY_VECTORS + 8, MAX_REPORTED_OUTPUTS = 4 };

bool are_values_equivalent(LaneType type, LaneValue expected, LaneValue actual) {
  if (expected.u == actual.u || type != TYPE_F32) return expected.u == actual.u;
  if (isnan(expected.f) || isnan(actual.f)) return isnan(expected.f) && isnan(actual.f);
  if (expected.f == 0 || actual.f == 0 || isinf(expected.f) || isinf(actual.f)) return false;
  return expected.u - actual.u == 1 || actual.u - expected.u == 1;
}

// A program, its inputs, and the interpreter's outputs.
typedef struct {
  ProgramFamily family;
  LaneProgram program; // not owned
  LaneColumn inputs[VECTOR_COUNT][LANE_INPUTS];
  uint32_t lengths[VECTOR_COUNT];
  LaneColumn outputs[];
} LaneCase;

typedef struct {
  const LaneCase *test;
  const EngineVariant *variant;
  Buffer *text;
  uint32_t reported[MAX_REPORTED_OUTPUTS], reported_count; // output indexes
} LaneComparison;

// Starts the report of a mismatch in `output`. Returns false if it is a repeat or over the limit.
static bool begin_mismatch_report(LaneComparison *comparison, uint32_t output) {
  for (uint32_t i = 0; i < comparison->reported_count; i++)
    if (comparison->reported[i] == output) return false;
  if (comparison->reported_count == MAX_REPORTED_OUTPUTS) return false;
  comparison->reported[comparison->reported_count++] = output;
  buffer_printf(comparison->text, "MISMATCH: %s engine (%s), %s\n ",
                ENGINE_NAMES[comparison->variant->kind], comparison->variant->mode_name,
                FAMILY_NAMES[comparison->test->family]);
  describe_output(&comparison->test->program, output, comparison->text);
  return true;
}

static void compare_column(LaneComparison *comparison, size_t vector, uint32_t index,
                           const LaneColumn *actual, ReducedValue total) {
  const LaneCase *test = comparison->test;
  LaneOutput output = test->program.outputs[index];
  const LaneColumn *expected = &test->outputs[vector * test->program.output_count + index];
  for (uint32_t lane = 0; lane < test->lengths[vector]; lane++) {
    if (are_values_equivalent(output.type, expected->lanes[lane], actual->lanes[lane])) continue;
    if (!begin_mismatch_report(comparison, index)) return;
    buffer_printf(comparison->text, "\n  gave 0x%x, not 0x%x, for the inputs",
                  actual->lanes[lane].u, expected->lanes[lane].u);
    for (int i = 0; i < LANE_INPUTS; i++)
      buffer_printf(comparison->text, " %d:0x%x", i, test->inputs[vector][i].lanes[lane].u);
    buffer_printf(comparison->text, "\n");
  }
  ReducedValue reduced = reduce_vector(output, actual, test->lengths[vector]);
  bool both_nan = !has_integer_total(output) && isnan(reduced.real) && isnan(total.real);
  if (reduced.integer != total.integer && !both_nan && begin_mismatch_report(comparison, index))
    buffer_printf(comparison->text, "\n  reduction %d gave 0x%" PRIx64 ", not 0x%" PRIx64 "\n",
                  output.reduction, (uint64_t)total.integer, (uint64_t)reduced.integer);
}

// If `comparison` is null, stores the outputs in `test` as the expected values.
static Status run_case(LaneCase *test, EngineKind engine, EngineMode mode,
                       LaneComparison *comparison, Message *message) {
  uint32_t outputs = test->program.output_count;
  SCOPED(runner_close) LaneRunner runner = {};
  TRY(runner_open(&runner, &test->program, engine, mode, message));
  for (size_t first = 0; first < VECTOR_COUNT; first += runner.capacity) {
    size_t count = min_size(runner.capacity, VECTOR_COUNT - first);
    memcpy(runner.inputs, &test->inputs[first], count * sizeof *test->inputs);
    memcpy(runner.lengths, &test->lengths[first], count * sizeof *test->lengths);
    TRY(runner_run(&runner, count, message));
    if (!comparison)
      memcpy(&test->outputs[first * outputs], runner.outputs, count * outputs * sizeof(LaneColumn));
    for (uint32_t i = 0; comparison && i < count * outputs; i++)
      compare_column(comparison, first + i / outputs, i % outputs, &runner.outputs[i],
                     runner.totals[i]);
  }
  return STATUS_OK;
}

static Status test_family(ProgramFamily family, Random *random, EngineSet engines,
                          LaneReport *report, Message *message) {
  SCOPED(program_free) LaneProgram program = {};
  build_lane_program(family, random, &program);
  if (program.failed) return fail_no_memory(message);
  SCOPED_FREE LaneCase *test =
      calloc(1, sizeof *test + VECTOR_COUNT * program.output_count * sizeof(LaneColumn));
  if (!test) return fail_no_memory(message);
  test->family = family;
  test->program = program;
  for (size_t i = 0; i < VECTOR_COUNT; i++) {
    fill_lane_inputs(random, i, test->inputs[i]);
    size_t unused_lanes = i < BOUNDARY_VECTORS ? 0 : random_below(random, LANES_PER_VECTOR);
    test->lengths[i] = (uint32_t)(LANES_PER_VECTOR - unused_lanes);
  }

  if (program_validate(&program).code != NODE_ERROR_NONE)
    return fail(message, STATUS_ENGINE, "the validator rejected a generated selftest program");
  TRY(run_case(test, ENGINE_REFERENCE, (EngineMode){.poison = true}, nullptr, message));
  for (size_t i = 0; i < ENGINE_VARIANT_COUNT; i++) {
    const EngineVariant *variant = &ENGINE_VARIANTS[i];
    LaneComparison comparison = {test, variant, .text = &report->mismatches};
    if (engines >> variant->kind & 1)
      TRY(run_case(test, variant->kind, variant->mode, &comparison, message));
  }
  LaneTestCounts *counts = &report->families[family];
  counts->expressions += program.output_count;
  for (size_t i = 0; i < VECTOR_COUNT; i++)
    counts->values += program.output_count * test->lengths[i];
  return STATUS_OK;
}

// Programs of `node_count` nodes in chains of length `depth`, with the expected validation result.
static const struct {
  uint32_t node_count, depth;
  bool has_self_reference; // the last node is its own operand
  ValidationError error;
} VALIDATOR_CASES[] = {
    {0, 1, .error = {NODE_ERROR_NONE, 0}},
    {800, 800, .error = {NODE_ERROR_NONE, 0}},
    {MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_DEPTH, .error = {NODE_ERROR_NONE, 0}},
    {1075, 1075, .error = {NODE_ERROR_TOO_DEEP, MAX_EXPRESSION_DEPTH}},
    {MAX_LANE_NODES, 800, .error = {NODE_ERROR_NONE, 0}},
    {MAX_LANE_NODES + 1, 800, .error = {NODE_ERROR_TOO_LARGE, MAX_LANE_NODES}},
    {300, 800, true, {NODE_ERROR_MALFORMED, 299}},
};

static Status test_validators(size_t index, EngineSet engines, LaneReport *report,
                              Message *message) {
  auto test = VALIDATOR_CASES[index];
  SCOPED(program_free) LaneProgram program = {};
  uint32_t last = 0;
  for (uint32_t i = 0; i < test.node_count; i++)
    last = i % test.depth ? program_add_operation(&program, OP_NEGATE, last, 0, 0)
                          : program_add_leaf(&program, OP_CONSTANT, TYPE_I32, i);
  if (program.failed) return fail_no_memory(message);
  if (program.nodes && test.has_self_reference) program.nodes[last].operands[0] = last;
  for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++) {
    ValidationError expected = test.error, actual = expected;
    if (engines >> engine & 1) TRY(runner_validate(&program, engine, &actual, message));
    if (actual.code != expected.code || actual.node != expected.node)
      buffer_printf(&report->mismatches,
                    "MISMATCH: %s validator, %u nodes, depth %u\n"
                    "  gave error %d at node %u, not error %d at node %u\n",
                    ENGINE_NAMES[engine], program.node_count, test.depth, actual.code, actual.node,
                    expected.code, expected.node);
  }
  report->validated_count++;
  return STATUS_OK;
}

Status selftest_run_lanes(EngineSet engines, uint64_t seed, size_t rounds, LaneReport *report,
                          Message *message) {
  for (size_t i = 0; i < COUNT_OF(VALIDATOR_CASES); i++)
    TRY(test_validators(i, engines, report, message));
  Random random = {seed};
  for (size_t round = 0; round < rounds; round++) {
    for (ProgramFamily family = 0; family < FAMILY_COUNT; family++)
      TRY(test_family(family, &random, engines, report, message));
    if (report->mismatches.size) break;
  }
  return report->mismatches.failed ? fail_no_memory(message) : STATUS_OK;
}
