#include "kernels/cuda/encoder.h"

#include "base/cleanup.h"
#include "kernels/cuda/encode_job.h"
#include "kernels/cuda/interner.h"
#include "kernels/encode/bloom_filter.h"

typedef struct {
  ByteRange *chunks; // in segment and frame order
  size_t count, capacity;
} ChunkList;

struct CudaEncoder {
  CudaLexer lexer;
  CudaStream *stream; // the lexer's
  CudaInterner interner;
  CudaCompressor compressors[CODEC_COUNT];
  bool compresses;
  CudaKernel *hash, *copy, *encode;
  void *pinned_haystack;

  CudaBuffer staged, scratch;                    // device memory
  CudaBuffer task_list, layout, results, frames; // pinned
  const uint8_t *staged_haystack;
  ChunkList chunk_lists[CODEC_COUNT];
  SegmentFrames *segments;
  size_t segment_capacity;
};

DEFINE_POINTER_CLEANUP(CudaEncoder, cuda_encoder_close)

Status cuda_encoder_open(CudaEncoderOptions options, CudaEncoder **result, CudaEncoderInfo *info,
                         Message *message) {
  SCOPED_POINTER(cuda_encoder_close) CudaEncoder *encoder = calloc(1, sizeof *encoder);
  if (!encoder) return fail_no_memory(message);
  TRY(cuda_lexer_open(&encoder->lexer, message));
  CudaStream *stream = encoder->stream = encoder->lexer.stream;
  stream_set_checks(stream, options.poison, false);
  stream_enable_blocking_wait(stream);
  encoder->task_list = encoder->layout = encoder->results = encoder->frames =
      (CudaBuffer){.pinned = true};
  encoder->hash = stream_get_kernel(stream, "hash_sources");
  encoder->copy = stream_get_kernel(stream, "copy_ranges");
  encoder->encode = stream_get_kernel(stream, "encode_frames");
  const NvcompCodec *codecs = options.skip_compression ? nullptr : nvcomp_load();
  encoder->compresses = codecs;
  for (CodecKind kind = 0; codecs && kind < CODEC_COUNT; kind++)
    TRY(cuda_compressor_open(&encoder->compressors[kind], &codecs[kind], message));
  *info = (CudaEncoderInfo){stream_get_description(stream), stream_get_free_bytes(stream), codecs};
  TRY(stream_wait(stream, message));
  *result = take_pointer(&encoder);
  return STATUS_OK;
}

// Frees the device memory whose size depends on a batch's tokens.
static void free_batch_buffers(CudaEncoder *encoder) {
  stream_free_buffer(encoder->stream, &encoder->lexer.columns);
  stream_free_buffer(encoder->stream, &encoder->interner.scratch);
  stream_free_buffer(encoder->stream, &encoder->scratch);
  for (CodecKind kind = 0; kind < CODEC_COUNT; kind++)
    stream_free_buffer(encoder->stream, &encoder->compressors[kind].output);
}

void cuda_encoder_close(CudaEncoder *encoder) {
  if (!encoder) return;
  if (encoder->stream) {
    free_batch_buffers(encoder);
    CudaBuffer *buffers[] = {&encoder->staged, &encoder->task_list, &encoder->layout,
                             &encoder->results, &encoder->frames};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) stream_free_buffer(encoder->stream, buffers[i]);
    if (encoder->pinned_haystack) stream_unpin(encoder->stream, encoder->pinned_haystack);
  }
  cuda_interner_free(&encoder->interner, &encoder->lexer);
  cuda_lexer_close(&encoder->lexer);
  for (CodecKind kind = 0; kind < CODEC_COUNT; kind++) {
    cuda_compressor_close(&encoder->compressors[kind]);
    free(encoder->chunk_lists[kind].chunks);
  }
  free(encoder->segments);
  free(encoder);
}

void cuda_encoder_pin(CudaEncoder *encoder, void *haystack, size_t capacity) {
  if (encoder->pinned_haystack)
    stream_unpin(encoder->stream, take_pointer(&encoder->pinned_haystack));
  // Uploads from pageable memory are only slower, so a failure is no error.
  if (stream_pin(encoder->stream, haystack, capacity)) encoder->pinned_haystack = haystack;
}

static int compare_lengths_descending(const void *left, const void *right) {
  const HashTask *a = left, *b = right;
  return (a->span.length < b->span.length) - (a->span.length > b->span.length);
}

