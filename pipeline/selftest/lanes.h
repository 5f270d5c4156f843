// Runs generated lane programs on boundary values, and compares each engine with the interpreter.
//
//   LaneReport report = {};
//   Status status = selftest_run_lanes(1U << ENGINE_CPU, seed, 1, &report, message);
//   if (status == STATUS_OK && report.mismatches.size) ...
//   buffer_free(&report.mismatches);
#pragma once

#include "pipeline/selftest/differential.h"
#include "pipeline/selftest/lane_programs.h"

typedef struct {
  uint64_t expressions, values; // evaluated by each engine
} LaneTestCounts;

typedef struct {
  LaneTestCounts families[FAMILY_COUNT];
  uint64_t validated_count; // programs checked by each validator
  Buffer mismatches;        // descriptions of the first few mismatches of each family and engine
} LaneReport;

// Fills a zero-initialized `report`. Each round generates new expressions. A mismatch still returns
// STATUS_OK; an unavailable or failing engine returns an error.
Status selftest_run_lanes(EngineSet engines, uint64_t seed, size_t rounds, LaneReport *report,
                          Message *message);

// Integers and bools must be equal. Floats may differ by one ULP, but zeros and infinities must be
// exact, and any NaN matches any other.
bool are_values_equivalent(LaneType type, LaneValue expected, LaneValue actual);
