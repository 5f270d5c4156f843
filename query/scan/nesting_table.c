#include "query/scan/nesting_table.h"

void sparse_nesting_append(NestingTable table, SparseNestingBuilder *builder, uint32_t seq,
                           TokenNesting nesting, bool is_opener) {
  NestingBlock *block = &table.blocks[seq / NESTING_BLOCK_TOKENS];
  uint64_t bit = UINT64_C(1) << seq % NESTING_BLOCK_TOKENS;
  if (bit == 1) *block = (NestingBlock){.first_entry = builder->entry_count};
  bool is_closer = nesting.partner != NO_TOKEN;
  uint32_t enclosing = is_closer ? nesting.partner : nesting.parent;
  if (is_opener) block->openers |= bit;
  if (is_closer) block->closers |= bit;
  if (bit == 1 || is_opener || enclosing != builder->innermost) {
    block->stored |= bit;
    table.entries[builder->entry_count++] = nesting;
  }
  builder->innermost = is_opener ? seq : nesting.parent;
}

TokenNesting sparse_nesting_get(NestingTable table, uint32_t seq) {
  const NestingBlock *block = &table.blocks[seq / NESTING_BLOCK_TOKENS];
  uint64_t bit = UINT64_C(1) << seq % NESTING_BLOCK_TOKENS;
  if (block->stored & bit) return *nesting_get_entry(table, seq);
  // Start from the last stored token, and pop one bracket for each closer after it.
  uint32_t index = NESTING_BLOCK_TOKENS - 1 - (uint32_t)__builtin_clzll(block->stored & (bit - 1));
  uint32_t innermost = seq - seq % NESTING_BLOCK_TOKENS + index;
  if (!(block->openers >> index & 1)) innermost = nesting_get_entry(table, innermost)->parent;
  for (uint64_t closers = (block->closers & (bit - 1)) >> index >> 1; closers;
       closers &= closers - 1)
    innermost = nesting_get_entry(table, innermost)->parent;
  return nesting_derive(table, innermost, block->closers & bit);
}
