// Lexes one chunk per thread. The result is exact if the initial state is correct.
#pragma once

#include "kernels/cuda/bytes.cuh"
#include "kernels/cuda/relex.cuh"

// The hot loop. Word k collects the lexemes of every fourth byte, starting at byte k.
INLINE Planes run_dfa(const ByteBlock &block, uint32_t *row) {
  Planes planes = {};
  uint32_t transition = *row;
  UNROLLED for (int i = 0; i < BLOCK_BYTES; i++) {
    uint32_t column = look_up_byte(get_shared_dfa()->columns, block.words[i / 4], i % 4);
    // With get_row, the compiler would add the table's address before masking.
    transition = *(const Transition *)get_column(
        get_shared_dfa(), column + blend_bits(LEXEME_COUNT - 1, 0, transition));
    planes.bits[i % 4] = __funnelshift_r(planes.bits[i % 4], transition, LEXEME_BITS);
  }
  *row = get_row(transition);
  transpose_nibbles(planes.bits);
  return planes;
}

// A thread's progress through its chunk.
struct ChunkProgress {
  uint32_t source, end;
  uint32_t state, skip_until;            // halves of a PackedState; only relexing sets the second
  uint32_t checkpoint_block, checkpoint; // where relexing would start, and `state` there
  bool failed;
  AggregateBuilder builder;
};

// Recomputes the planes of `block` and of the speculative blocks before it.
INLINE void relex_chunk(Language language, const LexJob &job, LexChunk chunk, uint32_t block,
                        ChunkProgress &progress, Planes &planes) {
  constexpr decltype(&relex<LANGUAGE_C>) RELEX[LANGUAGE_COUNT] = {relex<LANGUAGE_C>,
                                                                  relex<LANGUAGE_RUST>};
  PackedState state = RELEX[language](job, chunk, progress.checkpoint_block, block, progress.end,
                                      (PackedState)progress.skip_until << 32 | progress.checkpoint);
  progress.failed = state == UNKNOWN_STATE;
  progress.state = state;
  progress.skip_until = get_skip_until(state);
  planes = load_planes(locate_planes(job, chunk.position, block));
  if (progress.checkpoint_block == block) return;
  progress.builder = {};
#pragma unroll 1
  for (uint32_t i = 0; i < block; i++)
    progress.builder.add(language, load_planes(locate_planes(job, chunk.position, i)),
                         chunk.position + i * BLOCK_BYTES);
}

// Handles a block that `needs_relex`, ends a source, or ends the chunk in a speculative state.
INLINE void finish_block(Language language, const LexJob &job, LexChunk chunk, uint32_t block,
                         bool needs_relex, bool may_relex, ChunkProgress &progress,
                         Planes &planes) {
  uint32_t position = chunk.position + block * BLOCK_BYTES, next = position + BLOCK_BYTES;
  if (position > progress.end) {
    planes = {};
  } else if (progress.skip_until >= next) {
    planes = {};
    progress.state = progress.checkpoint;
  } else {
    if (!needs_relex)
      needs_relex = next > progress.end
                        ? !padding_ends_source(language, job, progress.state, progress.end, planes)
                        : !verify_ahead(job, progress.state, next, progress.end);
    progress.failed |= needs_relex && !may_relex;
    if (needs_relex && !progress.failed) relex_chunk(language, job, chunk, block, progress, planes);
  }
  if (next <= progress.end) return;
  progress.state = progress.skip_until = NEW_SOURCE;
  progress.source = advance_source(job, progress.source, next);
  progress.end = get_source_end(job, progress.source);
}

struct ChunkResult {
  Carry carry; // has UNKNOWN_STATE if the chunk was not finished
  Aggregate aggregate;
};

// Lexes `chunk` from state `in` and stores its planes. Any speculation pending at its end is
// verified. The whole warp must call this; lanes that are not `active` store nothing. With
// `low_confidence`, a lane fails instead of relexing in the source that the chunk starts in.
INLINE ChunkResult lex_chunk(Language language, const LexJob &job, LexChunk chunk, PackedState in,
                             bool active, bool low_confidence) {
  uint32_t first_speculative = get_shared_dfa()->first_speculative, previous;
  uint32_t end = get_source_end(job, chunk.source);
  ChunkProgress progress = {chunk.source, end, (uint32_t)in, get_skip_until(in), 0, (uint32_t)in};
#pragma unroll 1
  for (uint32_t block = 0; block < CHUNK_BLOCKS; block++) {
    uint32_t position = chunk.position + block * BLOCK_BYTES;
    previous = progress.state;
    if (!has_row(previous)) progress.state = 0;
    Planes planes = run_dfa(load_block(chunk.get_block(block)), &progress.state);
    if (language == LANGUAGE_RUST)
      apply_retractions(planes.bits, get_lexeme(get_transition(get_shared_dfa(), progress.state,
                                                               *chunk.get_block(block + 1))));

    bool needs_relex = get_ends(planes.bits, LEXEME_SLOW_PATH),
         speculative = progress.state >= first_speculative;
    bool is_special =
        active && (needs_relex | !has_row(previous) | (position + BLOCK_BYTES > progress.end) |
                   (speculative & (block == CHUNK_BLOCKS - 1)));
    if (UNLIKELY(vote_lanes(is_special))) {
      if (is_special)
        finish_block(language, job, chunk, block, needs_relex || !has_row(previous),
                     !low_confidence || progress.source != chunk.source, progress, planes);
      __syncwarp();
    }

    if (active) store_planes(locate_planes(job, chunk.position, block), planes);
    progress.builder.add(language, planes, position);
    if (is_special || !speculative)
      progress.checkpoint = progress.state, progress.checkpoint_block = block + 1;
  }
  PackedState out =
      progress.failed ? UNKNOWN_STATE : (PackedState)progress.skip_until << 32 | progress.state;
  return {{out, get_context(previous)}, progress.builder.finish()};
}
