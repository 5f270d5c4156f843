// The shared memory of the tokenize kernels: see lex_job.h for its layout.
#pragma once

#include "kernels/cuda/context_map.cuh"
#include "kernels/cuda/sources.cuh"

// A constant address is an immediate in each load, which saves a third of the hot loop's logic.
INLINE uint8_t *get_shared_memory() { return (uint8_t *)__cvta_shared_to_generic(SHARED_START); }

// The copy is truncated after the last transition.
INLINE const Dfa *get_shared_dfa() { return (const Dfa *)(get_shared_memory() + CONTEXTS_BYTES); }

INLINE uint32_t get_context(PackedState state) {
  return has_row(state) ? get_shared_memory()[(uint32_t)state / ROW_ALIGNMENT] : CODE;
}

INLINE void stage_dfa(Language language, const LexJob &job) {
  extern __shared__ uint4 dynamic_shared[];
  if (__cvta_generic_to_shared(dynamic_shared) > SHARED_START) __trap();
  for (uint32_t i = threadIdx.x; i < job.dfa_bytes / sizeof(uint4); i += blockDim.x)
    copy_async_16((uint4 *)get_shared_dfa() + i, (const uint4 *)job.dfa + i);
  for (uint32_t i = threadIdx.x; i < CONTEXTS_BYTES; i += blockDim.x)
    get_shared_memory()[i] = classify_state(language, decode_state_key(job.dfa->keys[i]));
  wait_for_copies();
  __syncthreads();
}

struct LexChunk {
  uint32_t staged;        // the offset of its bytes in shared memory
  uint32_t position;      // in the haystack
  uint32_t source;        // the index of the source at its start
  uint32_t max_lookahead; // in bytes past its end

  // `index` may be -1 or CHUNK_BLOCKS, for the adjacent blocks.
  __device__ const uint8_t *get_block(int index) const {
    int chunk_delta = index >> 3;
    static_assert(CHUNK_BLOCKS == 1 << 3, "the shift must be a floor division by CHUNK_BLOCKS");
    return get_shared_memory() + (staged + index * BLOCK_BYTES + chunk_delta * CHUNK_PADDING);
  }
};

// Copies the tile at `position` to shared memory, and returns this lane's chunk. The tile must
// start in `source` or shortly after it.
INLINE LexChunk stage_tile(const LexJob &job, uint32_t position, uint32_t source) {
  enum { COPY_BYTES = 16, WARP_BYTES = LANES * COPY_BYTES };
  enum { STRIDE = LEX_CHUNK_BYTES + CHUNK_PADDING };
  uint32_t staged =
      CONTEXTS_BYTES + job.dfa_bytes + threadIdx.x / LANES * STAGED_BYTES + STAGED_LEAD;
  const uint8_t *from = job.haystack + position + get_lane() * COPY_BYTES;
  uint8_t *to = get_shared_memory() + staged + get_lane() * COPY_BYTES +
                get_lane() * COPY_BYTES / LEX_CHUNK_BYTES * CHUNK_PADDING;
  __syncwarp();
  UNROLLED for (uint32_t offset = 0; offset < TILE_BYTES; offset += WARP_BYTES)
      copy_async_16(to + offset / LEX_CHUNK_BYTES * STRIDE, from + offset);
  if (position && get_lane() < (STAGED_LEAD - CHUNK_PADDING) / COPY_BYTES)
    copy_async_16(to - STAGED_LEAD, from - (STAGED_LEAD - CHUNK_PADDING));
  if (get_lane() == 0) copy_async_16(to + LANES * STRIDE, from + TILE_BYTES);
  position += get_lane() * LEX_CHUNK_BYTES;
  LexChunk chunk = {staged + get_lane() * STRIDE, position, advance_source(job, source, position)};
  wait_for_copies();
  return chunk;
}
