// The memory layout of the lexeme planes, and their reduction to an Aggregate.
#pragma once

#include "kernels/cuda/warp.cuh"
#include "kernels/dfa/mask.h"

INLINE Planes *locate_planes(const LexJob &job, uint32_t chunk_position, uint32_t block) {
  uint32_t tile = chunk_position / TILE_BYTES, chunk = chunk_position / LEX_CHUNK_BYTES % LANES;
  return &job.planes[(tile * CHUNK_BLOCKS + block) * LANES + chunk];
}

INLINE void store_planes(Planes *address, Planes planes) {
  *(uint4 *)address = {planes.bits[0], planes.bits[1], planes.bits[2], planes.bits[3]};
}

INLINE Planes load_planes(const Planes *address) {
  uint4 words = *(const uint4 *)address;
  return {{words.x, words.y, words.z, words.w}};
}

INLINE Aggregate join_aggregates(Aggregate earlier, Aggregate later) {
  return {earlier.tokens + later.tokens, max(earlier.last_boundary, later.last_boundary),
          max(earlier.last_mark, later.last_mark)};
}

INLINE Mask get_line_marks(Language language, const Planes &planes) {
  if (language != LANGUAGE_C) return 0;
  return get_ends(planes.bits, LEXEME_HASH) | get_ends(planes.bits, LEXEME_LINE_BREAK);
}

// Accumulates blocks. It stores the last nonzero masks, and defers the bit search to `finish`.
struct AggregateBuilder {
  uint32_t tokens;
  Mask boundaries, marks, odd_lexemes; // of the two marks, only LEXEME_HASH is odd
  uint32_t boundaries_position, marks_position;

  __device__ void add(Language language, const Planes &planes, uint32_t position) {
    tokens += count_bits(get_token_ends(planes.bits));
    if (Mask local = get_lexeme_ends(planes.bits))
      boundaries = local, boundaries_position = position;
    if (Mask local = get_line_marks(language, planes))
      marks = local, odd_lexemes = planes.bits[0], marks_position = position;
  }

  __device__ Aggregate finish() const {
    uint32_t edge = boundaries_position + find_last_set(boundaries), mark = find_last_set(marks);
    return {tokens, boundaries ? edge : 0,
            marks ? (marks_position + mark) * 2 + (odd_lexemes >> mark & 1) : 0};
  }
};
