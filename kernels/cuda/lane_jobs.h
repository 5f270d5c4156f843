// Launch parameters of the metrics kernels. Compiled as C and as CUDA.
#pragma once

#include "base/lane_reduction.h"

enum { LANE_JOB_THREADS = 128 };

// One thread per node. `first_error` starts as UINT32_MAX, and is atomically lowered to the minimum
// of node * NODE_ERROR_COUNT + error.
typedef struct {
  LaneCode code;
  uint32_t *first_error;
} ValidateJob;

// One block per vector and one thread per lane. A vector's columns are contiguous.
typedef struct {
  const LaneColumn *inputs;
  LaneColumn *outputs;
} LaneJob;

// One thread per output of each vector.
typedef struct {
  const LaneOutput *outputs;
  const LaneColumn *columns;
  const uint32_t *lengths;
  ReducedValue *totals;
  uint32_t output_count, vector_count;
} ReduceJob;
