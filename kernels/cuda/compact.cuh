// The compact kernel: converts the planes to dense token columns.
//
// A thread block writes the tokens that end in one tile. Each thread first lists the token ends in
// its two blocks. The list is then divided among the threads, ITEMS_PER_THREAD tokens each, which
// balances the load and allows vector stores.
#pragma once

#include "kernels/cuda/planes.cuh"
#include "kernels/cuda/sources.cuh"
#include "kernels/dfa/directive.h"

enum {
  LANE_BLOCKS = BATCH_ALIGNMENT / BLOCK_BYTES, // so that a thread is within one source
  TILE_BLOCKS = TILE_BYTES / BLOCK_BYTES,
  COMPACT_WARPS = COMPACT_THREADS / LANES,
  COMPACT_LIST_SIZE = TILE_BYTES / 2, // a tile with more tokens is listed in two halves
  LIST_UNROLL = 4,
  ITEMS_PER_THREAD = 4, // tokens
  SECTOR_BYTES = 32,    // bytes per memory transaction
  NO_SLOT = TILE_BYTES / 2,
  EARLIER_SLOT, // for a directive that starts in an earlier tile
};

// The data that a token needs in addition to the planes of the block where it ends.
struct alignas(16) BlockPrefix {
  uint32_t last_boundary, source_offset;
  Mask marks;    // within the block
  uint32_t slot; // of the directive in effect at the start of the block
};

// Shared memory of a thread block. Positions are relative to the start of the tile.
struct CompactStorage {
  alignas(16) Planes planes[TILE_BLOCKS];
  BlockPrefix prefixes[TILE_BLOCKS];
  alignas(16) uint16_t ends[SECTOR_BYTES + COMPACT_LIST_SIZE + ITEMS_PER_THREAD];
  uint8_t directives[EARLIER_SLOT + 1]; // indexed by slot: the end of the `#`, divided by 2
  Aggregate warp_aggregates[COMPACT_WARPS];
};

NOINLINE uint32_t parse_directive(const LexJob &job, uint32_t hash_end, uint32_t source) {
  LookaheadBuffer text = make_lookahead(job, hash_end, get_source_end(job, source), MAX_LOOKAHEAD,
                                        &job.result->lookahead_exceeded);
  return c_parse_directive(&text, hash_end);
}

INLINE uint32_t identify_directive(const LexJob &job, uint32_t hash_end, uint32_t source) {
  uint32_t fast_result = c_match_directive(&job.dfa->trie, job.haystack, hash_end);
  return UNLIKELY(fast_result == DIRECTIVE_UNKNOWN) ? parse_directive(job, hash_end, source)
                                                    : fast_result;
}

// The ends of the directive `#` tokens in a thread's blocks.
struct HashMasks {
  uint64_t defines, others; // only `others` need their names loaded
};

INLINE HashMasks find_hashes(const Planes planes[LANE_BLOCKS]) {
  auto ends = [=](LexemeClass lexeme) {
    return (uint64_t)get_ends(planes[1].bits, lexeme) << BLOCK_BYTES |
           get_ends(planes[0].bits, lexeme);
  };
  uint64_t before_define = ends(LEXEME_DEFINE) >> (sizeof "define" - 1);
  return {ends(LEXEME_HASH) & before_define, ends(LEXEME_HASH) & ~before_define};
}

// Fills the slots of this thread's directives. Thread 0 also fills NO_SLOT and EARLIER_SLOT.
INLINE void identify_directives(const LexJob &job, CompactStorage &storage, HashMasks hashes,
                                uint32_t position, uint32_t source, uint32_t last_mark) {
  for (uint64_t remaining = hashes.defines; remaining; remaining &= remaining - 1)
    storage.directives[(position + find_first_set(remaining)) % TILE_BYTES / 2] = DIRECTIVE_DEFINE;
  if (threadIdx.x == 0) storage.directives[NO_SLOT] = DIRECTIVE_NONE;
  bool earlier =
      threadIdx.x == 0 && last_mark % 2 && last_mark / 2 > get_source_offset(job, source);
  for (uint64_t remaining = hashes.others; remaining || earlier; earlier = false) {
    uint32_t hash_end = earlier ? last_mark / 2 : position + find_first_set(remaining);
    storage.directives[earlier ? EARLIER_SLOT : hash_end % TILE_BYTES / 2] =
        identify_directive(job, hash_end, source);
    if (!earlier) remaining &= remaining - 1;
  }
}

