// A hash map from strings to integers. It owns copies of the keys. A zeroed Map is empty.
//
//   if (!map_put(&map, path, index)) return fail_no_memory(message);
//   if (map_get(&map, path) != MAP_ABSENT) ...
//   map_free(&map);
#pragma once

#include "base/text_set.h"

constexpr size_t MAP_ABSENT = SIZE_MAX;

typedef struct {
  TextSet keys;
  size_t *values, capacity; // `values` is parallel to `keys`
} Map;

size_t map_get(const Map *map, const char *key);
// Inserts `key` or replaces its value. Returns false when out of memory.
bool map_put(Map *map, const char *key, size_t value);
void map_free(Map *map);
