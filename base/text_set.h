// A string interner: a set of byte strings, indexed in insertion order. It owns copies of them.
//
//   size_t index = text_set_add(&set, text, text_set_hash(text));
//   if (index == TEXT_ABSENT) return fail_no_memory(message);
//
// The caller supplies the hash, so that other threads can compute it. A zeroed TextSet is empty.
#pragma once

#include "base/memory.h"

typedef struct {
  const uint8_t *bytes;
  size_t size;
} Text;

static inline Text text_from_string(const char *string) {
  return (Text){(const uint8_t *)string, strlen(string)};
}

static inline Text text_from_buffer(const Buffer *buffer) {
  return (Text){buffer->bytes, buffer->size};
}

static inline bool text_equal(Text a, Text b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

uint32_t text_set_hash(Text text);

constexpr size_t TEXT_ABSENT = SIZE_MAX;

typedef struct {
  uint32_t hash, ordinal; // `ordinal` is the index plus 1, or 0 in an empty slot
} TextSlot;

typedef struct {
  Buffer bytes;
  size_t *ends; // end offset of each text in `bytes`
  size_t count, capacity;
  TextSlot *slots;
  size_t slot_count;
} TextSet;

size_t text_set_find(const TextSet *set, Text text, uint32_t hash);
// Returns the index of `text`, inserting it if absent, or TEXT_ABSENT if out of memory.
size_t text_set_add(TextSet *set, Text text, uint32_t hash);
// Removes all texts and retains the allocated memory.
void text_set_clear(TextSet *set);
void text_set_free(TextSet *set);

static inline Text text_set_get(const TextSet *set, size_t index) {
  size_t begin = index ? set->ends[index - 1] : 0;
  return (Text){set->bytes.bytes + begin, set->ends[index] - begin};
}

// The first slot to probe for `hash`. Slots are ordered by hash, so rehashing is sequential.
static inline size_t text_set_get_bucket(const TextSet *set, uint32_t hash) {
  return (size_t)((uint64_t)hash * set->slot_count >> 32);
}

// Prefetches the slot that text_set_find or text_set_add will probe first for `hash`.
static inline void text_set_prefetch(const TextSet *set, uint32_t hash) {
  if (set->slots) __builtin_prefetch(&set->slots[text_set_get_bucket(set, hash)]);
}
