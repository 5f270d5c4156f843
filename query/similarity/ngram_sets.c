#include "query/similarity/ngram_sets.h"

#include "query/similarity/ngram_table.h"
#include "store/catalog/schema.h"

#include <stdio.h>

enum { TOKENS_PER_COUNTER = 32, MIN_COUNTERS = 1 << 12, MAX_COUNTERS = 1 << 30 };
// A variant's change is at most this share of the threshold. More would lengthen every prefix.
constexpr double MAX_RELATIVE_CHANGE = 1.0 / 48;

// Removes repeated n-grams from `source`, and leaves the table of the others in its scratch buffer.
static Status build_set(HashedSource *source, NgramSet *set, Message *message) {
  TRY(ngram_table_reset(source->scratch, source->ngram_count, message));
  NgramTable table = ngram_table_get(source->scratch);
  uint64_t *ngrams = source->ngrams;
  uint32_t size = 0;
  for (size_t i = 0, count = source->ngram_count; i < count; i++) {
    uint64_t *slot = ngram_table_find(table, ngrams, i, count), previous = *slot;
    ngrams[size] = *slot = ngrams[i];
    size += previous == 0;
  }
  *set = (NgramSet){get_content_id(source->files[0].id), .size = size,
                    .file_count = (uint32_t)source->file_count};
  memset(set->signature, 0xFF, sizeof set->signature);
  for (size_t i = 0; i < size; i++) {
    uint32_t *bin = &set->signature[ngrams[i] >> (64 - SIGNATURE_BITS)];
    *bin = (uint32_t)min_size(*bin, (uint32_t)ngrams[i]);
  }
  return STATUS_OK;
}

static void count_frequencies(const NgramSets *sets, const uint64_t *ngrams, size_t size) {
  for (size_t i = 0; i < size; i++) {
    __builtin_prefetch((const void *)ngram_get_frequency(
        sets, ngrams[min_size(i + 2 * (size_t)NGRAM_PREFETCH_DISTANCE, size - 1)]));
    _Atomic uint16_t *counter = ngram_get_frequency(sets, ngrams[i]);
    uint16_t frequency = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, (uint16_t)(frequency + (frequency < UINT16_MAX)),
                          memory_order_relaxed);
  }
}

static Status check_file_count(const NgramSets *sets, Message *message) {
  if (sets->count + sets->variant_count < INT32_MAX) return STATUS_OK;
  return fail(message, STATUS_LIMIT, "more than %d distinct files", INT32_MAX);
}

static Status add_item(NgramSets *sets, const uint64_t *ngrams, NgramSet *set, const char *key,
                       Message *message) {
  count_frequencies(sets, ngrams, set->size);
  TRY(spill_store_add(&sets->store, ngrams, set->size * sizeof *ngrams, &set->ngrams, message));
  SCOPED_LOCK(&sets->lock);
  TRY(check_file_count(sets, message));
  if (!ARRAY_RESERVE(sets->items, sets->capacity, sets->count + 1) ||
      !map_put(&sets->signatures, key, sets->count))
    return fail_no_memory(message);
  sets->items[sets->count++] = *set;
  return STATUS_OK;
}

static Status link_variant(NgramSets *sets, size_t index, SetVariant variant, Message *message) {
  SCOPED_LOCK(&sets->lock);
  TRY(check_file_count(sets, message));
  if (!ARRAY_RESERVE(sets->variants, sets->variant_capacity, sets->variant_count + 1))
    return fail_no_memory(message);
  NgramSet *item = &sets->items[index];
  double change = (double)max_size(variant.removed_count, variant.added_count) / item->size;
  if (change > sets->max_change) sets->max_change = change;
  variant.next_variant = item->first_variant;
  sets->variants[sets->variant_count++] = variant;
  item->first_variant = (uint32_t)sets->variant_count;
  return STATUS_OK;
}

// Adds `set` as a variant of `item`, whose index is `index`, if they differ little. Destroys
// `table`, which has the n-grams of `set`.
static Status add_if_variant(NgramSets *sets, NgramTable table, const NgramSet *set,
                             const NgramSet *item, size_t index, bool *is_variant,
                             Message *message) {
  enum { SHARED = 1 }; // replaces an n-gram, so that the probe sequences stay intact
  size_t max_count = (size_t)(item->size * sets->threshold * MAX_RELATIVE_CHANGE);
  if (set->size > item->size + max_count || item->size > set->size + max_count) return STATUS_OK;
  SCOPED(buffer_free) Buffer scratch = {};
  SCOPED(buffer_free) Buffer difference = {};
  const uint64_t *ngrams;
  TRY(ngram_sets_read(sets, item, &scratch, &ngrams, message));
  SetVariant variant = {set->content, .file_count = set->file_count};
  for (uint64_t i = 0; i < item->size; i++) {
    uint64_t *slot = ngram_table_find(table, ngrams, i, item->size);
    if (*slot) {
      *slot = SHARED;
    } else {
      if (++variant.removed_count > max_count) return STATUS_OK;
      buffer_append(&difference, &i, sizeof i);
    }
  }
  uint32_t overlap = item->size - variant.removed_count;
  variant.added_count = set->size - overlap;
  if (variant.added_count > max_count ||
      compute_jaccard(overlap, (size_t)item->size + set->size) < sets->threshold)
    return STATUS_OK;
  for (size_t slot = 0; slot <= table.mask && variant.added_count; slot++)
    if (table.slots[slot] > SHARED) buffer_append(&difference, &table.slots[slot], sizeof *ngrams);
  if (difference.failed) return fail_no_memory(message);
  TRY(spill_store_add(&sets->store, difference.bytes, difference.size, &variant.difference,
                      message));
  *is_variant = true;
  return link_variant(sets, index, variant, message);
}

