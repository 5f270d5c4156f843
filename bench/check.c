#include "bench/check.h"

#include "base/cleanup.h"
#include "base/parallel.h"
#include "pipeline/selftest/mismatch.h"
#include "reference/reference.h"

typedef struct {
  const Batch *batch;
  const Tokens *tokens;
} TokenCheck;

static Status report_mismatch(size_t source, const Mismatch *mismatch, Message *message) {
  return fail(message, STATUS_CORRUPT, "source %zu differs from the reference: %s", source,
              mismatch->description.text);
}

Status copy_segment(const Batch *batch, size_t segment, Batch *part, Message *message) {
  batch_clear(part);
  for (size_t i = batch_get_segment_start(batch, segment); i < batch->segment_ends[segment]; i++)
    TRY(batch_add(part, batch_get_source(batch, i), batch->sources[i].length, message));
  return STATUS_OK;
}

// Copies the tokens of `segment` to `actual`.
static Status copy_tokens(const TokenCheck *check, size_t segment, Tokens *actual,
                          Message *message) {
  const Batch *batch = check->batch;
  const Tokens *tokens = check->tokens;
  size_t begin = batch_get_segment_start(batch, segment), end = batch->segment_ends[segment];
  uint32_t first = tokens->token_offsets[begin], last = tokens->token_offsets[end];
  if (first > last || last > tokens->count)
    return fail(message, STATUS_CORRUPT, "source %zu has tokens out of range", begin);
  TRY(tokens_reserve(actual, last - first + 1, end - begin, message));
  actual->count = last - first;
  memcpy(actual->kinds, tokens->kinds + first, actual->count);
  memcpy(actual->directives, tokens->directives + first, actual->count);
  memcpy(actual->starts, tokens->starts + first, actual->count * sizeof *actual->starts);
  memcpy(actual->lengths, tokens->lengths + first, actual->count * sizeof *actual->lengths);
  for (size_t i = begin; i <= end; i++)
    actual->token_offsets[i - begin] = tokens->token_offsets[i] - first;
  return STATUS_OK;
}

static Status check_segment_tokens(void *context, size_t segment, size_t, Message *message) {
  const TokenCheck *check = context;
  SCOPED(batch_free) Batch part = {.language = check->batch->language};
  SCOPED(tokens_free) Tokens expected = {}, actual = {};
  TRY(copy_tokens(check, segment, &actual, message));
  TRY(copy_segment(check->batch, segment, &part, message));
  TRY(reference_tokenize(&part, &expected, message));
  Mismatch mismatch;
  if (!find_token_mismatch(&part, &expected, &actual, &mismatch)) return STATUS_OK;
  return report_mismatch(batch_get_segment_start(check->batch, segment) + mismatch.source,
                         &mismatch, message);
}

Status check_tokens(const Batch *batch, const Tokens *tokens, Message *message) {
  TokenCheck check = {.batch = batch, .tokens = tokens};
  return parallel_for(batch->segment_count, get_core_count(), check_segment_tokens, &check,
                      message);
}

Status check_segments(const Batch *batch, const InternedSegment *segments, Message *message) {
  SCOPED(tokens_free) Tokens expected = {};
  TRY(reference_tokenize(batch, &expected, message));
  Mismatch mismatch;
  if (!find_decoding_mismatch(batch, &expected, segments, &mismatch)) return STATUS_OK;
  return report_mismatch(mismatch.source, &mismatch, message);
}
