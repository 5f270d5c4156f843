#include "store/encode/builder.h"

#define ZSTD_STATIC_LINKING_ONLY // for the name of ZSTD_c_literalCompressionMode
#include <lz4.h>
#include <zstd.h>

void serialized_segment_free(SerializedSegment *serialized) {
  buffer_free(&serialized->blob);
  buffer_free(&serialized->filter);
}

void segment_builder_free(SegmentBuilder *builder) {
  for (int frame = 0; frame < FRAME_COUNT; frame++) buffer_free(&builder->frames[frame]);
  Buffer *scratch[] = {
      &builder->filter,          &builder->spelling,           &builder->statistics_storage,
      &builder->string_weights,  &builder->whitespace_weights, &builder->classes,
      &builder->non_name_entries};
  for (size_t i = 0; i < COUNT_OF(scratch); i++) buffer_free(scratch[i]);
  ZSTD_freeCCtx(builder->zstd);
}

// Parameters of the match search, which dominates compression time.
typedef struct {
  int stride;   // distance between the positions that are probed
  int hash_log; // for zstd: small enough that the table fits in the L1 cache
} MatchSettings;

// The fastest settings for which the database of the Linux sources is under 22% of their size.
static const MatchSettings MATCH_SETTINGS[FRAME_COUNT] = {
    // Columns of small integers gain little from matches.
    [FRAME_LAYOUT] = {24, 10},         [FRAME_KINDS] = {24, 10},
    [FRAME_LENGTHS] = {24, 10},        [FRAME_LINE_BREAKS] = {24, 10},
    [FRAME_PREFIXES] = {24, 10},       [FRAME_ESCAPES] = {24, 10},
    [FRAME_NAMES] = {3, 11},           [FRAME_LITERALS] = {2, 10},
    [FRAME_COMMENTS] = {4, 11},        [FRAME_PAIR_CODES] = {.stride = 1},
    [FRAME_BACK_REFS] = {.stride = 4},
};

static Status compress_zstd(SegmentBuilder *builder, const uint8_t *bytes, size_t size,
                            MatchSettings settings, Buffer *output, Message *message) {
  if (!builder->zstd) builder->zstd = ZSTD_createCCtx();
  ZSTD_CCtx *context = builder->zstd;
  size_t bound = ZSTD_compressBound(size);
  uint8_t *tail = buffer_reserve(output, bound);
  if (!tail || !context) return fail_no_memory(message);
  ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, 7);
  ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, settings.stride);
  ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, settings.hash_log);
  // A nonzero stride would otherwise disable Huffman coding.
  ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, ZSTD_lcm_huffman);
  size_t compressed_size = ZSTD_compress2(context, tail, bound, bytes, size);
  if (ZSTD_isError(compressed_size)) return fail_no_memory(message); // the only possible error here
  output->size += compressed_size;
  return STATUS_OK;
}

static Status compress_lz4(const uint8_t *bytes, size_t size, MatchSettings settings,
                           Buffer *output, Message *message) {
  if (size > LZ4_MAX_INPUT_SIZE)
    return fail(message, STATUS_LIMIT, "a source has too many tokens to store");
  int bound = LZ4_compressBound((int)size);
  uint8_t *tail = buffer_reserve(output, SIZE_PREFIX_BYTES + (size_t)bound);
  if (!tail) return fail_no_memory(message);
  store_id(tail, (uint32_t)size);
  int compressed_size = LZ4_compress_fast((const char *)bytes, (char *)tail + SIZE_PREFIX_BYTES,
                                          (int)size, bound, settings.stride);
  output->size += SIZE_PREFIX_BYTES + (size_t)compressed_size;
  return STATUS_OK;
}

Status compress_frame(SegmentBuilder *builder, const uint8_t *bytes, size_t size,
                      SegmentFrame frame_type, Buffer *output, Message *message) {
  if (size == 0) return STATUS_OK;
  return frame_is_lz4(frame_type)
             ? compress_lz4(bytes, size, MATCH_SETTINGS[frame_type], output, message)
             : compress_zstd(builder, bytes, size, MATCH_SETTINGS[frame_type], output, message);
}

// Appends a frame to `blob`, compressing it unless the GPU has done so.
static Status append_frame(SegmentBuilder *builder, const SegmentFrames *frames, SegmentFrame frame,
                           Buffer *blob, Message *message) {
  uint32_t size = frames->header.frame_sizes[frame], chunk_bytes = frames->header.chunk_bytes;
  const ByteRange *chunks = frames->chunks[frame];
  if (size == 0) return STATUS_OK;
  if (!chunk_bytes) return compress_frame(builder, chunks->bytes, size, frame, blob, message);
  buffer_append(blob, &size, SIZE_PREFIX_BYTES);
  for (size_t i = 0; i < divide_up(size, chunk_bytes); i++) {
    buffer_append(blob, &(uint32_t){(uint32_t)chunks[i].size}, SIZE_PREFIX_BYTES);
    buffer_append(blob, chunks[i].bytes, chunks[i].size);
  }
  return blob->failed ? fail_no_memory(message) : STATUS_OK;
}