INLINE uint32_t get_directive_slot(uint32_t last_mark, uint32_t tile_position) {
  if (last_mark % 2 == 0) return NO_SLOT;
  return last_mark / 2 < tile_position ? EARLIER_SLOT : (last_mark / 2 - tile_position) / 2;
}

// Exclusive scan of `local` over the thread block, starting from `earlier`.
INLINE Aggregate scan_aggregates(CompactStorage &storage, Aggregate local, Aggregate earlier) {
  Aggregate in_warp = {sum_exclusive(local.tokens),
                       shuffle_nearest(local.last_boundary, local.last_boundary, 0),
                       shuffle_nearest(local.last_mark, local.last_mark, 0)};
  if (get_lane() == LANES - 1)
    storage.warp_aggregates[threadIdx.x / LANES] = join_aggregates(in_warp, local);
  __syncthreads();
  UNROLLED for (uint32_t warp = 0; warp < COMPACT_WARPS - 1; warp++) if (warp < threadIdx.x / LANES)
      earlier = join_aggregates(earlier, storage.warp_aggregates[warp]);
  return join_aggregates(earlier, in_warp);
}

INLINE void list_ends(uint16_t *list, const Planes planes[LANE_BLOCKS]) {
  UNROLLED for (int block = 0; block < LANE_BLOCKS; block++) {
    Mask remaining = get_token_ends(planes[block].bits);
    list += count_bits(remaining);
    // Unrolled, so that the pointer update does not wait for each store.
    for (uint16_t *entry = list; remaining; entry -= LIST_UNROLL) {
      UNROLLED for (int i = 1; i <= LIST_UNROLL; i++) {
        int index = find_last_set(remaining);
        if (remaining) entry[-i] = (LANE_BLOCKS * threadIdx.x + block) * BLOCK_BYTES + index;
        remaining &= ~make_bit(index);
      }
    }
  }
}

struct DecodedToken {
  uint32_t start, length, kind, directive;
};

INLINE DecodedToken read_token(Language language, bool has_directives,
                               const CompactStorage &storage, uint32_t tile_position,
                               uint32_t end) {
  uint32_t block = end / BLOCK_BYTES, index = end % BLOCK_BYTES, lexeme = 0;
  Planes planes = load_planes(&storage.planes[block]);
  BlockPrefix carry_in = storage.prefixes[block];
  // The shifts move the token's bit to the most significant position.
  UNROLLED for (int k = LEXEME_BITS; k-- > 0;) lexeme =
      __funnelshift_l(planes.bits[k] << (LAST_INDEX - index), lexeme, 1);
  Mask earlier = get_lexeme_ends(planes.bits) << (LAST_INDEX - index) << 1;
  uint32_t local_length = BLOCK_BYTES - find_last_set(earlier),
           spanning_length = tile_position + end - carry_in.last_boundary;
  uint32_t length = earlier ? local_length : spanning_length;
  DecodedToken token = {tile_position + end - length - carry_in.source_offset, length,
                        get_token_kind(language, lexeme)};
  if (!has_directives) return token;
  Mask marks = carry_in.marks << (LAST_INDEX - index);
  uint32_t mark = end - LAST_INDEX + find_last_set(marks);
  uint32_t slot = planes.bits[0] >> mark % BLOCK_BYTES & 1 ? mark / 2 : NO_SLOT;
  token.directive = storage.directives[marks ? slot : carry_in.slot];
  return token;
}

