// A metrics file, lowered to one lane program. docs/metrics.md describes the language.
//
//   SCOPED(metrics_free) Metrics metrics = {};
//   TRY(metrics_parse(&metrics, "max_depth = max(depth)", message));
//   TRY(metrics_validate(&metrics, ENGINE_CPU, message));
//
// After STATUS_USAGE, `metrics.error_offset` is the byte offset of the error in the text.
#pragma once

#include "base/arena.h"
#include "base/lane_program.h"
#include "base/text_set.h"
#include "kernels/engine.h"
#include "query/token_columns.h"

constexpr uint32_t NO_OUTPUT = UINT32_MAX;

// A metric, or a `let`, which has no output.
typedef struct {
  const char *name;
  size_t offset; // byte offset of the name in the text
  uint32_t first_node;
  uint32_t output;
  uint32_t count_output; // the output that counts the tokens that pass the filter, or NO_OUTPUT
  bool is_average;
} MetricDefinition;

typedef struct {
  LaneProgram program;
  TokenColumn inputs[TOKEN_COLUMN_COUNT]; // the column loaded into each program input
  TextSet strings;                        // string literals; a text code is an index into this set
  bool compares_texts; // two text columns are compared, so texts not in `strings` need codes too

  MetricDefinition *definitions;
  size_t definition_count, definition_capacity, metric_count;
  Arena names;
  size_t error_offset;
} Metrics;

// Fills zero-initialized `metrics`. Stops once the program exceeds MAX_LANE_NODES, which
// metrics_validate then reports.
Status metrics_parse(Metrics *metrics, const char *text, Message *message);
// Returns STATUS_USAGE if the program exceeds a limit, as metrics_parse does for invalid input.
Status metrics_validate(Metrics *metrics, EngineKind engine, Message *message);
void metrics_free(Metrics *metrics);
