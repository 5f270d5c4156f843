// A hash table from tuples of 32-bit values to dense group indexes, in order of first occurrence.
// It holds the groups of at most one segment, so it stays in the core's cache.
//
//   if (!group_table_reset(&table, width, token_count)) ...
//   if (!group_table_add(&table, values, count, groups)) ...
#pragma once

#include "query/aggregate/derived_values.h"

enum { SMALL_TUPLE_BITS = 12 };

// A zeroed GroupTable is valid.
typedef struct {
  size_t width, count;
  uint32_t *tuples; // `width` values for each group
  uint32_t *slots;  // a group's index plus 1, or 0
  unsigned slot_bits;
  size_t tuple_capacity, slot_capacity;
  bool has_small_groups;                       // `small_slots` has a nonzero element
  uint32_t small_slots[1 << SMALL_TUPLE_BITS]; // a cache, indexed by a tuple of small values
} GroupTable;

// Both return false when out of memory. `expected_count` is a hint.
bool group_table_reset(GroupTable *table, size_t width, size_t expected_count);
// Sets groups[i] to the group of the tuple columns[0][i], columns[1][i], ..., for each i below
// `count`. If `is_unique`, every tuple starts a new group.
bool group_table_add(GroupTable *table, ValueBlock *columns, size_t count, bool is_unique,
                     uint32_t *groups);
void group_table_free(GroupTable *table);
