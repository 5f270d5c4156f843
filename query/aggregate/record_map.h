// A hash table that combines the records (record.h) of one partition whose keys are equal. It
// refers to the bytes of their keys, and does not copy them.
//
//   if (!record_map_reset(&map, total_count, record_count)) ...
//   record_map_combine(&map, records, &layout, false);
//   for (size_t i = 0; i < map.count; i++) use(map.keys[i], record_map_get_totals(&map, i));
#pragma once

#include "query/aggregate/record.h"

// A zeroed RecordMap is valid input to record_map_reset.
typedef struct {
  size_t count, total_count;
  Text *keys;
  uint64_t *totals;
  TextSlot *slots;
  size_t slot_count, key_capacity, total_capacity, slot_capacity;
} RecordMap;

// Empties `map`, and reserves capacity for `max_count` keys. Returns false when out of memory.
bool record_map_reset(RecordMap *map, size_t total_count, size_t max_count);
void record_map_free(RecordMap *map);

static inline uint64_t *record_map_get_totals(const RecordMap *map, size_t index) {
  return map->totals + index * map->total_count;
}

// Returns the totals of `key`, which are 0 if it is new.
uint64_t *record_map_add(RecordMap *map, Text key);
// Adds each of `records`. If `is_unique`, none is combined with another.
void record_map_combine(RecordMap *map, Text records, const TotalLayout *layout, bool is_unique);