Status cuda_encoder_upload(CudaEncoder *encoder, const Batch *staged, Digest *digests,
                           Message *message) {
  CudaStream *stream = encoder->stream;
  HashSourcesJob job = {};
  HashTask *tasks;
  stream_begin(stream);
  if (!STREAM_SUBALLOCATE(stream, &encoder->staged,
                          SLICE(job.haystack, staged->size + BATCH_SLACK)) ||
      !STREAM_SUBALLOCATE(stream, &encoder->task_list, SLICE(tasks, staged->source_count),
                          SLICE(job.digests, staged->source_count)))
    return stream_wait(stream, message);
  encoder->staged_haystack = job.haystack;
  stream_upload(stream, job.haystack, staged->haystack, staged->size);
  for (uint32_t i = 0; i < staged->source_count; i++)
    if (!digest_is_set(&digests[i])) tasks[job.task_count++] = (HashTask){staged->sources[i], i};
  qsort(tasks, job.task_count, sizeof *tasks, compare_lengths_descending);
  job.tasks = tasks;
  stream_launch(stream, encoder->hash, divide_up(job.task_count, HASH_THREADS), HASH_THREADS, &job);
  TRY(stream_wait(stream, message));
  for (const HashTask *task = tasks; task < tasks + job.task_count; task++)
    digests[task->digest_index] = job.digests[task->digest_index];
  return STATUS_OK;
}

// Copies the batch's sources, with their padding, from the staged haystack into the lexer's.
static void gather_sources(CudaEncoder *encoder, const Batch *batch,
                           const uint32_t *staged_offsets) {
  enum { MAX_TASK_BYTES = 256 << 10 }; // spreads a large source over many thread blocks
  CudaStream *stream = encoder->stream;
  CopyTask *tasks;
  size_t count = 0;
  if (!cuda_lexer_prepare(&encoder->lexer, batch) ||
      !STREAM_SUBALLOCATE(stream, &encoder->task_list,
                          SLICE(tasks, batch->source_count + batch->size / MAX_TASK_BYTES)))
    return;
  uint8_t *haystack = (uint8_t *)encoder->lexer.job.haystack;
  for (size_t i = 0; i < batch->source_count; i++) {
    size_t size = batch_get_padded_size(batch->sources[i].length);
    for (size_t offset = 0; offset < size; offset += MAX_TASK_BYTES)
      tasks[count++] = (CopyTask){haystack + batch->sources[i].offset + offset,
                                  encoder->staged_haystack + staged_offsets[i] + offset,
                                  min_size(size - offset, MAX_TASK_BYTES)};
  }
  stream_launch(stream, encoder->copy, count, COPY_THREADS, &(CopyJob){tasks});
  stream_fill(stream, haystack + batch->size, '\n', BATCH_SLACK);
}

// Returns the device address `base + *offset` of `size` bytes, and advances `*offset` past them.
static uint8_t *allocate_range(uint8_t *base, size_t *offset, size_t size) {
  uint8_t *address = base ? base + *offset : nullptr;
  *offset += round_up(size, COPY_ALIGNMENT);
  return address;
}

// Lays out every segment's FrameBuffers at `base`, which may be null, and returns their total size.
static size_t lay_out_frames(const Batch *batch, const ColumnOffsets *columns, uint8_t *base,
                             FrameBuffers *buffers) {
  size_t offset = 0;
  for (size_t i = 0; i < batch->segment_count; i++) {
    const ColumnOffsets *strings = &columns[i], *whitespace = &columns[batch->segment_count + i];
    size_t first = batch_get_segment_start(batch, i), last = batch->segment_ends[i] - 1;
    size_t bytes =
        batch->sources[last].offset + batch->sources[last].length - batch->sources[first].offset;
    size_t token_count = strings[1].first_item - strings->first_item;
    size_t entry_count = strings[1].first_entry - strings->first_entry;
    size_t whitespace_count = whitespace[1].first_entry - whitespace->first_entry;
    const size_t capacities[FRAME_COUNT] = {
        [FRAME_LAYOUT] = (3 * (last + 1 - first) + 2 * whitespace_count) * MAX_VARINT_BYTES +
                         bytes + MAX_CODE_TABLE_BYTES,
        [FRAME_KINDS] = entry_count,
        [FRAME_LENGTHS] = entry_count * MAX_VARINT_BYTES,
        [FRAME_LINE_BREAKS] = 3 * entry_count * MAX_VARINT_BYTES,
        [FRAME_PREFIXES] = entry_count,
        [FRAME_NAMES] = bytes,
        [FRAME_LITERALS] = bytes,
        [FRAME_COMMENTS] = bytes,
        [FRAME_PAIR_CODES] = token_count,
        [FRAME_BACK_REFS] = token_count * get_id_width(entry_count),
        [FRAME_ESCAPES] = token_count * get_id_width(whitespace_count)};
    for (SegmentFrame frame = 0; frame < FRAME_COUNT; frame++)
      buffers[i].frames[frame] = allocate_range(base, &offset, capacities[frame]);
    SegmentHeader all_names = {.group_entries = {(uint32_t)entry_count}};
    buffers[i].filter = allocate_range(base, &offset, filter_get_size(&all_names));
  }
  return offset;
}

