// The decoded ids of a segment's tokens or whitespace, in native byte order.
//
// An id takes four bytes, except in a segment of more than LARGE_SOURCE_TOKENS tokens. There it
// takes as few as the dictionary allows, since a large source usually has a small dictionary.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <wchar.h>

typedef struct {
  void *items;
  uint32_t width; // of an item: 1, 2 or 4 bytes
} IdColumn;

static inline bool id_column_is_wide(IdColumn column) {
  return __builtin_expect(column.width == sizeof(uint32_t), 1);
}

// Makes the width a constant, so that an inlined loop over a wide `column` does not test it.
static inline IdColumn id_column_assume_wide(IdColumn column) {
  return (IdColumn){column.items, sizeof(uint32_t)};
}

static inline uint32_t id_column_get(IdColumn column, size_t index) {
  if (id_column_is_wide(column)) return ((const uint32_t *)column.items)[index];
  return column.width == 1 ? ((const uint8_t *)column.items)[index]
                           : ((const uint16_t *)column.items)[index];
}

static inline void id_column_set(IdColumn column, size_t index, uint32_t id) {
  if (id_column_is_wide(column))
    ((uint32_t *)column.items)[index] = id;
  else if (column.width == 1)
    ((uint8_t *)column.items)[index] = (uint8_t)id;
  else
    ((uint16_t *)column.items)[index] = (uint16_t)id;
}

// Returns `column` without its first `count` ids.
static inline IdColumn id_column_skip(IdColumn column, size_t count) {
  return (IdColumn){(uint8_t *)column.items + count * column.width, column.width};
}

// Returns the first index in [begin, end) that has `id`, or `end`.
static inline uint32_t id_column_find(IdColumn column, uint32_t begin, uint32_t end, uint32_t id) {
  if (id_column_is_wide(column)) { // wmemchr is a vectorized search for a 32-bit value
    static_assert(sizeof(wchar_t) == sizeof id);
    const wchar_t *ids = column.items, *found = wmemchr(ids + begin, (wchar_t)id, end - begin);
    return found ? (uint32_t)(found - ids) : end;
  }
  while (begin < end && id_column_get(column, begin) != id) begin++;
  return begin;
}
