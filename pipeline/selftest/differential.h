// Differential testing: runs batches on the reference and on each mode of each engine, with
// poisoned outputs, and compares both the token columns and the interned columns, and on the GPU
// the hashes and encoded frames.
//
//   SCOPED(differential_test_close) DifferentialTest test = {};
//   TRY(differential_test_open(&test, 1U << ENGINE_CPU, message));
//   TRY(differential_test_run(&test, &batch, &result, message));
//
// A DifferentialTest is not thread-safe.
#pragma once

#include "kernels/engine.h"
#include "pipeline/selftest/encoder_check.h"

// An engine in one of its modes.
typedef struct {
  const char *mode_name;
  EngineKind kind;
  EngineMode mode;
} EngineVariant;

enum { ENGINE_VARIANT_COUNT = 6 };
extern const EngineVariant ENGINE_VARIANTS[ENGINE_VARIANT_COUNT];

typedef unsigned EngineSet; // a bit for each EngineKind

typedef struct {
  Engine *reference;
  Engine *engines[ENGINE_VARIANT_COUNT];       // null for variants that are not tested
  CudaEncoder *encoders[ENGINE_VARIANT_COUNT]; // for the CUDA variants
  Tokens expected;                             // the reference's tokens for the last batch
} DifferentialTest;

typedef struct {
  const EngineVariant *failing_engine; // null if all engines match
  Mismatch mismatch;
  uint64_t fallback_bytes; // passed by the CUDA engine to the CPU fallback
} DifferentialResult;

// `test` must be zero-initialized, and closed even if this fails.
Status differential_test_open(DifferentialTest *test, EngineSet engines, Message *message);
void differential_test_close(DifferentialTest *test);

// Reports a mismatch in `result`. Returns an error only if an engine fails to run.
Status differential_test_run(DifferentialTest *test, const Batch *batch, DifferentialResult *result,
                             Message *message);
