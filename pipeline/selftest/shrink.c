#include "pipeline/selftest/shrink.h"

#include "pipeline/selftest/case_builder.h"

// Shrinking stops after this many bytes have been tested. Each attempt counts as at least one tile.
enum { SHRINK_LIMIT_BYTES = 256 << 20 };

typedef struct {
  DifferentialTest *test;
  Reproducer *reproducer;
  DifferentialResult *result;
  Batch batch;
  Buffer scratch;
  size_t bytes_tried;
} Shrinker;

// An engine error is a different failure from a mismatch, so it returns false.
static bool reproduces_mismatch(Shrinker *shrinker) {
  const Buffer *predecessor = &shrinker->reproducer->predecessor;
  const Buffer *source = &shrinker->reproducer->source;
  Batch *batch = &shrinker->batch;
  Message ignored;
  DifferentialResult result;
  batch_clear(batch);
  shrinker->bytes_tried += TILE_BOUNDARY + predecessor->size + source->size;
  if (predecessor->failed || source->failed ||
      (predecessor->size &&
       batch_add(batch, predecessor->bytes, predecessor->size, &ignored) != STATUS_OK) ||
      batch_add(batch, source->bytes, source->size, &ignored) != STATUS_OK ||
      differential_test_run(shrinker->test, batch, &result, &ignored) != STATUS_OK ||
      !result.failing_engine)
    return false;
  *shrinker->result = result;
  return true;
}

static void swap_buffers(Buffer *a, Buffer *b) {
  Buffer temporary = *a;
  *a = *b;
  *b = temporary;
}

// Replaces `length` bytes at `start` with `spaces` spaces. Reverts if the mismatch disappears.
static bool try_replacing(Shrinker *shrinker, Buffer *text, size_t start, size_t length,
                          size_t spaces) {
  Buffer *changed = &shrinker->scratch;
  changed->size = 0;
  buffer_append(changed, text->bytes, start);
  append_repeated(changed, SNIPPET(" "), spaces);
  buffer_append(changed, text->bytes + start + length, text->size - start - length);
  swap_buffers(text, changed);
  if (reproduces_mismatch(shrinker)) return true;
  swap_buffers(text, changed);
  return false;
}

static bool is_blank(const uint8_t *bytes, size_t size) {
  return bytes[0] == ' ' && memcmp(bytes, bytes + 1, size - 1) == 0;
}

// Tries to delete each chunk. One that only preserves later offsets is replaced with spaces.
static bool shrink_by_chunks(Shrinker *shrinker, Buffer *text, size_t chunk) {
  bool shrunk = false, after_blank = false;
  for (size_t start = 0; start < text->size && shrinker->bytes_tried < SHRINK_LIMIT_BYTES;) {
    size_t length = min_size(chunk, text->size - start);
    bool blank = is_blank(text->bytes + start, length);
    bool already_tried = blank && after_blank;
    if (!already_tried && try_replacing(shrinker, text, start, length, 0)) {
      shrunk = true;
      continue;
    }
    if (!blank && try_replacing(shrinker, text, start, length, length)) shrunk = blank = true;
    after_blank = blank;
    start += length;
  }
  return shrunk;
}

static bool shrink_text(Shrinker *shrinker, Buffer *text) {
  size_t chunk = 1;
  while (chunk < text->size) chunk *= 2;
  bool shrunk = false;
  for (; chunk > 0; chunk /= 2) shrunk |= shrink_by_chunks(shrinker, text, chunk);
  return shrunk;
}

Status shrink_batch(DifferentialTest *test, const Batch *batch, DifferentialResult *result,
                    Reproducer *reproducer, Message *message) {
  size_t index = result->mismatch.source;
  reproducer->language = batch->language;
  if (index == batch->source_count) return STATUS_OK; // an empty batch
  if (index > 0) { // the padding preserves the offsets of both sources within a tile
    Span previous = batch->sources[index - 1];
    size_t padding = previous.offset % TILE_BOUNDARY + TILE_BOUNDARY;
    append_repeated(&reproducer->predecessor, SNIPPET(" "), padding);
    buffer_append(&reproducer->predecessor, batch_get_source(batch, index - 1), previous.length);
  }
  buffer_append(&reproducer->source, batch_get_source(batch, index), batch->sources[index].length);
  if (reproducer->predecessor.failed || reproducer->source.failed) return fail_no_memory(message);

  Shrinker shrinker = {test, reproducer, result, .batch = {.language = batch->language}};
  reproducer->reproduces = reproduces_mismatch(&shrinker);
  for (bool shrunk = reproducer->reproduces; shrunk;) {
    shrunk = shrink_text(&shrinker, &reproducer->predecessor);
    shrunk |= shrink_text(&shrinker, &reproducer->source);
  }
  batch_free(&shrinker.batch);
  buffer_free(&shrinker.scratch);
  return STATUS_OK;
}

void reproducer_free(Reproducer *reproducer) {
  buffer_free(&reproducer->predecessor);
  buffer_free(&reproducer->source);
}
