#include "reference/reference.h"

#include "reference/lexer.h"

static const struct {
  const char *keywords;
  Status (*tokenize)(const ReferenceLexer *lexer, Cursor cursor);
  bool has_extended_names; // '$' and every non-ASCII byte can continue an identifier
} GRAMMARS[LANGUAGE_COUNT] = {{C_KEYWORDS, c_tokenize, true},
                              {RUST_KEYWORDS, rust_tokenize, false}};

static void set_language(ReferenceLexer *lexer, Language language) {
  for (int byte = 0; byte < 256; byte++)
    lexer->in_name[byte] = is_ascii_alphanumeric(byte) ||
                           (GRAMMARS[language].has_extended_names && (byte == '$' || byte > 0x7F));
  word_set_fill(&lexer->keywords, GRAMMARS[language].keywords);
}

static Cursor skip_byte_order_mark(Cursor pos) {
  return pos[0] == 0xEF && pos[1] == 0xBB && pos[2] == 0xBF ? pos + 3 : pos;
}

Status reserve_token(const ReferenceLexer *lexer, Directive directive) {
  enum { MIN_BLOCK_TOKENS = 4096 };
  Tokens *tokens = lexer->tokens;
  // Tokens with DIRECTIVE_NULL are amended if a directive name follows, so they must stay.
  if (!lexer->consume || tokens->count < MIN_BLOCK_TOKENS || directive == DIRECTIVE_NULL)
    return tokens_reserve(tokens, tokens->count + 1, lexer->source_count, lexer->message);
  lexer->consume(lexer->context, tokens);
  tokens->count = 0;
  return STATUS_OK;
}

static Status tokenize_batch(ReferenceLexer *lexer, const Batch *batch) {
  Tokens *tokens = lexer->tokens;
  tokens->count = 0;
  TRY(tokens_reserve(tokens, 0, batch->source_count, lexer->message));
  set_language(lexer, batch->language);
  for (size_t i = 0; i < batch->source_count; i++) {
    tokens->token_offsets[i] = (uint32_t)tokens->count;
    lexer->source = batch_get_source(batch, i);
    lexer->end = lexer->source + batch->sources[i].length;
    TRY(GRAMMARS[batch->language].tokenize(lexer, skip_byte_order_mark(lexer->source)));
  }
  tokens->token_offsets[batch->source_count] = (uint32_t)tokens->count;
  return STATUS_OK;
}

Status reference_tokenize(const Batch *batch, Tokens *tokens, Message *message) {
  return tokenize_batch(&(ReferenceLexer){.tokens = tokens, batch->source_count, message}, batch);
}

Status reference_stream_tokens(const Batch *batch, Tokens *block, TokenBlockCallback *consume,
                               void *context, Message *message) {
  ReferenceLexer lexer = {.tokens = block, batch->source_count, message, consume, context};
  TRY(tokenize_batch(&lexer, batch));
  consume(context, block);
  return STATUS_OK;
}
