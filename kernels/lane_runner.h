// Runs a lane program over vectors of lanes, on any of the three engines.
//
//   SCOPED(runner_close) LaneRunner runner = {};
//   TRY(runner_open(&runner, &program, ENGINE_CPU, (EngineMode){}, message));
//   ... fill runner.inputs and runner.lengths for up to runner.capacity vectors ...
//   TRY(runner_run(&runner, vector_count, message));
//   ... read runner.totals ...
//
// The program must be valid, must have an output, and must outlive the runner. A runner is not
// thread-safe.
#pragma once

#include "base/lane_program.h"
#include "kernels/engine.h"

typedef struct LaneBackend LaneBackend;

typedef struct {
  const LaneProgram *program;
  EngineMode mode;
  size_t capacity; // in vectors

  // Input i of vector v is inputs[v * input_count + i], and likewise for outputs and totals.
  LaneColumn *inputs;
  uint32_t *lengths; // the number of active lanes in each vector, at least 1
  ReducedValue *totals;
  LaneColumn *outputs; // readable only if mode.poison is set

  const LaneBackend *backend;
  void *state; // owned by the backend
} LaneRunner;

// Validates `program`: in a kernel for ENGINE_CUDA, and otherwise on the host.
Status runner_validate(const LaneProgram *program, EngineKind engine, ValidationError *error,
                       Message *message);

// `runner` must be zero-initialized, and closed even if this fails.
Status runner_open(LaneRunner *runner, const LaneProgram *program, EngineKind engine,
                   EngineMode mode, Message *message);
Status runner_run(LaneRunner *runner, size_t vector_count, Message *message);
void runner_close(LaneRunner *runner);
