#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

// Faulting in a large array in 4 KB pages costs more than filling it.
static void prefer_huge_pages(uint8_t *bytes, size_t size) {
  enum { PAGE_BYTES = 4096, MIN_HUGE_BYTES = 8 << 20 };
  size_t page_offset = (uintptr_t)bytes % PAGE_BYTES;
  if (size >= MIN_HUGE_BYTES) madvise(bytes - page_offset, size + page_offset, MADV_HUGEPAGE);
}

bool array_grow(void *items_address, size_t *capacity, size_t min_capacity, size_t item_size) {
  size_t new_capacity = max_size(min_capacity, *capacity + *capacity / 2 + 16);
  void *items;
  memcpy(&items, items_address, sizeof items);
  items = reallocarray(items, new_capacity, item_size);
  if (!items) return false;
  prefer_huge_pages(items, new_capacity * item_size);
  memcpy(items_address, &items, sizeof items);
  *capacity = new_capacity;
  return true;
}

bool array_replace(void *items_address, size_t *capacity, size_t min_capacity, size_t item_size) {
  void *items, *null = nullptr;
  memcpy(&items, items_address, sizeof items);
  free(items);
  memcpy(items_address, &null, sizeof null);
  min_capacity = max_size(min_capacity, *capacity + *capacity / 2);
  *capacity = 0;
  return array_grow(items_address, capacity, min_capacity, item_size);
}

uint8_t *buffer_reserve(Buffer *buffer, size_t extra) {
  // The extra byte makes the result non-null even when `extra` is 0.
  buffer->failed = buffer->failed || extra >= SIZE_MAX - buffer->size ||
                   !ARRAY_RESERVE(buffer->bytes, buffer->capacity, buffer->size + extra + 1);
  return buffer->failed ? nullptr : buffer->bytes + buffer->size;
}

void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
  uint8_t *destination = buffer_reserve(buffer, size);
  if (!destination || size == 0) return;
  memcpy(destination, bytes, size);
  buffer->size += size;
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments);
  va_end(arguments);
  uint8_t *destination = buffer_reserve(buffer, size);
  if (!destination) return;
  va_start(arguments, format);
  vsnprintf((char *)destination, size + 1, format, arguments);
  va_end(arguments);
  buffer->size += size;
}

void buffer_free(Buffer *buffer) {
  free(buffer->bytes);
  *buffer = (Buffer){};
}
