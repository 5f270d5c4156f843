// Sorts distinct byte strings, most significant digit first.
#pragma once

#include "query/aggregate/formula.h"

#include <endian.h>

typedef struct [[gnu::packed]] {
  uint64_t key;
  uint32_t index;
} SortItem;

// A zeroed TextSorter is empty.
typedef struct {
  Text *texts; // each is followed by at least 8 readable bytes
  size_t count;
  SortItem *items; // after text_sorter_sort, the indexes of `texts` in ascending order
  size_t text_capacity, item_capacity;
} TextSorter;

// Sets `count`. The caller then fills `texts`. Returns false when out of memory.
bool text_sorter_reset(TextSorter *sorter, size_t count);
void text_sorter_sort(TextSorter *sorter);
void text_sorter_free(TextSorter *sorter);

static inline Text text_sorter_get(const TextSorter *sorter, size_t rank) {
  return sorter->texts[sorter->items[rank].index];
}

// A sort key has KEY_TEXT_BYTES of the text and then their count, so a prefix sorts first.
enum { KEY_TEXT_BYTES = 7 };

static inline uint64_t get_sort_key(Text text, size_t offset) {
  size_t size = min_size(text.size - offset, KEY_TEXT_BYTES);
  uint64_t bytes;
  memcpy(&bytes, text.bytes + offset, sizeof bytes);
  return (be64toh(bytes) & ~(UINT64_MAX >> 8 * size)) | size;
}
