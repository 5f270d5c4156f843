// A batch: sources of one language packed into a haystack, with an offset and a length for each.
//
//   Batch batch = {.language = LANGUAGE_C};
//   TRY(batch_add(&batch, bytes, length, message));
//   ... pass it to an engine ...
//   batch_clear(&batch);  // retains the allocation
//   batch_free(&batch);
//
// Engines rely on this layout: each source starts at a multiple of BATCH_ALIGNMENT and is padded
// with at least one newline up to the next multiple, and BATCH_SLACK bytes are readable after the
// last source. No aligned block therefore contains two sources, and lookahead needs no bounds
// check.
//
// Consecutive sources are grouped into segments, the unit of interning and of storage.
#pragma once

#include "base/status.h"
#include "base/token.h"

#include <stddef.h>
#include <stdint.h>

enum {
  BATCH_ALIGNMENT = 64,
  BATCH_SLACK = 128,
  BATCH_MAX_SOURCE = 1 << 30,
  BATCH_MAX_SIZE = INT32_MAX,
  // A segment ends with the first source that brings it to this size.
  SEGMENT_BYTES = 1 << 20,
};

typedef struct {
  uint32_t offset, length; // in haystack bytes
} Span;

typedef struct {
  Language language;
  uint8_t *haystack;
  size_t size; // padding included
  Span *sources;
  size_t source_count;
  uint32_t *segment_ends; // segment i has the sources in [segment_ends[i - 1], segment_ends[i])
  size_t segment_count;
  size_t capacity, source_capacity, segment_capacity;
} Batch;

// Reserves `size` haystack bytes. The haystack is not reallocated until it exceeds them.
Status batch_reserve(Batch *batch, size_t size, Message *message);

// Copies a source to the end of the batch.
Status batch_add(Batch *batch, const void *bytes, size_t length, Message *message);

// Lays out one more source without storing it, for a batch whose haystack is in GPU memory.
Status batch_add_length(Batch *batch, size_t length, Message *message);

static inline size_t batch_get_padded_size(size_t length) {
  return (length / BATCH_ALIGNMENT + 1) * BATCH_ALIGNMENT;
}

void batch_clear(Batch *batch);
void batch_free(Batch *batch);

static inline const uint8_t *batch_get_source(const Batch *batch, size_t source) {
  return batch->haystack + batch->sources[source].offset;
}

static inline uint32_t batch_get_segment_start(const Batch *batch, size_t segment) {
  return segment ? batch->segment_ends[segment - 1] : 0;
}