// Interns and encodes the lexer's tokens. Leaves `headers` and `statistics` in host memory.
static Status build_frames(CudaEncoder *encoder, const Batch *batch, EncodeJob *job,
                           Message *message) {
  CudaStream *stream = encoder->stream;
  size_t segment_count = batch->segment_count, column_count = 2 * segment_count + 1;
  *job = (EncodeJob){.language = batch->language};
  TRY(cuda_interner_launch(&encoder->interner, &encoder->lexer, batch, &job->interned, message));
  ColumnOffsets *columns = nullptr;
  FrameBuffers *buffers = nullptr;
  SourceStatistics *statistics = nullptr;
  STREAM_SUBALLOCATE(stream, &encoder->layout, SLICE(columns, column_count),
                     SLICE(buffers, segment_count));
  STREAM_SUBALLOCATE(stream, &encoder->results, SLICE(job->headers, segment_count),
                     SLICE(statistics, batch->source_count));
  stream_download(stream, columns, job->interned.columns, column_count * sizeof *columns);
  TRY(stream_wait(stream, message));

  size_t entry_count = columns[column_count - 1].first_entry;
  size_t frame_bytes = lay_out_frames(batch, columns, nullptr, buffers);
  uint8_t *frames = nullptr;
  STREAM_SUBALLOCATE(stream, &encoder->scratch, SLICE(frames, frame_bytes),
                     SLICE(job->code_tables, segment_count), SLICE(job->entries, entry_count),
                     SLICE(job->classes, entry_count), SLICE(job->statistics, batch->source_count));
  lay_out_frames(batch, columns, frames, buffers);
  job->buffers = buffers;
  stream_fill(stream, job->statistics, 0, batch->source_count * sizeof *statistics);
  stream_launch(stream, encoder->encode, segment_count, SCAN_THREADS, job);
  stream_download(stream, statistics, job->statistics, batch->source_count * sizeof *statistics);
  job->statistics = statistics;
  return stream_wait(stream, message);
}

static ChunkList *get_chunk_list(CudaEncoder *encoder, SegmentFrame frame) {
  return &encoder->chunk_lists[frame_is_lz4(frame) ? CODEC_LZ4 : CODEC_ZSTD];
}

// Fills `segments` and `chunk_lists` with device addresses.
static Status list_chunks(CudaEncoder *encoder, const Batch *batch, const EncodeJob *job,
                          Message *message) {
  size_t chunk_bytes = encoder->compresses ? COMPRESSED_CHUNK_BYTES : UINT32_MAX, max_count = 0;
  for (size_t i = 0; i < batch->segment_count; i++)
    for (SegmentFrame frame = 0; frame < FRAME_COUNT; frame++)
      max_count += divide_up(job->headers[i].frame_sizes[frame], chunk_bytes);
  for (ChunkList *list = encoder->chunk_lists; list < encoder->chunk_lists + CODEC_COUNT; list++) {
    list->count = 0;
    if (!ARRAY_RESERVE(list->chunks, list->capacity, max_count)) return fail_no_memory(message);
  }
  if (!ARRAY_RESERVE(encoder->segments, encoder->segment_capacity, batch->segment_count))
    return fail_no_memory(message);

  for (size_t i = 0; i < batch->segment_count; i++) {
    SegmentFrames *segment = &encoder->segments[i];
    *segment = (SegmentFrames){.header = job->headers[i],
                               .filter = job->buffers[i].filter,
                               .statistics = job->statistics + batch_get_segment_start(batch, i)};
    if (encoder->compresses) segment->header.chunk_bytes = COMPRESSED_CHUNK_BYTES;
    for (SegmentFrame frame = 0; frame < FRAME_COUNT; frame++) {
      ChunkList *list = get_chunk_list(encoder, frame);
      segment->chunks[frame] = list->chunks + list->count;
      size_t size = segment->header.frame_sizes[frame];
      for (size_t offset = 0; offset < size; offset += chunk_bytes)
        list->chunks[list->count++] = (ByteRange){job->buffers[i].frames[frame] + offset,
                                                  min_size(size - offset, chunk_bytes)};
    }
  }
  return STATUS_OK;
}

