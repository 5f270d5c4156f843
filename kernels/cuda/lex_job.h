// Definitions shared by the lexing kernels and their launcher: sizes, and the buffers of one batch.
//
// A thread lexes a chunk of 8 blocks. A warp lexes a group's tiles, of 32 chunks each, in order.
//
//    tokenize   lexes every group from a predicted initial state, into lexeme planes
//    plan       composes the groups' context maps, to find the mispredicted groups
//    retokenize lexes those groups again, except the tiles whose initial state was correct
//    scan       verifies that each group starts in its predecessor's final state, and counts tokens
//    compact    converts the planes to dense columns
#pragma once

#include "base/batch.h"
#include "kernels/dfa/dfa.h"

// Tuned on an H100, with the Linux and Rust compiler sources.
enum {
  LANES = 32,
  LANE_BYTES = 32, // the value of BLOCK_BYTES in the kernels
  CHUNK_BLOCKS = 8,
  LEX_CHUNK_BYTES = CHUNK_BLOCKS * LANE_BYTES,
  TILE_BYTES = LANES * LEX_CHUNK_BYTES,
  MAX_GROUP_SHIFT = 2, // slow tiles are clustered, so larger groups would unbalance the warps
  // Per thread block, if the GPU has enough shared memory. More would spill registers.
  MAX_TOKENIZE_WARPS = 16,
  COMPACT_THREADS = TILE_BYTES / BATCH_ALIGNMENT,
  COMPACT_BLOCKS_PER_MULTIPROCESSOR = 10,
  SCAN_THREADS = 1024,

  // Lookahead bounds in bytes: see LookaheadBuffer. For a thread whose state depends only on its
  // group's prediction, the bound doubles in each round.
  MIN_LOOKAHEAD = 1 << 10,
  MAX_LOOKAHEAD = 1 << 20,
};

// The shared memory of tokenize holds the context of each DFA row, the Dfa up to its last
// transition, and one tile per warp. Chunks are padded to avoid bank conflicts, and each tile has a
// halo of bytes from its neighbours.
enum {
  SHARED_START = 1024, // the base address, after the range that the driver may reserve
  CONTEXTS_BYTES = TRANSITIONS_MAX_BYTES / ROW_ALIGNMENT,
  CHUNK_PADDING = 16,
  STAGED_LEAD = 2 * LANE_BYTES,
  STAGED_TRAIL = 16,
  STAGED_BYTES = STAGED_LEAD + LANES * (LEX_CHUNK_BYTES + CHUNK_PADDING) + STAGED_TRAIL,
};

// Maps each of 8 lexical contexts before some text to the context after it: see context_map.cuh.
typedef uint32_t ContextMap;

// The state that a chunk, tile or group passes to its successor.
typedef struct {
  PackedState state;
  uint32_t context; // one block earlier
} Carry;

// The summary of a range of text that later tokens depend on.
typedef struct {
  uint32_t tokens;        // that end in the range
  uint32_t last_boundary; // the end position of the last lexeme
  uint32_t last_mark;     // C: 2 * the end of the last line break, or 2 * the end of a `#` + 1
} Aggregate;

typedef struct {
  PackedState in; // UNKNOWN_STATE if the tile was not finished
  Carry out;
  Aggregate local, prefix; // of this tile, and of the preceding tiles in its group
  uint32_t source;         // the index of the source at its start
} TileRecord;

typedef struct {
  PackedState in;
  Carry out;
  uint32_t in_context; // the context from which `in` was derived
  Aggregate prefix;
} TileGroup;

// A group to lex again, and its initial state.
typedef struct {
  uint32_t group;
  Carry carry;
} RetryTask;

// Zero between rounds.
typedef struct {
  uint32_t retries;
  uint32_t claimed[2]; // the groups, and the retries, that warps have claimed
} TaskCounters;

// One Mask per bit of a block's lexeme classes.
typedef struct {
  uint32_t bits[LEXEME_BITS];
} Planes;

// In pinned host memory.
typedef struct {
  uint32_t token_count;
  uint32_t unconverged;        // a group was not lexed from its correct initial state
  uint32_t lookahead_exceeded; // set by compact: see LookaheadBuffer
} LexResult;

typedef struct {
  const uint8_t *haystack;
  const Span *sources;
  const Dfa *dfa;
  uint32_t source_count, tile_count, group_count;
  uint32_t taper;         // see count_last_tiles
  uint32_t dfa_bytes;     // the size of the copy in shared memory
  uint32_t max_lookahead; // in this round

  Planes *planes; // indexed by [tile][block within chunk][chunk]
  TileRecord *tiles;
  TileGroup *groups;
  Aggregate *group_aggregates;
  ContextMap *maps; // one per group
  RetryTask *retries;
  TaskCounters *counters;
  LexResult *result;

  // As in Tokens.
  uint8_t *kinds, *directives;
  uint32_t *starts, *lengths, *token_offsets;
} LexJob;

// Returns the number of tiles in the last `groups` groups. Large groups need fewer predictions, but
// small ones balance the warps at the end. So the last `taper` groups have 1 tile each, the `taper`
// before them 2, and so on up to 1 << MAX_GROUP_SHIFT.
INLINE uint32_t count_last_tiles(uint32_t groups, uint32_t taper) {
  uint32_t tiles = 0;
  UNROLLED for (uint32_t shift = 0; shift <= MAX_GROUP_SHIFT; shift++) {
    uint32_t count = shift < MAX_GROUP_SHIFT && taper < groups ? taper : groups;
    tiles += count << shift;
    groups -= count;
  }
  return tiles;
}

INLINE uint32_t count_last_groups(uint32_t tiles, uint32_t taper) {
  uint32_t groups = 0;
  UNROLLED for (uint32_t shift = 0; shift <= MAX_GROUP_SHIFT; shift++) {
    uint32_t count = shift < MAX_GROUP_SHIFT && taper << shift < tiles ? taper << shift : tiles;
    groups += (count + (1U << shift) - 1) >> shift;
    tiles -= count;
  }
  return groups;
}
