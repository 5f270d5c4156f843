#include "base/map.h"

#include <stdlib.h>

size_t map_get(const Map *map, const char *key) {
  Text text = text_from_string(key);
  size_t index = text_set_find(&map->keys, text, text_set_hash(text));
  return index == TEXT_ABSENT ? MAP_ABSENT : map->values[index];
}

bool map_put(Map *map, const char *key, size_t value) {
  if (!ARRAY_RESERVE(map->values, map->capacity, map->keys.count + 1)) return false;
  Text text = text_from_string(key);
  size_t index = text_set_add(&map->keys, text, text_set_hash(text));
  if (index != TEXT_ABSENT) map->values[index] = value;
  return index != TEXT_ABSENT;
}

void map_free(Map *map) {
  text_set_free(&map->keys);
  free(map->values);
  *map = (Map){};
}
