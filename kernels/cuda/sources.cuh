// Maps haystack positions to sources.
#pragma once

#include "kernels/cuda/warp.cuh"

INLINE uint32_t get_source_offset(const LexJob &job, uint32_t source) {
  return source < job.source_count ? __ldg(&job.sources[source].offset) : UINT32_MAX;
}

INLINE uint32_t get_source_end(const LexJob &job, uint32_t source) {
  uint2 span = __ldg((const uint2 *)&job.sources[source]);
  return span.x + span.y;
}

// Returns the source at `position`, which must be warp-uniform, by a 32-ary search.
INLINE uint32_t search_source(const LexJob &job, uint32_t position) {
  uint32_t source = 0;
  for (uint32_t range = job.source_count, step; range > 1; range = step) {
    step = (range + LANES - 1) / LANES;
    uint32_t reached = vote_lanes(get_source_offset(job, source + get_lane() * step) <= position);
    source += step * (__popc(reached) - 1);
  }
  return source;
}

// Returns the source at `position`, by a linear search from `source`.
INLINE uint32_t advance_source(const LexJob &job, uint32_t source, uint32_t position) {
  while (get_source_offset(job, source + 1) <= position) source++;
  return source;
}

INLINE LookaheadBuffer make_lookahead(const LexJob &job, uint32_t position, uint32_t end,
                                      uint32_t max_lookahead, uint32_t *exceeded) {
  return {job.haystack, &job.dfa->trie, exceeded, end, min(end, position + max_lookahead), false};
}
