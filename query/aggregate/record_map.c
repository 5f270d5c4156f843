#include "query/aggregate/record_map.h"

bool record_map_reset(RecordMap *map, size_t total_count, size_t max_count) {
  map->count = 0;
  map->total_count = total_count;
  map->slot_count = 2 * max_count + 1;
  if (map->slot_count > UINT32_MAX || !ARRAY_RESERVE(map->keys, map->key_capacity, max_count) ||
      !ARRAY_RESERVE(map->totals, map->total_capacity, max_count * total_count) ||
      !ARRAY_RESERVE(map->slots, map->slot_capacity, map->slot_count))
    return false;
  memset(map->slots, 0, map->slot_count * sizeof *map->slots);
  return true;
}

void record_map_free(RecordMap *map) {
  free(map->keys);
  free(map->totals);
  free(map->slots);
}

// The low bits of `hash` select the partition, so this uses the high bits.
static TextSlot *get_first_slot(const RecordMap *map, uint32_t hash) {
  return &map->slots[(uint64_t)hash * map->slot_count >> 32];
}

// Returns the index of `key`. If it is new, that is `map->count`, and the caller must append it.
static inline size_t find_key(RecordMap *map, Text key, uint32_t hash) {
  TextSlot *slot = get_first_slot(map, hash);
  for (; slot->ordinal; slot = slot + 1 == map->slots + map->slot_count ? map->slots : slot + 1)
    if (slot->hash == hash && text_equal(map->keys[slot->ordinal - 1], key))
      return slot->ordinal - 1;
  *slot = (TextSlot){hash, (uint32_t)map->count + 1};
  return map->count;
}

uint64_t *record_map_add(RecordMap *map, Text key) {
  size_t index = find_key(map, key, text_set_hash(key));
  uint64_t *totals = record_map_get_totals(map, index);
  if (index < map->count) return totals;
  map->keys[map->count++] = key;
  return memset(totals, 0, map->total_count * sizeof *totals);
}

// A batch is hashed before it is probed, so that its cache misses overlap.
void record_map_combine(RecordMap *map, Text records, const TotalLayout *layout, bool is_unique) {
  enum { BATCH_SIZE = 32 };
  const uint8_t *cursor = records.bytes, *end = cursor + records.size;
  while (cursor < end) {
    Text keys[BATCH_SIZE];
    uint32_t hashes[BATCH_SIZE];
    size_t count = 0;
    for (; count < BATCH_SIZE && cursor < end; count++) {
      keys[count] = skip_record(&cursor, layout->count);
      hashes[count] = text_set_hash(keys[count]);
      __builtin_prefetch(get_first_slot(map, hashes[count]));
    }
    for (size_t i = 0; i < count; i++) {
      size_t index = is_unique ? map->count : find_key(map, keys[i], hashes[i]);
      uint64_t *totals = record_map_get_totals(map, index);
      const uint8_t *values = keys[i].bytes + keys[i].size;
      if (index == map->count) {
        map->keys[map->count++] = keys[i];
        for (size_t j = 0; j < layout->count; j++) totals[j] = take_varint(&values);
        continue;
      }
      for (size_t j = 0; j < layout->count; j++)
        totals[j] = combine_totals(layout->kinds[j], totals[j], take_varint(&values));
    }
  }
}