// Writes `count` tokens from token index `first` on. The list starts at ends[first % SECTOR_BYTES].
INLINE void store_tokens(Language language, bool has_directives, const LexJob &job,
                         const CompactStorage &storage, uint32_t first, uint32_t count) {
  uint32_t begin = first % SECTOR_BYTES, end = begin + count;
  for (uint32_t i = threadIdx.x * ITEMS_PER_THREAD; i < end;
       i += COMPACT_THREADS * ITEMS_PER_THREAD) {
    uint2 ends = *(const uint2 *)&storage.ends[i];
    DecodedToken t[ITEMS_PER_THREAD];
    UNROLLED for (int k = 0; k < ITEMS_PER_THREAD; k++) t[k] =
        read_token(language, has_directives, storage, blockIdx.x * TILE_BYTES,
                   ((k < 2 ? ends.x : ends.y) >> k % 2 * 16) % TILE_BYTES);
    uint32_t index = first - begin + i;
    if (i >= begin && i + ITEMS_PER_THREAD <= end) {
      *(uint4 *)&job.starts[index] = {t[0].start, t[1].start, t[2].start, t[3].start};
      *(uint4 *)&job.lengths[index] = {t[0].length, t[1].length, t[2].length, t[3].length};
      *(uint32_t *)&job.kinds[index] =
          t[0].kind + (t[1].kind << 8) + (t[2].kind << 16) + (t[3].kind << 24);
      *(uint32_t *)&job.directives[index] =
          t[0].directive + (t[1].directive << 8) + (t[2].directive << 16) + (t[3].directive << 24);
      continue;
    }
    UNROLLED for (int k = 0; k < ITEMS_PER_THREAD; k++) if (i + k >= begin && i + k < end) {
      job.starts[index + k] = t[k].start;
      job.lengths[index + k] = t[k].length;
      job.kinds[index + k] = t[k].kind;
      job.directives[index + k] = t[k].directive;
    }
  }
}

INLINE void run_compact(Language language, const LexJob &job) {
  __shared__ CompactStorage storage;
  uint32_t tile_position = blockIdx.x * TILE_BYTES;
  uint32_t position = tile_position + threadIdx.x * BATCH_ALIGNMENT;
  Planes planes[LANE_BLOCKS];
  UNROLLED for (int i = 0; i < LANE_BLOCKS; i++) planes[i] =
      load_planes(locate_planes(job, position, position % LEX_CHUNK_BYTES / BLOCK_BYTES + i));
  TileRecord tile = job.tiles[blockIdx.x];
  uint32_t group = job.group_count - count_last_groups(job.tile_count - blockIdx.x, job.taper);
  Aggregate earlier = join_aggregates(job.groups[group].prefix, tile.prefix);
  HashMasks hashes = language == LANGUAGE_C ? find_hashes(planes) : HashMasks{};
  if (hashes.others) prefetch(job.haystack + position + find_first_set(hashes.others));
  // Loaded early, so that listing the ends hides the latency.
  uint32_t offset = get_source_offset(job, tile.source),
           next_offset = get_source_offset(job, tile.source + 1);

  AggregateBuilder builder = {};
  builder.add(language, planes[0], position);
  Aggregate first_block = builder.finish();
  builder.add(language, planes[1], position + BLOCK_BYTES);
  Aggregate prefix = scan_aggregates(storage, builder.finish(), earlier);
  uint32_t first = earlier.tokens, last = first + tile.local.tokens;
  uint32_t split =
      tile.local.tokens > COMPACT_LIST_SIZE
          ? first + storage.warp_aggregates[0].tokens + storage.warp_aggregates[1].tokens
          : last;
  if (prefix.tokens < split)
    list_ends(storage.ends + first % SECTOR_BYTES + (prefix.tokens - first), planes);

  uint32_t source = tile.source;
  if (next_offset <= position) {
    source = advance_source(job, source + 1, position);
    offset = get_source_offset(job, source);
  }
  if (position == offset) job.token_offsets[source] = prefix.tokens;
  UNROLLED for (int i = 0; i < LANE_BLOCKS; i++) {
    Aggregate carry_in = i ? join_aggregates(prefix, first_block) : prefix;
    store_planes(&storage.planes[LANE_BLOCKS * threadIdx.x + i], planes[i]);
    storage.prefixes[LANE_BLOCKS * threadIdx.x + i] = {
        carry_in.last_boundary, offset, get_line_marks(language, planes[i]),
        get_directive_slot(carry_in.last_mark, tile_position)};
  }
  if (language == LANGUAGE_C)
    identify_directives(job, storage, hashes, position, source, earlier.last_mark);
  bool has_directives = __syncthreads_or(
      language == LANGUAGE_C && (hashes.defines || hashes.others || earlier.last_mark % 2));
  for (;;) {
    if (language == LANGUAGE_C && has_directives)
      store_tokens(language, true, job, storage, first, split - first);
    else
      store_tokens(language, false, job, storage, first, split - first);
    if (split == last) return;
    first = split, split = last;
    __syncthreads();
    if (prefix.tokens >= first)
      list_ends(storage.ends + first % SECTOR_BYTES + (prefix.tokens - first), planes);
    __syncthreads();
  }
}
