#include "kernels/engine.h"
#include "store/encode/encoded_segment.h"

#include <stdlib.h>

struct SegmentEncoder {
  SegmentBuilder builder;
  Engine *engine; // lexes the sources that the GPU has marked for inspection
  Batch inspected;
};

Status encoder_open(SegmentEncoder **encoder, Message *message) {
  *encoder = calloc(1, sizeof **encoder);
  return *encoder ? STATUS_OK : fail_no_memory(message);
}

void encoder_close(SegmentEncoder *encoder) {
  if (!encoder) return;
  segment_builder_free(&encoder->builder);
  engine_close(encoder->engine);
  batch_free(&encoder->inspected);
  free(encoder);
}

// A final line counts even without a line break, unless it is only a BOM.
static bool has_unterminated_line(Language language, const uint8_t *text, size_t length) {
  if (length == 0 || (length == 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0)) return false;
  return count_line_breaks(language, text + length - 1, 1).count == 0;
}

static Status fill_content_record(SegmentBuilder *builder, const uint8_t *text, uint32_t length,
                                  const SourceStatistics *statistics, const SourceInfo *info,
                                  ContentRecord *content, Message *message) {
  *content = (ContentRecord){
      .is_selected = true,
      .key = info->key,
      .sha256 = info->sha256,
      .summary = {.size = info->original ? info->original_size : length,
                  .token_count = statistics->token_count},
      .lines = statistics->line_breaks +
               has_unterminated_line((Language)builder->header.language, text, length),
      .token_digest = statistics->digest,
  };
  if (!info->original) return STATUS_OK;
  TRY(compress_frame(builder, info->original, info->original_size, FRAME_COMMENTS,
                     &content->original, message));
  append_checksum(&content->original, 0, compute_checksum(&info->key, sizeof info->key, 0));
  return content->original.failed ? fail_no_memory(message) : STATUS_OK;
}

static Status fill_content_records(SegmentBuilder *builder, const uint8_t *haystack,
                                   const Span *sources, const SourceStatistics *statistics,
                                   const SourceInfo *infos, EncodedSegment *encoded,
                                   Message *message) {
  for (size_t i = 0; i < encoded->content_count; i++)
    TRY(fill_content_record(builder, haystack + sources[i].offset, sources[i].length,
                            &statistics[i], &infos[i], &encoded->contents[i], message));
  return STATUS_OK;
}

Status encoder_encode(SegmentEncoder *encoder, const Batch *batch, const InternedSegment *interned,
                      const SourceInfo *infos, EncodedSegment **result, Message *message) {
  SegmentBuilder *builder = &encoder->builder;
  SCOPED_POINTER(encoded_segment_free) EncodedSegment *encoded = *result = nullptr;
  TRY(encoded_segment_create(interned->source_count, &encoded, message));
  TRY(build_segment(builder, batch, interned, &encoded->serialized, message));
  TRY(fill_content_records(builder, batch->haystack, batch->sources + interned->first_source,
                           builder->statistics, infos + interned->first_source, encoded, message));
  if (builder->has_errors) TRY(find_problems(batch, interned, encoded, 0, message));
  *result = take_pointer(&encoded);
  return STATUS_OK;
}

// Records the problems and the normalized texts of one source. Few sources have any, so they are
// lexed again here instead of downloading every source's tokens.
static Status inspect_source(SegmentEncoder *encoder, const uint8_t *text, size_t length,
                             uint32_t content, EncodedSegment *encoded, Message *message) {
  Batch *batch = &encoder->inspected;
  const InternedSegment *interned;
  batch_clear(batch);
  batch->language = (Language)encoder->builder.header.language;
  TRY(batch_add(batch, text, length, message));
  if (!encoder->engine) TRY(engine_open(ENGINE_CPU, &encoder->engine, message));
  TRY(engine_intern(encoder->engine, batch, &interned, message));
  if (!add_normalized_texts(&encoder->builder, batch, interned)) return fail_no_memory(message);
  return find_problems(batch, interned, encoded, content, message);
}

Status encoder_complete_frames(SegmentEncoder *encoder, const SegmentFrames *frames,
                               const uint8_t *haystack, const Span *sources,
                               const SourceInfo *infos, EncodedSegment **result, Message *message) {
  SegmentBuilder *builder = &encoder->builder;
  SCOPED_POINTER(encoded_segment_free) EncodedSegment *encoded = *result = nullptr;
  TRY(encoded_segment_create(frames->header.source_count, &encoded, message));
  builder->header = frames->header;
  builder->filter.size = 0;
  buffer_append(&builder->filter, frames->filter, filter_get_size(&frames->header));
  if (builder->filter.failed) return fail_no_memory(message);
  TRY(fill_content_records(builder, haystack, sources, frames->statistics, infos, encoded,
                           message));
  for (uint32_t i = 0; i < encoded->content_count; i++)
    if (frames->statistics[i].needs_inspection)
      TRY(inspect_source(encoder, haystack + sources[i].offset, sources[i].length, i, encoded,
                         message));
  TRY(serialize_gpu_frames(builder, frames, &encoded->serialized, message));
  *result = take_pointer(&encoded);
  return STATUS_OK;
}
