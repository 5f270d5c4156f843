// Lexes one tile per warp. The result is exact if the initial state is correct.
//
// Each lane predicts the context one block before its chunk, and runs the DFA over that block from
// the context's most likely state. That nearly always converges to the correct state.
#pragma once

#include "kernels/cuda/chunk.cuh"
#include "kernels/cuda/delimiters.cuh"

// The state that a warp keeps between tiles.
struct WarpState {
  uint32_t likely_row;       // for the context equal to this lane's index
  uint32_t source;           // at or before the next tile
  uint32_t uncertain_source; // the source, if any, where the group's state is only a heuristic
};

INLINE uint32_t get_likely_row(Language language, uint32_t context) {
  uint32_t row = NEW_SOURCE;
  for (const char *byte = CONTEXT_SAMPLES[language][context]; *byte; byte++)
    row = get_row(get_transition(get_shared_dfa(), row, *byte));
  return row;
}

// Whether the line is blank up to one block before `chunk`, according to a bounded backward scan.
INLINE bool is_line_blank(LexChunk chunk) {
  const uint8_t *byte = chunk.get_block(-1) - 1, *limit = chunk.get_block(-1) - CHUNK_PADDING + 1;
  while (byte > limit && (*byte == ' ' || *byte == '\t')) byte--;
  return *byte == '\n' && byte[-1] != '\\';
}

// Returns the map from one block before `chunk` to one block before the next chunk.
INLINE ContextMap predict_chunk(Language language, const LexJob &job, LexChunk chunk,
                                bool line_is_blank) {
  LineCarry line = {line_is_blank, 1};
  uint32_t last_source = advance_source(job, chunk.source, chunk.position + LEX_CHUNK_BYTES - 1);
  uint32_t source_start = get_source_offset(job, last_source);
  uint32_t preceding = *(const uint32_t *)(chunk.get_block(-1) - 4);
  ByteBlock next = load_block(chunk.get_block(-1));
  ContextMap map = IDENTITY_MAP;
#pragma unroll 1
  for (int index = 0; index < CHUNK_BLOCKS; index++) {
    uint32_t position = chunk.position + (index - 1) * BLOCK_BYTES;
    ByteBlock block = next;
    next = load_block(chunk.get_block(index));
    BytePlanes bytes = transpose_block(block, preceding, next.words[0]);
    preceding = block.words[BLOCK_BYTES / 4 - 1];
    if (position == source_start) map = make_constant_map(CODE);
    if (chunk.position == 0 && index == 0) continue;
    map = predict_block(language, bytes, &line, job.haystack, position).compose_after(map).narrow();
  }
  return map;
}

// Predicts this lane's initial state, given that lane `first` starts in `anchor`. `context` is
// predicted from there, and `previous` is the final state of the previous lane, if it has run.
INLINE PackedState predict_state(const LexJob &job, const WarpState &warp, LexChunk chunk,
                                 bool line_is_blank, uint32_t first, PackedState anchor,
                                 uint32_t context, Carry previous) {
  // State that a context omits, such as a raw string's hash count, is likely to be equal nearby.
  bool same_context = context != CODE && context == get_context(anchor);
  uint32_t row =
      shuffle_from(warp.likely_row, context == CODE && line_is_blank ? BLANK_LINE : context);
  if (same_context) row = get_transition(get_shared_dfa(), anchor, 'x');
  run_dfa(load_block(chunk.get_block(-1)), &row);

  if (chunk.position == get_source_offset(job, chunk.source) ||
      chunk.position > get_source_end(job, chunk.source))
    return NEW_SOURCE;
  if (anchor != UNKNOWN_STATE && (get_lane() == first || chunk.position <= get_skip_until(anchor)))
    return anchor;
  bool is_consistent = previous.state != UNKNOWN_STATE && previous.context == context;
  return is_consistent && !same_context ? previous.state : row;
}

// Both states are UNKNOWN_STATE if the tile was not finished.
struct TileResult {
  PackedState in;
  Carry out;
  ContextMap map;
};

INLINE TileResult lex_tile(Language language, const LexJob &job, WarpState *warp, uint32_t index,
                           Carry carry) {
  LexChunk chunk = stage_tile(job, index * TILE_BYTES, warp->source);
  warp->source = shuffle_from(chunk.source, LANES - 1);
  bool line_is_blank = language == LANGUAGE_C && is_line_blank(chunk);
  ContextMap local = predict_chunk(language, job, chunk, line_is_blank), tile_map;
  PackedState in = UNKNOWN_STATE;
  Carry previous = {UNKNOWN_STATE, CONTEXT_COUNT};
  ChunkResult out;

  // The lanes before `first` have converged, and each round adds at least one.
  for (uint32_t first = 0;;) {
    ContextMap inclusive = scan_maps(widen_map(get_lane() < first ? IDENTITY_MAP : local));
    if (first == 0) tile_map = shuffle_from(inclusive, LANES - 1);
    uint32_t context = apply_map(shuffle_previous(inclusive, IDENTITY_MAP), carry.context);
    PackedState next =
        predict_state(job, *warp, chunk, line_is_blank, first, carry.state, context, previous);
    chunk.max_lookahead = get_lane() == first ? job.max_lookahead : MIN_LOOKAHEAD;
    bool stale = get_lane() >= first && next != in;
    // Rust with code and strings swapped often needs the slow path, and correct Rust rarely does.
    bool low_confidence = language == LANGUAGE_RUST && chunk.source == warp->uncertain_source;
    ChunkResult result = lex_chunk(language, job, chunk, next, stale, low_confidence);
    if (stale) in = next, out = result;
    if (out.carry.state == UNKNOWN_STATE) in = UNKNOWN_STATE;

    previous = shuffle_previous(out.carry, Carry{in, context});
    uint32_t mispredicted = vote_lanes(previous.state != in || in == UNKNOWN_STATE);
    if (!mispredicted) break;
    if (mispredicted >> first & 1) {
      uint32_t last = apply_map(shuffle_from(inclusive, LANES - 1), carry.context);
      if (get_lane() == 0) job.tiles[index].in = UNKNOWN_STATE;
      return {UNKNOWN_STATE, {UNKNOWN_STATE, last}, tile_map};
    }
    // A lane that mistook a closing quote for an opening one may be wrong to the end of a macro. If
    // the next lane used its final state, the error would propagate by one lane per round.
    if (language == LANGUAGE_C && first == 0 && mispredicted << 1 >> get_lane() & 1)
      previous.state = UNKNOWN_STATE;
    first = __ffs(mispredicted) - 1;
    carry = shuffle_from(previous, first);
  }

  Aggregate aggregate = {__reduce_add_sync(ALL_LANES, out.aggregate.tokens),
                         __reduce_max_sync(ALL_LANES, out.aggregate.last_boundary),
                         __reduce_max_sync(ALL_LANES, out.aggregate.last_mark)};
  carry = shuffle_from(out.carry, LANES - 1);
  if (get_lane() == 0) job.tiles[index] = {in, carry, aggregate, {}, chunk.source};
  return {shuffle_from(in, 0), carry, tile_map};
}
