#include "base/arena.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// Block sizes double, so that many small arenas use about as much memory as one large one.
enum { MIN_BLOCK_BYTES = 256, MAX_BLOCK_BYTES = 64 << 10 };

struct ArenaBlock {
  ArenaBlock *previous;
  char text[];
};

static char *arena_allocate(Arena *arena, size_t size) {
  if (size > arena->capacity - arena->used) {
    size_t capacity =
        max_size(size, min_size(2 * arena->capacity + MIN_BLOCK_BYTES, MAX_BLOCK_BYTES));
    ArenaBlock *block = malloc(sizeof *block + capacity);
    if (!block) return nullptr;
    block->previous = arena->newest;
    *arena = (Arena){.newest = block, .capacity = capacity};
  }
  arena->used += size;
  return arena->newest->text + arena->used - size;
}

char *arena_copy(Arena *arena, const void *bytes, size_t size) {
  char *text = arena_allocate(arena, size + 1);
  if (!text) return nullptr;
  memcpy(text, bytes, size);
  text[size] = '\0';
  return text;
}

char *arena_printf(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = arena_allocate(arena, size);
  if (!text) return nullptr;
  va_start(arguments, format);
  vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return text;
}

void arena_free(Arena *arena) {
  for (ArenaBlock *block = arena->newest, *previous; block; block = previous) {
    previous = block->previous;
    free(block);
  }
  *arena = (Arena){};
}
