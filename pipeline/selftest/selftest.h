// Runs the test matrix on the engines and compares their results with the reference's.
//
//   SelftestRequest request = {.engines = 1U << ENGINE_CPU, .seed = 1, .percent = 100, .jobs = 4};
//   SelftestReport report = {};
//   Status status = selftest_run_lexers(&request, &report, message);
//   if (status == STATUS_OK && report.result.failing_engine) ...
//   reproducer_free(&report.reproducer);
//
// The cases depend only on `seed` and `percent`, not on `engines` or `jobs`.
#pragma once

#include "pipeline/selftest/matrix.h"
#include "pipeline/selftest/shrink.h"

typedef struct {
  EngineSet engines;
  uint64_t seed;
  unsigned percent; // below 100, a sample of the cases; above, more rounds with new seeds
  size_t jobs;
} SelftestRequest;

typedef struct {
  uint64_t cases, tokens, bytes;
  uint64_t fallback_bytes; // passed by the CUDA engine to the CPU fallback
} SelftestCounts;

typedef struct {
  SelftestCounts groups[TEST_GROUP_COUNT], total; // the input of each engine

  // The run stops at the first mismatch, which sets `result.failing_engine` and the other two.
  DifferentialResult result;
  const TestGroup *group;
  Reproducer reproducer;
} SelftestReport;

// Fills a zeroed `report`. A mismatch returns STATUS_OK; an unavailable or failing engine does not.
Status selftest_run_lexers(const SelftestRequest *request, SelftestReport *report,
                           Message *message);
