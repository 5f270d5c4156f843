#include "tests/pipeline/fake_gpu.h"

#include "ingest/sha256.h"
#include "kernels/engine.h"
#include "store/encode/builder.h"

// NOLINTBEGIN(readability-redundant-parentheses): typeof requires them
#define WRAPS(name) __asm__("__wrap_" #name)
typeof(cuda_encoder_open) fake_open WRAPS(cuda_encoder_open);
typeof(cuda_encoder_close) fake_close WRAPS(cuda_encoder_close);
typeof(cuda_encoder_pin) fake_pin WRAPS(cuda_encoder_pin);
typeof(cuda_encoder_upload) fake_upload WRAPS(cuda_encoder_upload);
typeof(cuda_encoder_encode) fake_encode WRAPS(cuda_encoder_encode);
typeof(engine_intern) delayed_intern WRAPS(engine_intern);
typeof(engine_intern) real_intern __asm__("__real_engine_intern");
// NOLINTEND(readability-redundant-parentheses)

enum { FAKE_CHUNK_BYTES = 1000, MAX_FAKE_SEGMENTS = 256 };

FakeGpu fake_gpu;

struct CudaEncoder {
  Engine *engine;
  const uint8_t *staged;
  SegmentBuilder builder;
  SegmentFrames segments[MAX_FAKE_SEGMENTS];
  Buffer allocations; // pointers, freed with the encoder
};

Status delayed_intern(Engine *engine, const Batch *batch, const InternedSegment **segments,
                      Message *message) {
  if (fake_gpu.batch_count == 0) usleep(fake_gpu.cpu_delay_microseconds);
  return real_intern(engine, batch, segments, message);
}

Status fake_open(CudaEncoderOptions, CudaEncoder **result, CudaEncoderInfo *info,
                 Message *message) {
  fake_gpu.open_count++;
  if (fake_gpu.is_unavailable) return fail(message, STATUS_ENGINE, "no fake GPU");
  *info = (CudaEncoderInfo){"fake", fake_gpu.free_bytes ? fake_gpu.free_bytes : SIZE_MAX,
                            !fake_gpu.lacks_compressor};
  *result = calloc(1, sizeof **result);
  if (!*result) return fail_no_memory(message);
  return engine_open(ENGINE_CPU, &(*result)->engine, message);
}

void fake_close(CudaEncoder *encoder) {
  if (!encoder) return;
  for (size_t i = 0; i < encoder->allocations.size / sizeof(void *); i++)
    free(((void **)encoder->allocations.bytes)[i]);
  buffer_free(&encoder->allocations);
  segment_builder_free(&encoder->builder);
  engine_close(encoder->engine);
  free(encoder);
}

void fake_pin(CudaEncoder *, void *, size_t) {}

Status fake_upload(CudaEncoder *encoder, const Batch *staged, Digest *digests, Message *message) {
  if (fake_gpu.fails_upload) return fail(message, STATUS_ENGINE, "fake upload failure");
  if (staged->size > fake_gpu.max_upload_bytes) fake_gpu.max_upload_bytes = staged->size;
  encoder->staged = staged->haystack;
  for (size_t i = 0; i < staged->source_count; i++)
    if (!digest_is_set(&digests[i]))
      digests[i] = sha256(batch_get_source(staged, i), staged->sources[i].length);
  return STATUS_OK;
}

static void *copy_bytes(CudaEncoder *encoder, const void *bytes, size_t size) {
  void *copy = malloc(size + 1);
  if (!copy) abort();
  buffer_append(&encoder->allocations, &copy, sizeof copy);
  return size ? memcpy(copy, bytes, size) : copy;
}

static Status copy_frame(CudaEncoder *encoder, SegmentFrames *segment, SegmentFrame frame,
                         Message *message) {
  const Buffer *raw = &encoder->builder.frames[frame];
  size_t chunk_bytes = fake_gpu.lacks_compressor ? raw->size : FAKE_CHUNK_BYTES;
  SCOPED(buffer_free) Buffer chunks = {};
  for (size_t offset = 0; offset < raw->size; offset += chunk_bytes) {
    SCOPED(buffer_free) Buffer compressed = {};
    ByteRange chunk = {raw->bytes + offset, min_size(raw->size - offset, chunk_bytes)};
    if (!fake_gpu.lacks_compressor) {
      TRY(compress_frame(&encoder->builder, chunk.bytes, chunk.size, frame, &compressed, message));
      size_t prefix_size = frame_is_lz4(frame) ? SIZE_PREFIX_BYTES : 0;
      chunk = (ByteRange){compressed.bytes + prefix_size, compressed.size - prefix_size};
    }
    chunk.bytes = copy_bytes(encoder, chunk.bytes, chunk.size);
    buffer_append(&chunks, &chunk, sizeof chunk);
  }
  segment->header.frame_sizes[frame] = (uint32_t)raw->size;
  segment->chunks[frame] = copy_bytes(encoder, chunks.bytes, chunks.size);
  return STATUS_OK;
}

static Status encode_segment(CudaEncoder *encoder, const Batch *batch,
                             const InternedSegment *interned, SegmentFrames *segment,
                             Message *message) {
  SegmentBuilder *builder = &encoder->builder;
  uint8_t *kinds = (uint8_t *)interned->token_strings.tags;
  for (size_t i = 0; fake_gpu.misclassifies_keywords && i < interned->token_strings.entry_count;
       i++)
    if (kinds[i] == KIND_KEYWORD) kinds[i] = KIND_IDENTIFIER;
  SCOPED(serialized_segment_free) SerializedSegment unused = {};
  TRY(build_segment(builder, batch, interned, &unused, message));
  for (size_t i = 0; i < interned->source_count; i++)
    builder->statistics[i].needs_inspection = builder->has_errors;
  *segment = (SegmentFrames){
      .header = builder->header,
      .filter = copy_bytes(encoder, builder->filter.bytes, filter_get_size(&builder->header)),
      .statistics = copy_bytes(encoder, builder->statistics,
                               interned->source_count * sizeof(SourceStatistics))};
  segment->header.chunk_bytes = fake_gpu.lacks_compressor ? 0 : FAKE_CHUNK_BYTES;
  for (SegmentFrame frame = 0; frame < FRAME_COUNT; frame++)
    TRY(copy_frame(encoder, segment, frame, message));
  return STATUS_OK;
}

Status fake_encode(CudaEncoder *encoder, const Batch *layout, const uint32_t *staged_offsets,
                   const SegmentFrames **segments, Message *message) {
  *segments = nullptr;
  if (++fake_gpu.batch_count >= fake_gpu.failing_batch && fake_gpu.failing_batch)
    return fail(message, STATUS_ENGINE, "fake launch failure");
  SCOPED(batch_free) Batch batch = {.language = layout->language};
  for (size_t i = 0; i < layout->source_count; i++)
    TRY(batch_add(&batch, encoder->staged + staged_offsets[i], layout->sources[i].length, message));
  const char *rejected = fake_gpu.rejected_text;
  if (rejected && batch.haystack && memmem(batch.haystack, batch.size, rejected, strlen(rejected)))
    return STATUS_OK;

  const InternedSegment *interned;
  TRY(real_intern(encoder->engine, &batch, &interned, message));
  for (size_t i = 0; i < batch.segment_count; i++)
    TRY(encode_segment(encoder, &batch, &interned[i], &encoder->segments[i], message));
  *segments = encoder->segments;
  return STATUS_OK;
}
