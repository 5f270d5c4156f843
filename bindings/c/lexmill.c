#include "bindings/c/lexmill.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "kernels/engine.h"

#include <stdio.h>

// The public enum values equal the internal ones, so no conversion is needed.
#define ASSERT_SAME_VALUE(id) static_assert((int)LEXMILL_##id == (int)(id), #id);
#define ASSERT_SAME_KIND(id, name) ASSERT_SAME_VALUE(KIND_##id)
TOKEN_KINDS(ASSERT_SAME_KIND)
ASSERT_SAME_VALUE(ENGINE_CUDA)
ASSERT_SAME_VALUE(ENGINE_CPU)
ASSERT_SAME_VALUE(ENGINE_REFERENCE)
ASSERT_SAME_VALUE(LANGUAGE_C)
ASSERT_SAME_VALUE(LANGUAGE_RUST)

struct lexmill_lexer {
  Engine *engine;
  size_t batch_bytes;
  Batch packed; // the current subset of sources, in the engines' input layout
  Tokens tokens;
  uint32_t *source_counts;
  size_t source_capacity;
};

static lexmill_status convert_status(Status status, const Message *message, lexmill_error *error) {
  if (status == STATUS_OK) return LEXMILL_OK;
  if (error) snprintf(error->text, sizeof error->text, "%s", message->text);
  switch (status) {
  case STATUS_USAGE: return LEXMILL_BAD_ARGUMENT;
  case STATUS_LIMIT: return LEXMILL_TOO_LARGE;
  case STATUS_NO_MEMORY: return LEXMILL_NO_MEMORY;
  default: return LEXMILL_NO_ENGINE;
  }
}

static Status open_lexer(unsigned kind, lexmill_lexer **result, Message *message) {
  if (kind >= ENGINE_COUNT) return fail(message, STATUS_USAGE, "there is no engine %u", kind);
  SCOPED_FREE lexmill_lexer *lexer = calloc(1, sizeof *lexer);
  if (!lexer) return fail_no_memory(message);
  lexer->batch_bytes = engine_get_batch_bytes((EngineKind)kind);
  TRY(engine_open((EngineKind)kind, &lexer->engine, message));
  *result = take_pointer(&lexer);
  return STATUS_OK;
}

lexmill_status lexmill_open(lexmill_engine engine, lexmill_lexer **lexer, lexmill_error *error) {
  Message message;
  *lexer = nullptr;
  return convert_status(open_lexer(engine, lexer, &message), &message, error);
}

void lexmill_close(lexmill_lexer *lexer) {
  if (!lexer) return;
  engine_close(lexer->engine);
  batch_free(&lexer->packed);
  tokens_free(&lexer->tokens);
  free(lexer->source_counts);
  free(lexer);
}

static Status check_batch(const lexmill_batch *batch, Message *message) {
  if ((unsigned)batch->language >= LANGUAGE_COUNT)
    return fail(message, STATUS_USAGE, "there is no language %u", (unsigned)batch->language);
  for (size_t i = 0; i < batch->source_count; i++) {
    if (batch->offsets[i] > batch->haystack_size ||
        batch->lengths[i] > batch->haystack_size - batch->offsets[i])
      return fail(message, STATUS_USAGE, "source %zu ends outside the haystack", i);
    if (batch->lengths[i] > BATCH_MAX_SOURCE)
      return fail(message, STATUS_LIMIT, "source %zu is larger than %d bytes", i, BATCH_MAX_SOURCE);
  }
  return STATUS_OK;
}

// Tokenizes `lexer->packed`, which begins at source `first` of the caller's batch, and appends it.
static Status lex_packed_batch(lexmill_lexer *lexer, size_t first, Message *message) {
  const Tokens *tokens;
  TRY(engine_tokenize(lexer->engine, &lexer->packed, &tokens, message));
  for (size_t i = 0; i < lexer->packed.source_count; i++)
    lexer->source_counts[first + i] = tokens->token_offsets[i + 1] - tokens->token_offsets[i];
  if (tokens->count == 0) return STATUS_OK;

  Tokens *output = &lexer->tokens;
  TRY(tokens_reserve(output, output->count + tokens->count, 0, message));
  memcpy(output->kinds + output->count, tokens->kinds, tokens->count);
  memcpy(output->directives + output->count, tokens->directives, tokens->count);
  memcpy(output->starts + output->count, tokens->starts, tokens->count * sizeof *tokens->starts);
  memcpy(output->lengths + output->count, tokens->lengths, tokens->count * sizeof *tokens->lengths);
  output->count += tokens->count;
  return STATUS_OK;
}

static Status tokenize_sources(lexmill_lexer *lexer, const lexmill_batch *batch, Message *message) {
  TRY(check_batch(batch, message));
  if (!ARRAY_RESERVE(lexer->source_counts, lexer->source_capacity, batch->source_count))
    return fail_no_memory(message);
  lexer->tokens.count = 0;
  lexer->packed.language = (Language)batch->language;
  const uint8_t *haystack = batch->haystack_size ? batch->haystack : "";
  for (size_t first = 0; first < batch->source_count; first += lexer->packed.source_count) {
    batch_clear(&lexer->packed);
    for (size_t i = first; i < batch->source_count && lexer->packed.size < lexer->batch_bytes; i++)
      TRY(batch_add(&lexer->packed, haystack + batch->offsets[i], batch->lengths[i], message));
    TRY(lex_packed_batch(lexer, first, message));
  }
  return STATUS_OK;
}

lexmill_status lexmill_tokenize(lexmill_lexer *lexer, const lexmill_batch *batch,
                                lexmill_tokens *tokens, lexmill_error *error) {
  Message message;
  Status status = tokenize_sources(lexer, batch, &message);
  const Tokens *all_tokens = &lexer->tokens;
  *tokens = (lexmill_tokens){};
  if (status == STATUS_OK)
    *tokens = (lexmill_tokens){all_tokens->count,   all_tokens->kinds,      all_tokens->starts,
                               all_tokens->lengths, all_tokens->directives, lexer->source_counts};
  return convert_status(status, &message, error);
}

const char *lexmill_kind_name(unsigned kind) {
  return kind < KIND_COUNT ? KIND_NAMES[kind] : nullptr;
}

const char *lexmill_directive_name(unsigned directive) {
  return directive < DIRECTIVE_COUNT ? DIRECTIVE_NAMES[directive] : nullptr;
}

const char *lexmill_version() { return LEXMILL_VERSION; }
