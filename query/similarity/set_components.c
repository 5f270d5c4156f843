#include "query/similarity/set_components.h"

#include "query/similarity/ngram_table.h"

uint32_t ngram_sets_find_root(const NgramSets *sets, uint32_t set) {
  for (;;) {
    uint32_t parent = sets->items[set].parent, grandparent = sets->items[parent].parent;
    if (parent == grandparent) return parent;
    sets->items[set].parent = grandparent; // any ancestor is a valid parent, so races are harmless
    set = grandparent;
  }
}

static void merge_components(const NgramSets *sets, uint32_t a, uint32_t b) {
  for (;;) {
    a = ngram_sets_find_root(sets, a);
    b = ngram_sets_find_root(sets, b);
    uint32_t low = a < b ? a : b, high = a < b ? b : a;
    if (a == b || atomic_compare_exchange_strong(&sets->items[high].parent, &high, low)) return;
  }
}

void set_comparer_free(SetComparer *comparer) {
  buffer_free(&comparer->table);
  buffer_free(&comparer->scratch);
  buffer_free(&comparer->variant_ngrams);
}

// An item, or one of its variants.
typedef struct {
  const NgramSet *item;
  const SetVariant *variant; // null for the item itself
} SetVersion;

static size_t count_added(SetVersion version) {
  return version.variant ? version.variant->added_count : 0;
}

static size_t get_size(SetVersion version) {
  return version.item->size + count_added(version) -
         (version.variant ? version.variant->removed_count : 0);
}

// Skips the variants that equal their item. Returns false after the last one.
static bool advance_version(const NgramSets *sets, SetVersion *version) {
  do
    version->variant = ngram_sets_get_variant(
        sets, version->variant ? version->variant->next_variant : version->item->first_variant);
  while (version->variant && !version->variant->added_count && !version->variant->removed_count);
  return version->variant;
}

static Status read_version(const NgramSets *sets, SetVersion version, SetComparer *comparer,
                           const uint64_t **ngrams, Message *message) {
  if (!version.variant)
    return ngram_sets_read(sets, version.item, &comparer->scratch, ngrams, message);
  TRY(ngram_sets_read_variant(sets, version.item, version.variant, &comparer->scratch,
                              &comparer->variant_ngrams, message));
  *ngrams = (const uint64_t *)comparer->variant_ngrams.bytes;
  return STATUS_OK;
}

static Status load_table(const NgramSets *sets, SetVersion version, SetComparer *comparer,
                         Message *message) {
  const void *identity = version.variant ? (const void *)version.variant : version.item;
  if (comparer->loaded == identity) return STATUS_OK;
  size_t size = get_size(version);
  const uint64_t *ngrams;
  TRY(read_version(sets, version, comparer, &ngrams, message));
  TRY(ngram_table_reset(&comparer->table, size, message));
  NgramTable table = ngram_table_get(&comparer->table);
  for (size_t i = 0; i < size; i++) *ngram_table_find(table, ngrams, i, size) = ngrams[i];
  comparer->loaded = identity;
  return STATUS_OK;
}

// Sets `*overlap` to the number of shared n-grams, or to 0 if the similarity is below `threshold`.
static Status count_overlap(const NgramSets *sets, SetVersion larger, SetVersion smaller,
                            double threshold, SetComparer *comparer, size_t *overlap,
                            Message *message) {
  enum { NGRAMS_PER_CHECK = 128 };
  size_t size = get_size(smaller), total_size = size + get_size(larger), max_overlap = size;
  *overlap = 0;
  TRY(load_table(sets, larger, comparer, message));
  NgramTable table = ngram_table_get(&comparer->table);
  const uint64_t *ngrams;
  TRY(read_version(sets, smaller, comparer, &ngrams, message));
  for (size_t i = 0; i < size;) {
    for (size_t end = min_size(i + NGRAMS_PER_CHECK, size); i < end; i++)
      max_overlap -= *ngram_table_find(table, ngrams, i, size) == 0;
    if (compute_jaccard(max_overlap, total_size) < threshold) return STATUS_OK;
  }
  *overlap = max_overlap;
  return STATUS_OK;
}

// `item_overlap` is that of the two items.
static Status find_similar_versions(const NgramSets *sets, SetVersion larger, SetVersion smaller,
                                    size_t item_overlap, SetComparer *comparer, bool *is_similar,
                                    Message *message) {
  do {
    do {
      size_t overlap = item_overlap + count_added(larger) + count_added(smaller); // an upper bound
      if (compute_jaccard(overlap, get_size(larger) + get_size(smaller)) < sets->threshold)
        continue;
      if (larger.variant || smaller.variant)
        TRY(count_overlap(sets, larger, smaller, sets->threshold, comparer, &overlap, message));
      *is_similar = overlap > 0;
    } while (!*is_similar && advance_version(sets, &smaller));
  } while (!*is_similar && advance_version(sets, &larger));
  return STATUS_OK;
}

Status ngram_sets_merge_if_similar(const NgramSets *sets, uint32_t larger, uint32_t smaller,
                                   SetComparer *comparer, Message *message) {
  if (ngram_sets_find_root(sets, larger) == ngram_sets_find_root(sets, smaller)) return STATUS_OK;
  SetVersion first = {.item = &sets->items[larger]}, second = {.item = &sets->items[smaller]};
  size_t overlap;
  TRY(count_overlap(sets, first, second, ngram_sets_get_item_threshold(sets), comparer, &overlap,
                    message));
  bool is_similar = false;
  if (overlap)
    TRY(find_similar_versions(sets, first, second, overlap, comparer, &is_similar, message));
  if (is_similar) merge_components(sets, larger, smaller);
  return STATUS_OK;
}
