#include "query/aggregate/radix_sort.h"

enum { MAX_INSERTION_COUNT = 24, MAX_DIGIT_BITS = 10 };

static void sort_by_insertion(SortItem *items, size_t count) {
  for (size_t i = 1; i < count; i++) {
    SortItem item = items[i];
    size_t j = i;
    for (; j && items[j - 1].key > item.key; j--) items[j] = items[j - 1];
    items[j] = item;
  }
}

// A digit starts at the highest bit in which the keys differ.
static void sort_by_key(SortItem *items, SortItem *scratch, size_t count) {
  if (count <= MAX_INSERTION_COUNT) {
    sort_by_insertion(items, count);
    return;
  }
  uint64_t differences = 0;
  for (size_t i = 0; i < count; i++) differences |= items[i].key ^ items[0].key;
  if (!differences) return;
  size_t width = 64 - (size_t)__builtin_clzll(differences);
  size_t bits = min_size(min_size(64 - (size_t)__builtin_clzll(count), MAX_DIGIT_BITS), width);
  size_t shift = width - bits, mask = (1U << bits) - 1;
  uint32_t offsets[1 << MAX_DIGIT_BITS];
  memset(offsets, 0, (mask + 1) * sizeof *offsets);
  for (size_t i = 0; i < count; i++) offsets[items[i].key >> shift & mask]++;
  for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
    total += offsets[digit];
    offsets[digit] = total - offsets[digit];
  }
  for (size_t i = 0; i < count; i++) scratch[offsets[items[i].key >> shift & mask]++] = items[i];
  memcpy(items, scratch, count * sizeof *items);
  for (size_t digit = 0, begin = 0; shift && digit <= mask; begin = offsets[digit++])
    if (offsets[digit] - begin > 1) sort_by_key(items + begin, scratch, offsets[digit] - begin);
}

static int compare_items(const void *left, const void *right, void *sorter) {
  const Text *texts = ((const TextSorter *)sorter)->texts;
  return compare_texts(texts[((const SortItem *)left)->index],
                       texts[((const SortItem *)right)->index]);
}

// The texts of `items` have `offset` bytes in common.
static void sort_suffixes(TextSorter *sorter, SortItem *items, size_t count, size_t offset) {
  enum { MAX_RADIX_OFFSET = 40 * KEY_TEXT_BYTES };
  if (offset > MAX_RADIX_OFFSET) {
    qsort_r(items, count, sizeof *items, compare_items, sorter);
    return;
  }
  for (size_t i = 0; i < count; i++)
    items[i].key = get_sort_key(sorter->texts[items[i].index], offset);
  sort_by_key(items, sorter->items + sorter->count, count);
  for (size_t begin = 0, end = 1; begin < count; begin = end++) {
    while (end < count && items[end].key == items[begin].key) end++;
    if (end - begin > 1) sort_suffixes(sorter, items + begin, end - begin, offset + KEY_TEXT_BYTES);
  }
}

bool text_sorter_reset(TextSorter *sorter, size_t count) {
  bool is_allocated = count <= UINT32_MAX &&
                      ARRAY_RESERVE(sorter->texts, sorter->text_capacity, count + 1) &&
                      ARRAY_RESERVE(sorter->items, sorter->item_capacity, 2 * count + 1);
  sorter->count = is_allocated ? count : 0;
  return is_allocated;
}

void text_sorter_sort(TextSorter *sorter) {
  for (size_t i = 0; i < sorter->count; i++) sorter->items[i].index = (uint32_t)i;
  sort_suffixes(sorter, sorter->items, sorter->count, 0);
}

void text_sorter_free(TextSorter *sorter) {
  free(sorter->texts);
  free(sorter->items);
}