static size_t find_item(NgramSets *sets, const char *key, NgramSet *item) {
  SCOPED_LOCK(&sets->lock);
  size_t index = map_get(&sets->signatures, key);
  if (index != MAP_ABSENT) *item = sets->items[index];
  return index;
}

static Status add_set(void *context, HashedSource *source, Message *message) {
  NgramSets *sets = context;
  NgramSet set, item;
  TRY(build_set(source, &set, message));
  char key[32];
  snprintf(key, sizeof key, "%x %x %x", set.signature[0], set.signature[1], set.signature[2]);
  size_t index = find_item(sets, key, &item);
  bool is_variant = false;
  if (index != MAP_ABSENT)
    TRY(add_if_variant(sets, ngram_table_get(source->scratch), &set, &item, index, &is_variant,
                       message));
  return is_variant ? STATUS_OK : add_item(sets, source->ngrams, &set, key, message);
}

static int compare_set_sizes(const void *left, const void *right) {
  const NgramSet *a = left, *b = right;
  if (a->size != b->size) return a->size < b->size ? -1 : 1;
  return (a->content > b->content) - (a->content < b->content);
}

Status ngram_sets_collect(NgramSets *sets, Database *database, size_t ngram_length,
                          double threshold, const SimilarityJob *job, Message *message) {
  size_t counter_bytes = job->memory_bytes / 16;
  *sets = (NgramSets){.threshold = threshold,
                      .store = SPILL_STORE(job->spill_path, job->memory_bytes / 2 - counter_bytes),
                      .lock = PTHREAD_MUTEX_INITIALIZER};
  int64_t token_count;
  TRY(QUERY_INTEGER(database, &token_count, message, "SELECT total(token_count) FROM packages"));
  size_t counter_limit = min_size(counter_bytes / sizeof *sets->frequencies, MAX_COUNTERS);
  sets->frequency_count =
      max_size(MIN_COUNTERS, min_size((size_t)token_count / TOKENS_PER_COUNTER, counter_limit));
  sets->frequencies = allocate_table(sets->frequency_count, sizeof *sets->frequencies);
  if (!sets->frequencies) return fail_no_memory(message);
  NgramScan scan = {.ngram_length = ngram_length, .visit = add_set, .context = sets};
  TRY(scan_ngrams(database->connection, &scan, job, message));
  if (sets->count) qsort(sets->items, sets->count, sizeof *sets->items, compare_set_sizes);
  for (uint32_t i = 0; i < sets->count; i++) sets->items[i].parent = i;
  return STATUS_OK;
}

void ngram_sets_free(NgramSets *sets) {
  spill_store_free(&sets->store);
  map_free(&sets->signatures);
  free(sets->variants);
  free(sets->items);
  free((void *)sets->frequencies);
}

// Two sets are similar if their overlap is at least t / (1 + t) of their total size. A variant's
// size, and its overlap with any set, differ from its item's by at most `max_change` of that size.
double ngram_sets_get_item_threshold(const NgramSets *sets) {
  if (sets->max_change == 0) return sets->threshold;
  double share =
      sets->threshold / (1 + sets->threshold) * (1 - sets->max_change) - sets->max_change;
  return share / (1 - share) * (1 - 1e-9); // the factor covers rounding errors
}

Status ngram_sets_read(const NgramSets *sets, const NgramSet *set, Buffer *scratch,
                       const uint64_t **ngrams, Message *message) {
  const void *view;
  TRY(spill_store_read(&sets->store, set->ngrams, set->size * sizeof **ngrams, scratch, &view,
                       message));
  *ngrams = view;
  return STATUS_OK;
}

Status ngram_sets_read_variant(const NgramSets *sets, const NgramSet *set,
                               const SetVariant *variant, Buffer *scratch, Buffer *ngrams,
                               Message *message) {
  const uint64_t *item_ngrams;
  TRY(ngram_sets_read(sets, set, scratch, &item_ngrams, message));
  ngrams->size = 0;
  buffer_append(ngrams, item_ngrams, set->size * sizeof *item_ngrams);
  if (ngrams->failed) return fail_no_memory(message);
  const void *view;
  size_t change_count = (size_t)variant->removed_count + variant->added_count;
  TRY(spill_store_read(&sets->store, variant->difference, change_count * sizeof(uint64_t), scratch,
                       &view, message));
  const uint64_t *difference = view;
  uint64_t *values = (uint64_t *)ngrams->bytes;
  size_t size = set->size;
  for (size_t i = variant->removed_count; i-- > 0;) values[difference[i]] = values[--size];
  ngrams->size = size * sizeof *values;
  buffer_append(ngrams, difference + variant->removed_count, variant->added_count * sizeof *values);
  return ngrams->failed ? fail_no_memory(message) : STATUS_OK;
}
