// A hash set of n-gram hashes with linear probing, in which 0 marks an empty slot.
#pragma once

#include "base/memory.h"
#include "base/status.h"

enum { NGRAM_PREFETCH_DISTANCE = 16 };

typedef struct {
  uint64_t *slots;
  size_t mask;
} NgramTable;

static inline NgramTable ngram_table_get(const Buffer *memory) {
  return (NgramTable){(uint64_t *)memory->bytes, memory->size / sizeof(uint64_t) - 1};
}

// A table that fits in the cache gets a lower load factor, which saves mispredicted branches.
static inline Status ngram_table_reset(Buffer *memory, size_t ngram_count, Message *message) {
  enum { SPARSE_TABLE_SLOTS = 1 << 15 };
  size_t slot_count = 4;
  while (slot_count < ngram_count * (slot_count < SPARSE_TABLE_SLOTS ? 6 : 2)) slot_count *= 2;
  memory->size = 0;
  uint8_t *slots = buffer_reserve(memory, slot_count * sizeof(uint64_t));
  if (!slots) return fail_no_memory(message);
  memory->size = slot_count * sizeof(uint64_t);
  memset(slots, 0, memory->size);
  return STATUS_OK;
}

// Returns the slot that contains ngrams[index], or else an empty one.
static inline uint64_t *ngram_table_find(NgramTable table, const uint64_t *ngrams, size_t index,
                                         size_t count) {
  __builtin_prefetch(
      &table.slots[ngrams[min_size(index + NGRAM_PREFETCH_DISTANCE, count - 1)] & table.mask]);
  uint64_t ngram = ngrams[index];
  size_t slot = ngram & table.mask;
  // One branch for both conditions, since only their disjunction is predictable.
  while (min_size(table.slots[slot], table.slots[slot] ^ ngram)) slot = (slot + 1) & table.mask;
  return &table.slots[slot];
}
