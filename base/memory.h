// Growable arrays and byte buffers. A zeroed one is empty and valid.
//
//   if (!ARRAY_RESERVE(list->items, list->capacity, list->count + 1)) return fail_no_memory(m);
//
//   Buffer text = {};
//   buffer_printf(&text, "%d files", count);
//   if (text.failed) ...
//   buffer_free(&text);
#pragma once

#include "base/portability.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

HOST_DEVICE size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
HOST_DEVICE size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
HOST_DEVICE size_t divide_up(size_t size, size_t unit) { return (size + unit - 1) / unit; }
HOST_DEVICE size_t round_up(size_t size, size_t unit) { return divide_up(size, unit) * unit; }

// Ensures that the malloc'ed array `items` can hold `min_capacity` items, updating the size_t
// `capacity`. When out of memory it evaluates to false and changes neither.
#define ARRAY_RESERVE(items, capacity, min_capacity)                                               \
  ((min_capacity) <= (capacity) || array_grow(&(items), &(capacity), min_capacity, sizeof *(items)))

// Like ARRAY_RESERVE, but growing discards the items, so it touches no page. When out of memory,
// the array is left empty.
#define ARRAY_REPLACE(items, capacity, min_capacity)                                               \
  ((min_capacity) <= (capacity) ||                                                                 \
   array_replace(&(items), &(capacity), min_capacity, sizeof *(items)))

bool array_replace(void *items_address, size_t *capacity, size_t min_capacity, size_t item_size);
bool array_grow(void *items_address, size_t *capacity, size_t min_capacity, size_t item_size);

// After an allocation fails, `failed` stays set and appends do nothing, so a sequence of appends
// needs only one check at its end.
typedef struct {
  uint8_t *bytes;
  size_t size, capacity;
  bool failed;
} Buffer;

// Returns `extra` writable bytes at the end, or null. The caller adds the bytes used to `size`.
uint8_t *buffer_reserve(Buffer *buffer, size_t extra);
void buffer_append(Buffer *buffer, const void *bytes, size_t size);
static inline void buffer_append_string(Buffer *buffer, const char *text) {
  buffer_append(buffer, text, strlen(text));
}
// Appends formatted text, followed by a NUL that `size` does not count.
[[gnu::format(printf, 2, 3)]] void buffer_printf(Buffer *buffer, const char *format, ...);
void buffer_free(Buffer *buffer);
