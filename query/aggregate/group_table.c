#include "query/aggregate/group_table.h"

// Few slots are occupied, since a mispredicted probe costs more than a larger table.
enum { SLOTS_PER_GROUP = 3, MIN_SLOT_BITS = 11, MAX_INITIAL_SLOT_BITS = 16 };

static inline size_t get_slot(const uint32_t *values, size_t stride, size_t width, unsigned bits) {
  uint64_t hash = 0;
  for (size_t i = 0; i < width; i++) hash = (hash + values[i * stride]) * 0x9E3779B97F4A7C15;
  return hash >> (64 - bits);
}

static bool resize_slots(GroupTable *table, unsigned bits) {
  size_t slot_count = (size_t)1 << bits;
  if (!ARRAY_RESERVE(table->slots, table->slot_capacity, slot_count)) return false;
  memset(table->slots, 0, slot_count * sizeof *table->slots);
  table->slot_bits = bits;
  for (size_t group = 0; group < table->count; group++) {
    size_t slot = get_slot(table->tuples + group * table->width, 1, table->width, bits);
    while (table->slots[slot]) slot = (slot + 1) & (slot_count - 1);
    table->slots[slot] = (uint32_t)group + 1;
  }
  return true;
}

bool group_table_reset(GroupTable *table, size_t width, size_t expected_count) {
  table->width = width;
  table->count = 0;
  if (table->has_small_groups) memset(table->small_slots, 0, sizeof table->small_slots);
  table->has_small_groups = false;
  unsigned bits = MIN_SLOT_BITS;
  while (bits < MAX_INITIAL_SLOT_BITS && width && (size_t)1 << bits < expected_count) bits++;
  return resize_slots(table, bits);
}

// Inlined, so that a constant `width` unrolls the inner loops.
[[gnu::always_inline]] static inline void find_groups(GroupTable *table, const uint32_t *values,
                                                      size_t count, size_t width,
                                                      uint32_t *groups) {
  uint32_t *slots = table->slots, *tuples = table->tuples, group_count = (uint32_t)table->count;
  unsigned bits = table->slot_bits;
  for (size_t i = 0; i < count; i++) {
    size_t slot = get_slot(values + i, BLOCK_TOKENS, width, bits);
    for (;; slot = (slot + 1) & (((size_t)1 << bits) - 1)) {
      if (!slots[slot]) {
        for (size_t j = 0; j < width; j++)
          tuples[group_count * width + j] = values[j * BLOCK_TOKENS + i];
        slots[slot] = ++group_count;
        break;
      }
      uint32_t difference = 0;
      for (size_t j = 0; j < width; j++)
        difference |= tuples[(slots[slot] - 1) * width + j] ^ values[j * BLOCK_TOKENS + i];
      if (!difference) break;
    }
    groups[i] = slots[slot] - 1;
  }
  table->count = group_count;
}

// Finds the groups without hashing, if every tuple fits in SMALL_TUPLE_BITS. `width` is 1 or 2.
[[gnu::always_inline]] static inline bool find_small_groups(GroupTable *table,
                                                            const uint32_t *values, size_t count,
                                                            size_t width, uint32_t *groups) {
  size_t bits = SMALL_TUPLE_BITS / width;
  uint32_t used_bits = 0;
  for (size_t i = 0; i < count; i++) {
    uint32_t second = width == 2 ? values[BLOCK_TOKENS + i] : 0;
    used_bits |= values[i] | second;
    groups[i] = values[i] | second << bits;
  }
  if (used_bits >> bits) return false;
  table->has_small_groups = true;
  for (size_t i = 0; i < count; i++) {
    uint32_t *slot = &table->small_slots[groups[i]];
    if (!*slot) {
      find_groups(table, values + i, 1, width, slot);
      ++*slot;
    }
    groups[i] = *slot - 1;
  }
  return true;
}

bool group_table_add(GroupTable *table, ValueBlock *columns, size_t count, bool is_unique,
                     uint32_t *groups) {
  size_t width = table->width, max_count = table->count + count;
  if (!ARRAY_RESERVE(table->tuples, table->tuple_capacity, max_count * width + 1)) return false;
  if (is_unique) {
    for (size_t i = 0; i < count; groups[i++] = (uint32_t)table->count++)
      for (size_t j = 0; j < width; j++) table->tuples[table->count * width + j] = columns[j][i];
    return true;
  }
  if (max_count * SLOTS_PER_GROUP > (size_t)1 << table->slot_bits &&
      !resize_slots(table, table->slot_bits + 2))
    return false;
  const uint32_t *values = (const uint32_t *)columns;
  if ((width == 1 && find_small_groups(table, values, count, 1, groups)) ||
      (width == 2 && find_small_groups(table, values, count, 2, groups)))
    return true;
  switch (width) {
  case 0:
    memset(groups, 0, count * sizeof *groups);
    table->count = 1;
    break;
  case 1: find_groups(table, values, count, 1, groups); break;
  case 2: find_groups(table, values, count, 2, groups); break;
  case 3: find_groups(table, values, count, 3, groups); break;
  default: find_groups(table, values, count, width, groups);
  }
  return true;
}

void group_table_free(GroupTable *table) {
  free(table->tuples);
  free(table->slots);
}
