// Builds test sources at chosen offsets of a haystack, and passes each full batch to a callback.
//
//   if (!case_builder_sample(builder)) continue;
//   case_builder_align(builder, TILE_BOUNDARY, 1);   // the next byte is a tile's last
//   case_builder_write(builder, SNIPPET("/*"));
//   case_builder_end_source(builder);
//
// After a failure, or once `consume` returns false, no more cases are sampled and no more batches
// are passed on, so generators need no error handling.
#pragma once

#include "base/batch.h"
#include "base/memory.h"
#include "base/random.h"
#include "pipeline/selftest/fragments.h"

// Multiples of these are the boundaries of blocks (on both engines), and of GPU chunks and tiles.
enum { BLOCK_BOUNDARY = 64, CHUNK_BOUNDARY = 1 << 10, TILE_BOUNDARY = 16 << 10 };

typedef struct {
  // The caller sets these and `batch.language`.
  Random random;
  unsigned percent;                                   // sampling rate of the cases
  bool (*consume)(void *context, const Batch *batch); // returns whether to continue
  void *context;

  Batch batch;
  size_t batch_limit; // bytes in addition to BATCH_LIMIT_MIN
  Buffer source;
  uint64_t case_count;
  bool stopped, out_of_memory;
} CaseBuilder;

// Returns whether to generate the next case, and counts it if so.
bool case_builder_sample(CaseBuilder *builder);

void append_repeated(Buffer *buffer, Snippet text, size_t count);

static inline void case_builder_write(CaseBuilder *builder, Snippet text) {
  append_repeated(&builder->source, text, 1);
}

// Writes spaces until the haystack offset is `distance` bytes before a multiple of `boundary`.
void case_builder_align(CaseBuilder *builder, size_t boundary, size_t distance);

// Returns the haystack offset of the next byte to be written.
static inline size_t case_builder_get_offset(const CaseBuilder *builder) {
  return builder->batch.size + builder->source.size;
}

void case_builder_end_source(CaseBuilder *builder);

// Passes the batch to `consume` now, even if it is empty.
void case_builder_end_batch(CaseBuilder *builder);

void case_builder_free(CaseBuilder *builder);