static size_t get_blob_capacity(const SegmentFrames *frames) {
  size_t capacity = sizeof frames->header, chunk_bytes = frames->header.chunk_bytes;
  for (SegmentFrame frame = 0; frame < FRAME_COUNT; frame++) {
    size_t size = frames->header.frame_sizes[frame];
    capacity += chunk_bytes ? SIZE_PREFIX_BYTES : ZSTD_compressBound(size);
    for (size_t i = 0; chunk_bytes && i < divide_up(size, chunk_bytes); i++)
      capacity += SIZE_PREFIX_BYTES + frames->chunks[frame][i].size;
  }
  return capacity;
}

static Status serialize_blob(SegmentBuilder *builder, const SegmentFrames *frames,
                             SerializedSegment *serialized, Message *message) {
  SegmentHeader header = frames->header;
  serialized->language = (Language)header.language;
  serialized->source_count = header.source_count;
  Buffer *blob = &serialized->blob;
  blob->size = 0;
  if (!buffer_reserve(blob, get_blob_capacity(frames))) return fail_no_memory(message);
  blob->size = sizeof header;
  for (SegmentFrame frame = 0; frame < FRAME_COUNT; frame++) {
    size_t start = blob->size;
    TRY(append_frame(builder, frames, frame, blob, message));
    header.frame_sizes[frame] = (uint32_t)(blob->size - start);
    header.checksums[frame] = compute_checksum(blob->bytes + start, blob->size - start, 0);
  }
  swap_header_bytes(&header);
  memcpy(blob->bytes, &header, sizeof header);
  serialized->header_checksum = compute_checksum(&header, sizeof header, 0);
  return STATUS_OK;
}

Status serialize_frames(SegmentBuilder *builder, SerializedSegment *serialized, Message *message) {
  SegmentFrames frames = {.header = builder->header};
  frames.header.chunk_bytes = 0;
  ByteRange chunks[FRAME_COUNT];
  for (SegmentFrame frame = 0; frame < FRAME_COUNT; frame++) {
    chunks[frame] = (ByteRange){builder->frames[frame].bytes, builder->frames[frame].size};
    if (chunks[frame].size > UINT32_MAX)
      return fail(message, STATUS_LIMIT, "a source has too many tokens to store");
    frames.header.frame_sizes[frame] = (uint32_t)chunks[frame].size;
    frames.chunks[frame] = &chunks[frame];
  }
  return serialize_blob(builder, &frames, serialized, message);
}

static bool build_sources(SegmentBuilder *builder) {
  const InternedSegment *interned = builder->interned;
  Buffer *layout = &builder->frames[FRAME_LAYOUT];
  for (size_t i = 0, tokens = 0; i < interned->source_count; i++) {
    tokens += interned->token_counts[i];
    append_varint(layout, interned->token_counts[i]);
    append_varint(layout, builder->batch->sources[interned->first_source + i].length);
    append_varint(layout, get_coded_id(&interned->whitespace, tokens + i));
  }
  return !layout->failed;
}

static bool serialize_filter(const SegmentBuilder *builder, SerializedSegment *serialized) {
  size_t shard_bytes = filter_get_size(&builder->header) / FILTER_SHARDS;
  serialized->filter.size = 0;
  buffer_reserve(&serialized->filter, FILTER_SHARDS * (shard_bytes + sizeof(uint64_t)));
  for (size_t shard = 0; shard < FILTER_SHARDS; shard++) {
    size_t start = serialized->filter.size;
    buffer_append(&serialized->filter, builder->filter.bytes + shard * shard_bytes, shard_bytes);
    append_checksum(&serialized->filter, start,
                    filter_get_seed(serialized->header_checksum, shard));
  }
  return !serialized->filter.failed;
}

Status serialize_gpu_frames(SegmentBuilder *builder, const SegmentFrames *frames,
                            SerializedSegment *serialized, Message *message) {
  TRY(serialize_blob(builder, frames, serialized, message));
  return serialize_filter(builder, serialized) ? STATUS_OK : fail_no_memory(message);
}

Status build_segment(SegmentBuilder *builder, const Batch *batch, const InternedSegment *interned,
                     SerializedSegment *serialized, Message *message) {
  builder->batch = batch;
  builder->interned = interned;
  builder->has_errors = false;
  builder->header = (SegmentHeader){.language = batch->language,
                                    .source_count = (uint32_t)interned->source_count,
                                    .token_count = (uint32_t)interned->token_strings.id_count,
                                    .whitespace_count = (uint32_t)interned->whitespace.entry_count};
  for (int frame = 0; frame < FRAME_COUNT; frame++) builder->frames[frame].size = 0;
  if (!build_sources(builder) || !build_whitespace(builder) || !build_token_strings(builder) ||
      !build_pair_codes(builder))
    return fail_no_memory(message);
  TRY(serialize_frames(builder, serialized, message));
  return serialize_filter(builder, serialized) ? STATUS_OK : fail_no_memory(message);
}
