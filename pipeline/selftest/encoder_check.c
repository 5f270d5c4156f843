#include "pipeline/selftest/encoder_check.h"

#include "ingest/sha256.h"
#include "store/encode/encoded_segment.h"

#include <zstd.h>

DEFINE_POINTER_CLEANUP(SegmentEncoder, encoder_close)
DEFINE_POINTER_CLEANUP(ZSTD_DCtx, ZSTD_freeDCtx)

// The parts of an EncodedSegment that do not depend on its compression.
enum { PART_COUNTS = FRAME_COUNT, PART_FILTER, PART_CONTENTS, PART_PROBLEMS, PART_COUNT };
static const char *const PART_NAMES[PART_COUNT - FRAME_COUNT] = {"header", "Bloom filter",
                                                                 "content records", "problems"};

static Status get_frame(const Buffer *blob, SegmentFrame frame, Buffer *bytes, Message *message) {
  SCOPED_POINTER(ZSTD_freeDCtx) ZSTD_DCtx *context = nullptr;
  const SegmentHeader *header = (const SegmentHeader *)blob->bytes;
  const uint8_t *stored = blob->bytes + sizeof *header;
  for (SegmentFrame earlier = 0; earlier < frame; earlier++) stored += header->frame_sizes[earlier];
  return decompress_frame(&context, header, frame, stored, bytes, message);
}

static Status get_part(const EncodedSegment *segment, int part, Buffer *bytes, Message *message) {
  const Buffer *blob = &segment->serialized.blob, *filter = &segment->serialized.filter;
  if (part < FRAME_COUNT) return get_frame(blob, (SegmentFrame)part, bytes, message);
  bytes->size = 0;
  if (part == PART_COUNTS)
    buffer_append(bytes, blob->bytes + offsetof(SegmentHeader, language),
                  offsetof(SegmentHeader, chunk_bytes) - offsetof(SegmentHeader, language));
  size_t row_bytes = filter->size / FILTER_SHARDS;
  for (size_t shard = 0; part == PART_FILTER && shard < FILTER_SHARDS; shard++)
    buffer_append(bytes, filter->bytes + shard * row_bytes, row_bytes - sizeof(uint64_t));
  for (size_t i = 0; part == PART_CONTENTS && i < segment->content_count; i++) {
    const ContentRecord *content = &segment->contents[i];
    uint64_t values[] = {content->token_digest, content->lines, content->summary.token_count};
    buffer_append(bytes, values, sizeof values);
  }
  if (part == PART_PROBLEMS)
    buffer_append(bytes, segment->problems, segment->problem_count * sizeof *segment->problems);
  return bytes->failed ? fail_no_memory(message) : STATUS_OK;
}

static Status compare_segments(const EncodedSegment *expected, const EncodedSegment *actual,
                               bool *differs, Message *description, Message *message) {
  SCOPED(buffer_free) Buffer a = {};
  SCOPED(buffer_free) Buffer b = {};
  for (int part = 0; part < PART_COUNT && !*differs; part++) {
    TRY(get_part(expected, part, &a, message));
    *differs = get_part(actual, part, &b, message) != STATUS_OK || a.size != b.size ||
               (a.size && memcmp(a.bytes, b.bytes, a.size) != 0);
    if (*differs && part < FRAME_COUNT)
      message_set(description, "frame %d differs: expected %zu bytes, got %zu", part, a.size,
                  b.size);
    else if (*differs)
      message_set(description, "the segment differs in its %s", PART_NAMES[part - FRAME_COUNT]);
  }
  return STATUS_OK;
}

Status find_encoder_mismatch(CudaEncoder *gpu, const Batch *batch, const InternedSegment *interned,
                             bool *differs, Mismatch *mismatch, Message *message) {
  if (batch->source_count == 0) return STATUS_OK;
  SCOPED_FREE Digest *digests = calloc(batch->source_count, sizeof *digests);
  SCOPED_FREE uint32_t *offsets = calloc(batch->source_count, sizeof *offsets);
  SCOPED_FREE SourceInfo *infos = calloc(batch->source_count, sizeof *infos);
  if (!digests || !offsets || !infos) return fail_no_memory(message);
  TRY(cuda_encoder_upload(gpu, batch, digests, message));
  for (size_t i = 0; i < batch->source_count; i++) {
    offsets[i] = batch->sources[i].offset;
    Digest expected = sha256(batch_get_source(batch, i), batch->sources[i].length);
    if (digest_equal(&expected, &digests[i])) continue;
    *mismatch = (Mismatch){i, {"the SHA-256 differs"}};
    *differs = true;
    return STATUS_OK;
  }

  const SegmentFrames *frames;
  SCOPED_POINTER(encoder_close) SegmentEncoder *encoder = nullptr;
  TRY(cuda_encoder_encode(gpu, batch, offsets, &frames, message));
  TRY(encoder_open(&encoder, message));
  for (size_t i = 0; frames && i < batch->segment_count && !*differs; i++) {
    SCOPED_POINTER(encoded_segment_free) EncodedSegment *expected = nullptr;
    SCOPED_POINTER(encoded_segment_free) EncodedSegment *actual = nullptr;
    mismatch->source = interned[i].first_source;
    TRY(encoder_encode(encoder, batch, &interned[i], infos, &expected, message));
    TRY(encoder_complete_frames(encoder, &frames[i], batch->haystack,
                                batch->sources + interned[i].first_source, infos, &actual,
                                message));
    TRY(compare_segments(expected, actual, differs, &mismatch->description, message));
  }
  return STATUS_OK;
}
