// The kernels shared by all lane programs. Each program's own kernel is generated at run time.
#pragma once

#include "kernels/cuda/lane_jobs.h"

extern "C" __global__ void validate_nodes(ValidateJob job) {
  uint32_t index = blockIdx.x * LANE_JOB_THREADS + threadIdx.x;
  if (index >= job.code.node_count) return;
  NodeError error = validate_node(job.code, index);
  if (error != NODE_ERROR_NONE) atomicMin(job.first_error, index * NODE_ERROR_COUNT + error);
}

extern "C" __global__ void reduce_vectors(ReduceJob job) {
  uint32_t index = blockIdx.x * LANE_JOB_THREADS + threadIdx.x, vector = index / job.output_count;
  if (vector >= job.vector_count) return;
  job.totals[index] = reduce_vector(job.outputs[index % job.output_count], &job.columns[index],
                                    job.lengths[vector]);
}
