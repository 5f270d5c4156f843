#include "pipeline/selftest/case_builder.h"

// Batches vary in size, so that engines both grow their buffers and reuse larger ones.
enum { BATCH_LIMIT_MIN = 64 << 10, BATCH_LIMIT_MAX = 5 * SEGMENT_BYTES / 2 };

void append_repeated(Buffer *buffer, Snippet text, size_t count) {
  size_t size = text.size * count;
  uint8_t *destination = size ? buffer_reserve(buffer, size) : nullptr;
  if (!destination) return;
  memcpy(destination, text.bytes, text.size);
  for (size_t copied = text.size; copied < size; copied *= 2)
    memcpy(destination + copied, destination, min_size(copied, size - copied));
  buffer->size += size;
}

bool case_builder_sample(CaseBuilder *builder) {
  if (builder->stopped || random_below(&builder->random, 100) >= builder->percent) return false;
  builder->case_count++;
  return true;
}

void case_builder_align(CaseBuilder *builder, size_t boundary, size_t distance) {
  size_t offset = case_builder_get_offset(builder) + distance;
  append_repeated(&builder->source, SNIPPET(" "), round_up(offset, boundary) - offset);
}

void case_builder_end_source(CaseBuilder *builder) {
  Buffer *text = &builder->source;
  Batch *batch = &builder->batch;
  if (text->failed || batch_add(batch, text->bytes, text->size, &(Message){}) != STATUS_OK)
    builder->stopped = builder->out_of_memory = true;
  text->size = 0;
  if (batch->size >= BATCH_LIMIT_MIN + builder->batch_limit) case_builder_end_batch(builder);
}

void case_builder_end_batch(CaseBuilder *builder) {
  builder->stopped = builder->stopped || !builder->consume(builder->context, &builder->batch);
  batch_clear(&builder->batch);
  builder->batch_limit = random_below(&builder->random, BATCH_LIMIT_MAX);
}

void case_builder_free(CaseBuilder *builder) {
  batch_free(&builder->batch);
  buffer_free(&builder->source);
}