static Status compress_chunks(CudaEncoder *encoder, Message *message) {
  ChunkList *lists = encoder->chunk_lists;
  for (CodecKind kind = 0; kind < CODEC_COUNT; kind++)
    cuda_compressor_start(&encoder->compressors[kind], lists[kind].chunks, lists[kind].count);
  Status status = STATUS_OK; // every codec is awaited, since they read the frames
  for (CodecKind kind = 0; kind < CODEC_COUNT; kind++) {
    Status result = cuda_compressor_finish(&encoder->compressors[kind], lists[kind].chunks,
                                           lists[kind].count, message);
    if (result != STATUS_OK) status = result;
  }
  return status;
}

// Copies the chunks and filters into pinned memory with one kernel, and points `segments` there.
static Status download_chunks(CudaEncoder *encoder, size_t segment_count, Message *message) {
  ChunkList *lists = encoder->chunk_lists;
  size_t task_count = segment_count, total_bytes = 0;
  for (size_t i = 0; i < segment_count; i++)
    allocate_range(nullptr, &total_bytes, filter_get_size(&encoder->segments[i].header));
  for (ChunkList *list = lists; list < lists + CODEC_COUNT; task_count += list++->count)
    for (size_t i = 0; i < list->count; i++)
      allocate_range(nullptr, &total_bytes, list->chunks[i].size);
  CopyTask *tasks;
  uint8_t *host;
  if (!STREAM_SUBALLOCATE(encoder->stream, &encoder->frames, SLICE(tasks, task_count),
                          SLICE(host, total_bytes)))
    return stream_wait(encoder->stream, message);

  size_t offset = 0;
  CopyTask *task = tasks;
  for (SegmentFrames *segment = encoder->segments; task < tasks + segment_count; segment++) {
    size_t size = filter_get_size(&segment->header);
    *task = (CopyTask){allocate_range(host, &offset, size), segment->filter, size};
    segment->filter = task++->destination;
  }
  for (ChunkList *list = lists; list < lists + CODEC_COUNT; list++)
    for (ByteRange *chunk = list->chunks; chunk < list->chunks + list->count; chunk++) {
      *task = (CopyTask){allocate_range(host, &offset, chunk->size), chunk->bytes, chunk->size};
      chunk->bytes = task++->destination;
    }
  stream_launch(encoder->stream, encoder->copy, task_count, COPY_THREADS, &(CopyJob){tasks});
  return stream_wait(encoder->stream, message);
}

static Status encode_batch(CudaEncoder *encoder, const Batch *batch, const uint32_t *staged_offsets,
                           const SegmentFrames **segments, Message *message) {
  bool needs_fallback;
  gather_sources(encoder, batch, staged_offsets);
  TRY(cuda_lexer_run(&encoder->lexer, &needs_fallback, message));
  if (needs_fallback) return STATUS_OK;
  EncodeJob job;
  TRY(build_frames(encoder, batch, &job, message));
  TRY(list_chunks(encoder, batch, &job, message));
  if (encoder->compresses) TRY(compress_chunks(encoder, message));
  TRY(download_chunks(encoder, batch->segment_count, message));
  *segments = encoder->segments;
  return STATUS_OK;
}

Status cuda_encoder_encode(CudaEncoder *encoder, const Batch *batch, const uint32_t *staged_offsets,
                           const SegmentFrames **segments, Message *message) {
  *segments = nullptr;
  Status status = encode_batch(encoder, batch, staged_offsets, segments, message);
  bool is_out_of_memory = stream_is_out_of_memory(encoder->stream);
  for (CodecKind kind = 0; encoder->compresses && kind < CODEC_COUNT; kind++)
    is_out_of_memory |= stream_is_out_of_memory(encoder->compressors[kind].stream);
  if (status == STATUS_OK || !is_out_of_memory) return status;
  free_batch_buffers(encoder);
  return STATUS_OK;
}
