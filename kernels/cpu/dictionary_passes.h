// The state and the hot loops of a Dictionary, which are compiled once per instruction set.
//
// Most items are short and occurred recently. A branch-free first pass finds those in a
// direct-mapped cache, and lists the misses for the hash table.
//
//   TRY(dictionary_reserve(dictionary, items.count, message));
//   ... probe_cache_item for each item, or set its element of `ids` ...
//   resolve_misses(dictionary, items, miss_count);
//   TRY(append_ids(dictionary, items.count, message));
#pragma once

#include "base/chunks.h"
#include "kernels/cpu/dictionary.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

// An item's form combines its tag and its length, which saturates at TOO_LONG. Its key is its
// bytes, or 0 if it is longer than KEY_BYTES.
enum { KEY_BYTES = sizeof(uint64_t), TOO_LONG = KEY_BYTES + 1, TAG_COUNT = 32 };
enum { FIRST_LONG_FORM = TOO_LONG * TAG_COUNT, FORM_COUNT = FIRST_LONG_FORM + TAG_COUNT };
static_assert((int)KIND_COUNT <= TAG_COUNT && (int)DIRECTIVE_COUNT <= TAG_COUNT);

enum { CACHE_BITS = 12, CACHE_SIZE = 1 << CACHE_BITS };
static_assert((int)FORM_COUNT <= CACHE_SIZE / 2, "a form must not change the top index bit");

struct Dictionary {
  uint64_t cached_keys[CACHE_SIZE];
  uint32_t cached_ids[CACHE_SIZE];
  uint64_t key_masks[FORM_COUNT];
  // Open addressing, with a load factor of at most 1/2. A slot is 0 (empty), or holds id + 1 in the
  // bits of `slot_mask` and the high bits of the hash above them.
  uint32_t *slots, slot_mask;
  size_t slot_capacity;
  uint64_t salt[STRING_CHUNK_WORDS], form_salt; // random per run, to prevent hash flooding
  const uint8_t *haystack;
  CodedStorage *storage;
  uint32_t entry_count;
  size_t id_count, id_width;

  // Intermediate results of the passes.
  alignas(64) uint32_t ids[DICTIONARY_MAX_ITEMS];
  uint32_t miss_hashes[DICTIONARY_MAX_ITEMS];
  uint8_t missed_items[DICTIONARY_MAX_ITEMS];
};

// Reserves capacity for `item_count` more entries.
Status dictionary_reserve(Dictionary *dictionary, size_t item_count, Message *message);

// Reserves capacity for `item_count` more ids, and updates `id_width` for the current entries.
Status dictionary_reserve_ids(Dictionary *dictionary, size_t item_count, Message *message);

INLINE uint32_t get_form(uint32_t length, uint8_t tag) {
  int32_t signed_length = (int32_t)length; // SSE2 has only signed comparisons
  return (uint32_t)(signed_length < TOO_LONG ? signed_length : TOO_LONG) * TAG_COUNT + tag;
}

// Each form maps a key to a different index, so the cache does not need to store forms.
INLINE size_t get_cache_index(uint64_t key, size_t form) {
  return key * 0x9E3779B97F4A7C15U >> (64 - CACHE_BITS) ^ form;
}

INLINE uint32_t hash_item(const Dictionary *dictionary, Span span, uint8_t tag) {
  uint64_t start = ((uint64_t)span.length * TAG_COUNT + tag) * dictionary->form_salt;
  return (uint32_t)hash_in_chunks(start, dictionary->haystack + span.offset, span.length,
                                  dictionary->salt, 0);
}

// Sets the id of `item` from the cache. Returns `miss_count`, incremented if that id is invalid.
INLINE size_t probe_cache_item(Dictionary *restrict dictionary, size_t item, const uint8_t *bytes,
                               size_t form, size_t miss_count) {
  uint64_t key = load_u64(bytes) & dictionary->key_masks[form];
  size_t index = get_cache_index(key, form);
  dictionary->ids[item] = dictionary->cached_ids[index];
  dictionary->missed_items[miss_count] = (uint8_t)item;
  // A subtraction and an unsigned comparison compile to an addition with carry.
  return miss_count + (0 < (dictionary->cached_keys[index] ^ key));
}

