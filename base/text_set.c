#include "base/text_set.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

uint32_t text_set_hash(Text text) { return (uint32_t)XXH3_64bits(text.bytes, text.size); }

static TextSlot *find_slot(const TextSet *set, Text text, uint32_t hash) {
  for (size_t i = text_set_get_bucket(set, hash);; i = (i + 1) & (set->slot_count - 1)) {
    TextSlot *slot = &set->slots[i];
    if (!slot->ordinal) return slot;
    if (slot->hash == hash && text_equal(text_set_get(set, slot->ordinal - 1), text)) return slot;
  }
}

size_t text_set_find(const TextSet *set, Text text, uint32_t hash) {
  uint32_t ordinal = set->count ? find_slot(set, text, hash)->ordinal : 0;
  return ordinal ? ordinal - 1 : TEXT_ABSENT;
}

static bool grow_table(TextSet *set) {
  TextSet resized = *set;
  resized.slot_count = max_size(16, 2 * set->slot_count);
  resized.slots =
      resized.slot_count <= UINT32_MAX ? calloc(resized.slot_count, sizeof(TextSlot)) : nullptr;
  if (!resized.slots) return false;
  for (const TextSlot *old = set->slots; old && old < set->slots + set->slot_count; old++) {
    if (!old->ordinal) continue;
    size_t i = text_set_get_bucket(&resized, old->hash);
    while (resized.slots[i].ordinal) i = (i + 1) & (resized.slot_count - 1);
    resized.slots[i] = *old;
  }
  free(set->slots);
  set->slots = resized.slots;
  set->slot_count = resized.slot_count;
  return true;
}

size_t text_set_add(TextSet *set, Text text, uint32_t hash) {
  if (set->count >= set->slot_count / 4 * 3 && !grow_table(set)) return TEXT_ABSENT;
  TextSlot *slot = find_slot(set, text, hash);
  if (slot->ordinal) return slot->ordinal - 1;
  buffer_append(&set->bytes, text.bytes, text.size);
  if (set->bytes.failed || !ARRAY_RESERVE(set->ends, set->capacity, set->count + 1))
    return TEXT_ABSENT;
  set->ends[set->count++] = set->bytes.size;
  *slot = (TextSlot){hash, (uint32_t)set->count};
  return set->count - 1;
}

void text_set_clear(TextSet *set) {
  if (set->count) memset(set->slots, 0, set->slot_count * sizeof *set->slots);
  set->count = set->bytes.size = 0;
}

void text_set_free(TextSet *set) {
  buffer_free(&set->bytes);
  free(set->ends);
  free(set->slots);
  *set = (TextSet){};
}
