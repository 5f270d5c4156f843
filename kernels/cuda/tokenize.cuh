// The tokenize and retokenize kernels, which find the lexemes of a whole haystack.
#pragma once

#include "kernels/cuda/tile.cuh"

INLINE uint32_t get_first_tile(const LexJob &job, uint32_t group) {
  return group ? job.tile_count - count_last_tiles(job.group_count - group, job.taper) : 0;
}

INLINE void aggregate_group(const LexJob &job, uint32_t index, uint32_t first, uint32_t end) {
  __syncwarp();
  TileRecord *tile = first + get_lane() < end ? &job.tiles[first + get_lane()] : nullptr;
  Aggregate inclusive = warp_scan(tile ? tile->local : Aggregate{}, join_aggregates);
  Aggregate prefix = shuffle_previous(inclusive, Aggregate{});
  if (tile) tile->prefix = prefix;
  if (get_lane() == LANES - 1) job.group_aggregates[index] = inclusive;
}

// Lexes tile group `index`. If `is_retry`, skips the tiles whose initial state is unchanged.
//
// The observed final context then replaces the predicted one in the group's map, for the initial
// context and for every context that was predicted to have the same result.
INLINE void lex_group(Language language, const LexJob &job, WarpState *warp, uint32_t index,
                      Carry carry, bool is_retry) {
  TileGroup *group = &job.groups[index];
  uint32_t first = get_first_tile(job, index), end = get_first_tile(job, index + 1);
  uint32_t from = carry.context;
  PackedState in = UNKNOWN_STATE;
  ContextMap map = IDENTITY_MAP;
  for (uint32_t tile = first; tile < end; tile++) {
    TileResult last;
    if (is_retry && vote_lanes(carry.state != UNKNOWN_STATE && job.tiles[tile].in == carry.state))
      last = {carry.state, job.tiles[tile].out, IDENTITY_MAP};
    else
      last = lex_tile(language, job, warp, tile, carry);
    if (tile == first || last.in == UNKNOWN_STATE) in = last.in;
    carry = last.out;
    map = compose_maps(map, last.map);
  }
  aggregate_group(job, index, first, end);
  if (get_lane() != 0) return;

  group->in = in;
  group->in_context = from;
  group->out = carry;
  uint32_t to = carry.context;
  ContextMap observed = is_retry ? job.maps[index] : map;
  for (uint32_t context = 0; !is_retry && context < CONTEXT_COUNT; context++)
    if (apply_map(map, context) == apply_map(map, from))
      observed = set_mapping(observed, context, to);
  job.maps[index] = set_mapping(observed, from, to);
}

// Predicts the initial context of the group at `start`, assuming that the first complete line of
// the preceding 32 blocks starts in code, unless the source starts within them.
INLINE Carry predict_group(Language language, const LexJob &job, WarpState *warp, uint32_t start) {
  if (start == 0) return {NEW_SOURCE, CODE};
  uint32_t position = start - (LANES + 1 - get_lane()) * BLOCK_BYTES;
  uint32_t source_start = get_source_offset(job, warp->source);
  if (source_start < shuffle_from(position, 0)) warp->uncertain_source = warp->source;
  const uint32_t *words = (const uint32_t *)(job.haystack + position);
  BytePlanes bytes =
      transpose_block(load_block(job.haystack + position), words[-1], words[BLOCK_BYTES / 4]);
  int previous = bytes.preceding >> 24;
  LineCarry line = {previous == '\n' || previous == '\t', 1};
  WideContextMap local = predict_block(language, bytes, &line, job.haystack, position);
  ContextMap inclusive = scan_maps(
      local.compose_after(position == source_start ? make_constant_map(CODE) : IDENTITY_MAP));
  return {UNKNOWN_STATE, apply_map(shuffle_from(inclusive, LANES - 1), LINE_COMMENT)};
}

// Each warp starts with the task of its own index, then claims more from an atomic counter.
INLINE void run_tokenize(Language language, const LexJob &job, bool is_retry) {
  uint32_t count = is_retry ? job.counters->retries : job.group_count;
  if (blockIdx.x >= count) return;
  stage_dfa(language, job);
  WarpState warp = {get_likely_row(language, get_lane() % CONTEXT_COUNT)};
  // The compiler must not be able to prove that `task` is warp-uniform. It would omit the
  // reconvergence checks, and with ptxas 13.0 the lanes do not always reconverge after `relex`,
  // whose nesting depth exceeds the GPU's convergence barriers.
  for (uint32_t task = threadIdx.x / LANES * gridDim.x + blockIdx.x; task < count;) {
    uint32_t index = is_retry ? job.retries[task].group : task;
    uint32_t start = get_first_tile(job, index) * TILE_BYTES;
    warp.source = search_source(job, start);
    warp.uncertain_source = UINT32_MAX;
    Carry carry = is_retry ? job.retries[task].carry : predict_group(language, job, &warp, start);
    lex_group(language, job, &warp, index, carry, is_retry);
    if (get_lane() == 0) task = atomicAdd(&job.counters->claimed[is_retry], 1);
    task = gridDim.x * blockDim.x / LANES + shuffle_from(task, 0);
  }
}
