#include "kernels/cpu/interner.h"

#include <stdlib.h>

// Dictionary size estimates, which few segments of real source code exceed.
enum { BYTES_PER_STRING = 48, MAX_STRING_ESTIMATE = 1 << 19, WHITESPACE_ESTIMATE = 1024 };

static Status reserve_buffers(CpuInterner *interner, const Batch *batch, Message *message) {
  if (!interner->strings) interner->strings = dictionary_new();
  if (!interner->whitespace) interner->whitespace = dictionary_new();
  if (!interner->strings || !interner->whitespace ||
      !ARRAY_RESERVE(interner->segments, interner->segment_capacity, batch->segment_count) ||
      !ARRAY_RESERVE(interner->storage, interner->storage_capacity, batch->segment_count) ||
      !ARRAY_RESERVE(interner->token_counts, interner->token_count_capacity, batch->source_count))
    return fail_no_memory(message);
  while (interner->storage_count < batch->segment_count)
    interner->storage[interner->storage_count++] = (SegmentStorage){};
  return STATUS_OK;
}

// The progress through one batch.
typedef struct {
  CpuInterner *interner;
  const CpuLexer *lexer;
  const Batch *batch;
  size_t segment;
  bool is_segment_open;
  uint32_t token_count, previous_end; // in the current source
} InternPass;

static Status begin_segment(InternPass *pass, Message *message) {
  const Batch *batch = pass->batch;
  CpuInterner *interner = pass->interner;
  Span first = batch->sources[batch_get_segment_start(batch, pass->segment)];
  Span last = batch->sources[batch->segment_ends[pass->segment] - 1];
  size_t size = last.offset + last.length - first.offset;
  size_t estimate = min_size(size / BYTES_PER_STRING, MAX_STRING_ESTIMATE);
  SegmentStorage *storage = &interner->storage[pass->segment];
  pass->is_segment_open = true;
  TRY(dictionary_begin(interner->strings, batch->haystack, estimate, &storage->strings, message));
  return dictionary_begin(interner->whitespace, batch->haystack, WHITESPACE_ESTIMATE,
                          &storage->whitespace, message);
}

static void finish_segment(InternPass *pass) {
  CpuInterner *interner = pass->interner;
  size_t begin = batch_get_segment_start(pass->batch, pass->segment);
  interner->segments[pass->segment] =
      (InternedSegment){.token_strings = dictionary_get_column(interner->strings),
                        .whitespace = dictionary_get_column(interner->whitespace),
                        .first_source = begin,
                        .source_count = pass->batch->segment_ends[pass->segment] - begin,
                        .token_counts = interner->token_counts + begin};
  pass->segment++;
  pass->is_segment_open = false;
}

static Status finish_source(InternPass *pass, size_t source, Message *message) {
  Span span = pass->batch->sources[source];
  uint32_t space_length = span.length - pass->previous_end;
  DictionaryItems trailing_space = {span.offset, &pass->previous_end, &space_length,
                                    &(uint8_t){DIRECTIVE_NONE}, 1};
  TRY(dictionary_encode(pass->interner->whitespace, &trailing_space, message));
  pass->interner->token_counts[source] = pass->token_count;
  pass->token_count = pass->previous_end = 0;
  if (source + 1 == pass->batch->segment_ends[pass->segment]) finish_segment(pass);
  return STATUS_OK;
}

// Interns the tokens in [first, end), which are the next ones of `source`.
static Status intern_range(InternPass *pass, size_t source, const Tokens *tokens, size_t first,
                           size_t end, Message *message) {
  if (!pass->is_segment_open) TRY(begin_segment(pass, message));
  pass->token_count += (uint32_t)(end - first);
  while (first < end) {
    TokenRun run = {.source_offset = pass->batch->sources[source].offset,
                    .previous_end = pass->previous_end,
                    .starts = tokens->starts + first,
                    .lengths = tokens->lengths + first,
                    .kinds = tokens->kinds + first,
                    .directives = tokens->directives + first,
                    .count = min_size(end - first, DICTIONARY_MAX_ITEMS)};
    TRY(pass->lexer->intern_tokens(pass->interner->strings, pass->interner->whitespace, &run,
                                   message));
    first += run.count;
    pass->previous_end = tokens->starts[first - 1] + tokens->lengths[first - 1];
  }
  return STATUS_OK;
}

static Status consume_tokens(void *context, size_t source, const Tokens *tokens, bool is_last,
                             Message *message) {
  TRY(intern_range(context, source, tokens, 0, tokens->count, message));
  return is_last ? finish_source(context, source, message) : STATUS_OK;
}

Status interner_run(CpuInterner *interner, const CpuLexer *lexer, const Batch *batch,
                    const Tokens *tokens, const InternedSegment **segments, Message *message) {
  TRY(reserve_buffers(interner, batch, message));
  InternPass pass = {interner, lexer, .batch = batch};
  *segments = interner->segments;
  if (!tokens)
    return lexer->stream_tokens(batch, &interner->window_tokens,
                                &(TokenConsumer){consume_tokens, &pass}, message);
  for (size_t source = 0; source < batch->source_count; source++) {
    const uint32_t *offsets = tokens->token_offsets + source;
    TRY(intern_range(&pass, source, tokens, offsets[0], offsets[1], message));
    TRY(finish_source(&pass, source, message));
  }
  return STATUS_OK;
}

void interner_free(CpuInterner *interner) {
  dictionary_free(interner->strings);
  dictionary_free(interner->whitespace);
  for (size_t i = 0; i < interner->storage_count; i++) {
    coded_storage_free(&interner->storage[i].strings);
    coded_storage_free(&interner->storage[i].whitespace);
  }
  tokens_free(&interner->window_tokens);
  free(interner->segments);
  free(interner->storage);
  free(interner->token_counts);
  *interner = (CpuInterner){};
}