INLINE bool equal_texts(const uint8_t *a, const uint8_t *b, size_t size) {
#ifdef __AVX2__
  if (size <= STRING_CHUNK_BYTES)
    return _mm256_testz_si256(_mm256_loadu_si256((const void *)a) ^
                                  _mm256_loadu_si256((const void *)b),
                              _mm256_loadu_si256((const void *)get_chunk_mask(size)));
#endif
  return equal_in_chunks(a, b, size);
}

// If inlined, the passes would spill registers.
NOINLINE void hash_misses(Dictionary *restrict dictionary, const DictionaryItems *restrict items,
                          size_t miss_count) {
  for (size_t i = 0; i < miss_count; i++) {
    size_t item = dictionary->missed_items[i];
    Span span = {items->source_offset + items->starts[item], items->lengths[item]};
    uint32_t hash = dictionary->miss_hashes[i] = hash_item(dictionary, span, items->tags[item]);
    __builtin_prefetch(&dictionary->slots[hash & dictionary->slot_mask]);
  }
}

INLINE uint32_t intern_item(Dictionary *restrict dictionary, Span *restrict spans,
                            uint8_t *restrict tags, Span span, uint8_t tag, uint32_t hash) {
  const uint8_t *haystack = dictionary->haystack;
  uint32_t mask = dictionary->slot_mask, high_bits = hash & ~mask, index = hash;
  for (uint32_t slot; (slot = dictionary->slots[index & mask]); index++) {
    if ((slot ^ high_bits) > mask) continue;
    uint32_t id = (slot ^ high_bits) - 1;
    if (spans[id].length == span.length && tags[id] == tag &&
        equal_texts(haystack + spans[id].offset, haystack + span.offset, span.length))
      return id;
  }
  uint32_t id = dictionary->entry_count++;
  dictionary->slots[index & mask] = high_bits | (id + 1);
  spans[id] = span;
  tags[id] = tag;
  return id;
}

NOINLINE void probe_table(Dictionary *restrict dictionary, const DictionaryItems *restrict items,
                          size_t miss_count) {
  Span *spans = dictionary->storage->spans;
  uint8_t *tags = dictionary->storage->tags;
  for (size_t i = 0; i < miss_count; i++) {
    size_t item = dictionary->missed_items[i];
    Span span = {items->source_offset + items->starts[item], items->lengths[item]};
    uint8_t tag = items->tags[item];
    size_t form = get_form(span.length, tag);
    uint64_t key = load_u64(dictionary->haystack + span.offset) & dictionary->key_masks[form];
    size_t index = get_cache_index(key, form);
    dictionary->cached_keys[index] = key | (form >= FIRST_LONG_FORM); // 1: empty marker
    dictionary->cached_ids[index] = dictionary->ids[item] =
        intern_item(dictionary, spans, tags, span, tag, dictionary->miss_hashes[i]);
  }
}

INLINE void resolve_misses(Dictionary *dictionary, const DictionaryItems *items,
                           size_t miss_count) {
  hash_misses(dictionary, items, miss_count);
  probe_table(dictionary, items, miss_count);
}

INLINE void store_ids(const uint32_t *restrict ids, size_t count, size_t width,
                      void *restrict output) {
  if (width == 1)
    for (size_t i = 0; i < count; i++) ((uint8_t *)output)[i] = (uint8_t)ids[i];
  else if (width == 2)
    for (size_t i = 0; i < count; i++) ((uint16_t *)output)[i] = (uint16_t)ids[i];
  else
    memcpy(output, ids, count * sizeof *ids);
}

// Appends the first `count` of `ids` to the column.
INLINE Status append_ids(Dictionary *dictionary, size_t count, Message *message) {
  TRY(dictionary_reserve_ids(dictionary, count, message));
  store_ids(dictionary->ids, count, dictionary->id_width,
            dictionary->storage->ids + dictionary->id_count * dictionary->id_width);
  dictionary->id_count += count;
  return STATUS_OK;
}
