// Every input must either be rejected with an in-bounds error offset, or compile to a valid program
// on which the column evaluator matches the interpreter.
#include "kernels/lane_runner.h"
#include "pipeline/selftest/lanes.h"
#include "query/expression/metrics.h"

#include <stdlib.h>

static void evaluate_vector(LaneRunner *runner, const Metrics *metrics, EngineKind engine) {
  Message message;
  if (runner_open(runner, &metrics->program, engine, (EngineMode){.poison = true}, &message))
    abort();
  Random random = {1};
  for (uint32_t i = 0; i < metrics->program.input_count; i++)
    for (size_t lane = 0; lane < LANES_PER_VECTOR; lane++) {
      uint32_t bits = (uint32_t)random_next(&random);
      runner->inputs[i].lanes[lane].u =
          bits >> (metrics->inputs[i] == TOKEN_SPACED ? 31 : lane * 3 % 32);
    }
  runner->lengths[0] = 32;
  if (runner_run(runner, 1, &message)) abort();
}

static void compare_engines(const Metrics *metrics) {
  LaneRunner expected = {}, actual = {};
  evaluate_vector(&expected, metrics, ENGINE_REFERENCE);
  evaluate_vector(&actual, metrics, ENGINE_CPU);
  for (uint32_t i = 0; i < metrics->program.output_count; i++)
    for (size_t lane = 0; lane < expected.lengths[0]; lane++)
      if (!are_values_equivalent(metrics->program.outputs[i].type, expected.outputs[i].lanes[lane],
                                 actual.outputs[i].lanes[lane]))
        abort();
  runner_close(&expected);
  runner_close(&actual);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  char *text = strndup((const char *)bytes, size);
  Metrics metrics = {};
  Message message;
  Status status = metrics_parse(&metrics, text, &message);
  NodeError error = program_validate(&metrics.program).code;
  if (metrics.error_offset > size || (status == STATUS_OK && error == NODE_ERROR_MALFORMED))
    abort();
  if (status == STATUS_OK && error == NODE_ERROR_NONE && metrics.metric_count)
    compare_engines(&metrics);
  metrics_free(&metrics);
  free(text);
  return 0;
}
