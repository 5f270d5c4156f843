#include "pipeline/audit/replay.h"

#include "base/cleanup.h"
#include "ingest/sha256.h"
#include "pipeline/audit/stored_tokens.h"
#include "reference/lines.h"
#include "reference/reference.h"

Status replayer_open(Replayer *replay, const EngineKind *second_engine, Message *message) {
  if (!second_engine || *second_engine == ENGINE_REFERENCE) return STATUS_OK;
  replay->second_kind = *second_engine;
  return engine_open(*second_engine, &replay->second_engine, message);
}

void replayer_close(Replayer *replay) {
  engine_close(replay->second_engine);
  tokens_free(&replay->reference_block);
  buffer_free(&replay->text);
  batch_free(&replay->batch);
}

static inline AuditToken get_lexed_token(const Tokens *tokens, uint32_t seq, LineCursor *cursor) {
  uint32_t start = tokens->starts[seq];
  line_cursor_advance(cursor, start);
  return (AuditToken){
      .present = true,
      .kind = tokens->kinds[seq],
      .directive = tokens->directives[seq],
      .start = start,
      .length = tokens->lengths[seq],
      .line = cursor->line,
      .col = line_cursor_get_column(cursor, start),
  };
}

// Compares lexed tokens, which arrive in blocks, with the stored ones, up to the first mismatch.
typedef struct {
  const StoredTokens *stored;
  LineCursor cursor;
  uint32_t seq; // of the next token
  AuditFinding *finding;
} TokenComparison;

static void report_token(const TokenComparison *comparison, uint32_t seq, AuditToken lexed) {
  AuditFinding *finding = comparison->finding;
  *finding =
      (AuditFinding){FINDING_TOKEN, .message = "a token differs", .seq = seq, .replayed = lexed};
  if (seq < comparison->stored->count) finding->stored = stored_tokens_get(comparison->stored, seq);
  finding->stored.bytes = comparison->cursor.text + finding->stored.start;
  finding->replayed.bytes = comparison->cursor.text + finding->replayed.start;
}

static void compare_block(void *context, const Tokens *block) {
  TokenComparison *comparison = context;
  if (comparison->finding->message) return;
  const StoredTokens stored = *comparison->stored;
  LineCursor cursor = comparison->cursor;
  uint32_t seq = comparison->seq;
  for (uint32_t i = 0, previous_line = 0; i < block->count; i++, seq++) {
    AuditToken lexed = get_lexed_token(block, i, &cursor);
    if (seq == stored.count || !is_same_token(stored_tokens_get(&stored, seq), lexed)) {
      report_token(comparison, seq, lexed);
      return;
    }
    // A query that needs only the line number computes it differently. That number never decreases,
    // so the first and the last token of a line determine it for the rest.
    bool is_inside_line = lexed.line == previous_line && i + 1 < block->count &&
                          block->starts[i + 1] <= cursor.line_end;
    previous_line = lexed.line;
    if (!is_inside_line && segment_get_line(stored.segment, stored.source_index,
                                            stored.first_token + seq) != lexed.line) {
      *comparison->finding =
          (AuditFinding){FINDING_CORRUPTION, .message = "the stored line numbers are incorrect"};
      return;
    }
  }
  comparison->cursor = cursor;
  comparison->seq = seq;
}

static Status compare_with_engine(Replayer *replay, EngineKind kind, const StoredTokens *stored,
                                  AuditFinding *finding, Message *message) {
  const Batch *batch = &replay->batch;
  TokenComparison comparison = {
      stored, line_cursor_create(replay->text.bytes, (uint32_t)replay->text.size, batch->language),
      .finding = finding};
  if (kind == ENGINE_REFERENCE) {
    TRY(reference_stream_tokens(batch, &replay->reference_block, compare_block, &comparison,
                                message));
  } else {
    const Tokens *tokens;
    TRY(engine_tokenize(replay->second_engine, batch, &tokens, message));
    compare_block(&comparison, tokens);
  }
  if (!finding->message && comparison.seq < stored->count)
    report_token(&comparison, comparison.seq, (AuditToken){});
  finding->engine = kind;
  return STATUS_OK;
}

static bool matches_expected_bytes(const ExpectedSource *expected, const Buffer *text) {
  Digest digest =
      expected->transcoded ? expected->original_sha256 : sha256(text->bytes, text->size);
  return digest_equal(&digest, &expected->sha256) &&
         expected->size == (expected->transcoded ? expected->original_size : text->size);
}

Status replay_source(Replayer *replay, Segment *segment, const ExpectedSource *expected,
                     AuditFinding *finding, Message *message) {
  *finding = (AuditFinding){};
  Buffer *text = &replay->text;
  text->size = 0;
  if (!buffer_reserve(text, 0)) return fail_no_memory(message);
  TRY(segment_rebuild_source(segment, expected->source_index, text, message));
  if (!matches_expected_bytes(expected, text)) {
    *finding = (AuditFinding){FINDING_BYTES,
                              .message = "its rebuilt bytes do not match the stored SHA-256"};
    return STATUS_OK;
  }

  StoredTokens stored;
  TRY(stored_tokens_open(segment, expected->source_index, &stored, message));
  batch_clear(&replay->batch);
  replay->batch.language = segment->language;
  TRY(batch_add(&replay->batch, text->bytes, text->size, message));
  TRY(compare_with_engine(replay, ENGINE_REFERENCE, &stored, finding, message));
  if (!finding->message && replay->second_engine)
    TRY(compare_with_engine(replay, replay->second_kind, &stored, finding, message));
  if (!finding->message && expected->token_count != stored.count)
    *finding =
        (AuditFinding){FINDING_CORRUPTION, .message = "its token_count differs from its segment's"};
  return STATUS_OK;
}
