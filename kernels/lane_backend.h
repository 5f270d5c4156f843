// The interface between a LaneRunner and the engine that implements it.
#pragma once

#include "kernels/lane_runner.h"

struct LaneBackend {
  Status (*open)(LaneRunner *runner, Message *message);
  Status (*run)(LaneRunner *runner, size_t vector_count, Message *message);
  void (*close)(LaneRunner *runner);
};

extern const LaneBackend CPU_LANE_BACKEND, GPU_LANE_BACKEND;

Status gpu_validate_program(const LaneProgram *program, ValidationError *error, Message *message);
