#include "kernels/cpu/dictionary_passes.h"

#include "base/clock.h"
#include "base/random.h"

#include <stdlib.h>

enum { MIN_SLOT_COUNT = 1 << 10 };

Dictionary *dictionary_new() {
  Dictionary *dictionary = aligned_alloc(alignof(Dictionary), sizeof *dictionary);
  if (!dictionary) return nullptr;
  memset(dictionary, 0, sizeof *dictionary);
  for (size_t form = 0; form < FIRST_LONG_FORM; form++)
    dictionary->key_masks[form] = load_u64(get_chunk_mask(form / TAG_COUNT));
  Random random = {(uint64_t)(get_monotonic_seconds() * 1e9)};
  for (size_t i = 0; i < STRING_CHUNK_WORDS; i++) dictionary->salt[i] = random_next(&random);
  dictionary->form_salt = random_next(&random) | 1;
  return dictionary;
}

void dictionary_free(Dictionary *dictionary) {
  if (dictionary) free(dictionary->slots);
  free(dictionary);
}

void coded_storage_free(CodedStorage *storage) {
  free(storage->ids);
  free(storage->spans);
  free(storage->tags);
}

// Rebuilds the hash table with capacity for `entry_count` entries.
static bool rehash(Dictionary *dictionary, size_t entry_count) {
  size_t slot_count = MIN_SLOT_COUNT;
  while (slot_count < 2 * entry_count) slot_count *= 2;
  if (!ARRAY_RESERVE(dictionary->slots, dictionary->slot_capacity, slot_count)) return false;
  uint32_t *slots = memset(dictionary->slots, 0, slot_count * sizeof *slots);
  uint32_t mask = dictionary->slot_mask = (uint32_t)(slot_count - 1);
  const CodedStorage *storage = dictionary->storage;
  for (uint32_t id = 0; id < dictionary->entry_count; id++) {
    uint32_t hash = hash_item(dictionary, storage->spans[id], storage->tags[id]), index = hash;
    while (slots[index & mask]) index++;
    slots[index & mask] = (hash & ~mask) | (id + 1);
  }
  return true;
}

Status dictionary_reserve(Dictionary *dictionary, size_t item_count, Message *message) {
  CodedStorage *storage = dictionary->storage;
  size_t count = dictionary->entry_count + item_count;
  bool is_reserved = ARRAY_RESERVE(storage->spans, storage->span_capacity, count) &&
                     ARRAY_RESERVE(storage->tags, storage->tag_capacity, count) &&
                     (count <= dictionary->slot_mask / 2 || rehash(dictionary, count + 1));
  return is_reserved ? STATUS_OK : fail_no_memory(message);
}

// Key 0 maps to the lower half of the cache and key 1 to the upper half, so each serves as the
// empty marker in the other half.
static inline uint64_t get_empty_key(size_t index) { return index < CACHE_SIZE / 2; }

Status dictionary_begin(Dictionary *dictionary, const uint8_t *haystack, size_t estimated_entries,
                        CodedStorage *storage, Message *message) {
  for (size_t index = 0; index < CACHE_SIZE; index++)
    dictionary->cached_keys[index] = get_empty_key(index);
  dictionary->haystack = haystack;
  dictionary->storage = storage;
  dictionary->id_count = dictionary->entry_count = 0;
  dictionary->id_width = get_id_width(0);
  return rehash(dictionary, estimated_entries) ? STATUS_OK : fail_no_memory(message);
}

// Widens the stored ids to `width` bytes in place, from the last to the first.
static void widen_ids(Dictionary *dictionary, size_t width) {
  uint8_t *stored = dictionary->storage->ids;
  for (size_t end = dictionary->id_count; end > 0;) {
    uint32_t ids[DICTIONARY_MAX_ITEMS];
    size_t count = min_size(end, COUNT_OF(ids));
    end -= count;
    for (size_t i = 0; i < count; i++) ids[i] = read_id(stored, end + i, dictionary->id_width);
    store_ids(ids, count, width, stored + end * width);
  }
  dictionary->id_width = width;
}

Status dictionary_reserve_ids(Dictionary *dictionary, size_t item_count, Message *message) {
  size_t width = get_id_width(dictionary->entry_count);
  CodedStorage *storage = dictionary->storage;
  if (!ARRAY_RESERVE(storage->ids, storage->id_capacity,
                     (dictionary->id_count + item_count) * width))
    return fail_no_memory(message);
  if (width > dictionary->id_width) widen_ids(dictionary, width);
  return STATUS_OK;
}

Status dictionary_encode(Dictionary *dictionary, const DictionaryItems *items, Message *message) {
  TRY(dictionary_reserve(dictionary, items->count, message));
  const uint8_t *source = dictionary->haystack + items->source_offset;
  size_t miss_count = 0;
  for (size_t i = 0; i < items->count; i++)
    miss_count = probe_cache_item(dictionary, i, source + items->starts[i],
                                  get_form(items->lengths[i], items->tags[i]), miss_count);
  resolve_misses(dictionary, items, miss_count);
  return append_ids(dictionary, items->count, message);
}

CodedColumn dictionary_get_column(const Dictionary *dictionary) {
  const CodedStorage *storage = dictionary->storage;
  return (CodedColumn){storage->ids, dictionary->id_count, storage->spans, storage->tags,
                       dictionary->entry_count};
}
