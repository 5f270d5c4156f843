// The plan and scan kernels, with one thread per tile group. Each thread block redundantly reduces
// all preceding groups, instead of waiting for other thread blocks.
#pragma once

#include "kernels/cuda/context_map.cuh"
#include "kernels/cuda/planes.cuh"

// Exclusive scan of `values`. A non-commutative `join` needs `in_order`, whose reads are strided.
template <class T, class Join>
INLINE T scan_preceding(const LexJob &job, const T *values, T identity, Join join, bool in_order) {
  T partial = identity;
  for (uint32_t i = 0; i < blockIdx.x; i++)
    partial = join(
        partial, values[in_order ? threadIdx.x * blockIdx.x + i : i * SCAN_THREADS + threadIdx.x]);
  T earlier = block_scan(partial, identity, join).total;
  T local = get_thread_index() < job.group_count ? values[get_thread_index()] : identity;
  return join(earlier, block_scan(local, identity, join).prefix);
}

// Schedules a retry for each group whose initial state may be wrong. The expected state is the
// final state of its predecessor, if that agrees with the predicted context.
INLINE void run_plan(const LexJob &job) {
  uint32_t index = get_thread_index();
  uint32_t context =
      apply_map(scan_preceding(job, job.maps, IDENTITY_MAP, compose_maps, true), CODE);
  if (index >= job.group_count) return;
  TileGroup *group = &job.groups[index];
  Carry previous = index ? group[-1].out : Carry{NEW_SOURCE, CODE};
  PackedState state = previous.context == context && previous.state != UNKNOWN_STATE
                          ? previous.state
                      : group->in_context == context ? group->in
                                                     : UNKNOWN_STATE;
  if (state == UNKNOWN_STATE || state != group->in) {
    job.retries[atomicAdd(&job.counters->retries, 1)] = {index, {state, context}};
    return;
  }
  // Other threads may read the old or the new map. Either is safe: run_scan verifies the result.
  group->in_context = context;
  job.maps[index] = set_mapping(job.maps[index], context, group->out.context);
}

INLINE void run_scan(const LexJob &job) {
  uint32_t index = get_thread_index();
  Aggregate prefix = scan_preceding(job, job.group_aggregates, Aggregate{}, join_aggregates, false);
  if (index == job.group_count) {
    job.result->token_count = job.token_offsets[job.source_count] = prefix.tokens;
    *job.counters = {};
  }
  if (index >= job.group_count) return;
  TileGroup *group = &job.groups[index];
  group->prefix = prefix;
  if (group->in == UNKNOWN_STATE || (index > 0 && group->in != group[-1].out.state))
    job.result->unconverged = 1;
}
