// Definitions shared by the interning kernels and their launcher.
//
// The items are all token strings of the batch, followed by all its whitespace strings. A column is
// the token strings or the whitespace of one segment: a range of items with a separate hash table.
//
//    gather  computes each item's span and tag
//    insert  finds each item's slot, which finally holds the first equal item
//    mark    marks those first occurrences, which become the dictionary entries
//    number  counts the entries and computes the column offsets
//    encode  writes the ids and the entries
#pragma once

#include "base/batch.h"

enum { INTERN_THREADS = 256, MARK_THREADS = 1024, SLOTS_PER_ITEM = 2, IDS_ALIGNMENT = 16 };

// The start of a column. A sentinel after the last column gives its end.
typedef struct {
  uint64_t ids_offset; // bytes
  uint32_t first_item, first_entry;
} ColumnOffsets;

typedef struct {
  const uint8_t *haystack;
  const Span *sources;
  const uint32_t *segment_ends;
  const uint8_t *kinds, *directives;
  const uint32_t *starts, *lengths, *token_offsets;
  uint32_t source_count, segment_count, token_count, item_count;
  uint64_t seed;

  // One element per item.
  Span *spans;
  uint8_t *tags;
  uint32_t *first_equal;     // initially the item's slot, then its first occurrence
  unsigned long long *slots; // key << 32 | item index; all ones if empty

  uint32_t *entry_bits;    // one bit per item
  uint32_t *word_ranks;    // per word of entry_bits: the preceding entries in its thread block
  uint32_t *block_entries; // per MARK_THREADS items: entry count, then its exclusive prefix sum

  ColumnOffsets *columns;
  uint8_t *ids;
  Span *entry_spans;
  uint8_t *entry_tags;
} InternJob;
