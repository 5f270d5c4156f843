// The depth, parent and partner of each token of one source.
//
// A dense table has one entry per token. A sparse table, which a large source uses to save memory,
// has entries only for opening brackets, for the first token of each block, and for tokens whose
// enclosing bracket does not follow from the previous token. The others are computed on demand.
#pragma once

#include <stdint.h>

constexpr uint32_t NO_TOKEN = UINT32_MAX;

typedef struct {
  uint32_t depth, parent, partner; // `parent` and `partner` are a seq, or NO_TOKEN
} TokenNesting;

enum { NESTING_BLOCK_TOKENS = 64 };

typedef struct {
  uint64_t stored, openers, closers; // one bit per token
  uint32_t first_entry;
} NestingBlock;

// `entries` has capacity for every token. A sparse table writes only to a prefix of it.
typedef struct {
  TokenNesting *entries;
  NestingBlock *blocks; // null if the table is dense
} NestingTable;

// Returns the entry of a token that has one, such as an opening bracket.
static inline TokenNesting *nesting_get_entry(NestingTable table, uint32_t seq) {
  if (!table.blocks) return &table.entries[seq];
  const NestingBlock *block = &table.blocks[seq / NESTING_BLOCK_TOKENS];
  uint64_t earlier = block->stored & ((UINT64_C(1) << seq % NESTING_BLOCK_TOKENS) - 1);
  return &table.entries[block->first_entry + (uint32_t)__builtin_popcountll(earlier)];
}

// Returns the nesting of a token inside the bracket `opener`, which may be NO_TOKEN. The partner of
// an opening bracket is not yet known.
static inline TokenNesting nesting_derive(NestingTable table, uint32_t opener, bool is_closer) {
  if (opener == NO_TOKEN) return (TokenNesting){0, NO_TOKEN, NO_TOKEN};
  const TokenNesting *outer = nesting_get_entry(table, opener);
  return is_closer ? (TokenNesting){outer->depth, outer->parent, opener}
                   : (TokenNesting){outer->depth + 1, opener, NO_TOKEN};
}

// Fills a sparse table. Zero it, then append every token in order.
typedef struct {
  uint32_t entry_count;
  uint32_t innermost; // the innermost open bracket after the last token
} SparseNestingBuilder;

void sparse_nesting_append(NestingTable table, SparseNestingBuilder *builder, uint32_t seq,
                           TokenNesting nesting, bool is_opener);

TokenNesting sparse_nesting_get(NestingTable table, uint32_t seq);
