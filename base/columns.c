#include "base/columns.h"

#include "base/memory.h"

#include <stdlib.h>

// The four columns share one capacity, so each grows from its old value.
static bool grow_column(void *column_address, size_t item_size, const Tokens *tokens, size_t count,
                        size_t *capacity) {
  *capacity = tokens->capacity;
  return array_grow(column_address, capacity, count, item_size);
}

Status tokens_reserve(Tokens *tokens, size_t count, size_t source_count, Message *message) {
  if (!ARRAY_RESERVE(tokens->token_offsets, tokens->source_capacity, source_count + 1))
    return fail_no_memory(message);
  if (count <= tokens->capacity) return STATUS_OK;
  size_t capacity;
  if (!grow_column(&tokens->kinds, sizeof *tokens->kinds, tokens, count, &capacity) ||
      !grow_column(&tokens->directives, sizeof *tokens->directives, tokens, count, &capacity) ||
      !grow_column(&tokens->starts, sizeof *tokens->starts, tokens, count, &capacity) ||
      !grow_column(&tokens->lengths, sizeof *tokens->lengths, tokens, count, &capacity))
    return fail_no_memory(message);
  tokens->capacity = capacity;
  return STATUS_OK;
}

void tokens_free(Tokens *tokens) {
  free(tokens->kinds);
  free(tokens->directives);
  free(tokens->starts);
  free(tokens->lengths);
  free(tokens->token_offsets);
  *tokens = (Tokens){};
}

void tokens_poison(Tokens *tokens) {
  if (tokens->token_offsets)
    memset(tokens->token_offsets, POISON, tokens->source_capacity * sizeof(uint32_t));
  if (tokens->capacity == 0) return;
  memset(tokens->kinds, POISON, tokens->capacity);
  memset(tokens->directives, POISON, tokens->capacity);
  memset(tokens->starts, POISON, tokens->capacity * sizeof(uint32_t));
  memset(tokens->lengths, POISON, tokens->capacity * sizeof(uint32_t));
}
