#include "base/batch.h"

#include "base/memory.h"

#include <stdlib.h>

Status batch_reserve(Batch *batch, size_t size, Message *message) {
  if (!ARRAY_RESERVE(batch->haystack, batch->capacity, size + BATCH_SLACK))
    return fail_no_memory(message);
  return STATUS_OK;
}

static bool is_last_segment_open(const Batch *batch) {
  if (batch->segment_count == 0) return false;
  uint32_t first = batch_get_segment_start(batch, batch->segment_count - 1);
  return batch->size - batch->sources[first].offset < SEGMENT_BYTES;
}

static Status check_length(const Batch *batch, size_t length, Message *message) {
  if (length > BATCH_MAX_SOURCE)
    return fail(message, STATUS_LIMIT, "a source is larger than %d bytes", BATCH_MAX_SOURCE);
  if (batch->size + batch_get_padded_size(length) > BATCH_MAX_SIZE)
    return fail(message, STATUS_LIMIT, "a batch is larger than %d bytes", BATCH_MAX_SIZE);
  return STATUS_OK;
}

Status batch_add_length(Batch *batch, size_t length, Message *message) {
  TRY(check_length(batch, length, message));
  if (!ARRAY_RESERVE(batch->sources, batch->source_capacity, batch->source_count + 1) ||
      !ARRAY_RESERVE(batch->segment_ends, batch->segment_capacity, batch->segment_count + 1))
    return fail_no_memory(message);
  if (!is_last_segment_open(batch)) batch->segment_count++;
  batch->sources[batch->source_count++] = (Span){(uint32_t)batch->size, (uint32_t)length};
  batch->segment_ends[batch->segment_count - 1] = (uint32_t)batch->source_count;
  batch->size += batch_get_padded_size(length);
  return STATUS_OK;
}

Status batch_add(Batch *batch, const void *bytes, size_t length, Message *message) {
  TRY(check_length(batch, length, message));
  size_t padded_size = batch_get_padded_size(length);
  TRY(batch_reserve(batch, batch->size + padded_size, message));
  uint8_t *destination = batch->haystack + batch->size;
  if (length) memcpy(destination, bytes, length);
  memset(destination + length, '\n', padded_size - length + BATCH_SLACK);
  return batch_add_length(batch, length, message);
}

void batch_clear(Batch *batch) { batch->size = batch->source_count = batch->segment_count = 0; }

void batch_free(Batch *batch) {
  free(batch->haystack);
  free(batch->sources);
  free(batch->segment_ends);
  *batch = (Batch){.language = batch->language};
}
