// A string arena: all strings are freed together. A zeroed Arena is empty and valid.
//
//   const char *path = arena_printf(&arena, "%s/%s", directory, name); // null when out of memory
//   arena_free(&arena);
#pragma once

#include <stddef.h>

typedef struct ArenaBlock ArenaBlock;

typedef struct {
  ArenaBlock *newest;
  size_t used, capacity; // bytes of the newest block
} Arena;

// Copies `size` bytes and appends a NUL.
char *arena_copy(Arena *arena, const void *bytes, size_t size);
[[gnu::format(printf, 2, 3)]] char *arena_printf(Arena *arena, const char *format, ...);
void arena_free(Arena *arena);
