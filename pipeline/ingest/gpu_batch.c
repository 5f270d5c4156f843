#include "pipeline/ingest/gpu_batch.h"

#include "base/parallel.h"
#include "ingest/sha256.h"

#include <sys/mman.h>

// Below this, pinning the buffer takes longer than an upload from pageable memory.
enum { MIN_PINNED_BYTES = 16 << 20 };

GpuBatch *gpu_batch_create() {
  GpuBatch *batch =
      mmap(nullptr, sizeof *batch, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (batch == MAP_FAILED) return nullptr;
  madvise(batch->haystack, sizeof batch->haystack, MADV_HUGEPAGE); // also makes pinning fast
  batch->worker.engine_kind = ENGINE_CPU;
  return batch;
}

void gpu_batch_free(GpuBatch *batch) {
  if (!batch) return;
  cuda_encoder_close(batch->encoder);
  for (size_t i = 0; i < MAX_COMPRESSING_THREADS; i++) encoder_close(batch->segment_encoders[i]);
  worker_free(&batch->worker);
  batch_free(&batch->layout);
  munmap(batch, sizeof *batch);
}

static bool is_transcoded(const Source *source) { return source->original != source->text; }

size_t gpu_batch_get_staged_size(const Source *source) {
  return batch_get_padded_size(source->text_size) +
         (is_transcoded(source) ? batch_get_padded_size(source->original_size) : 0);
}

void gpu_batch_set_source(GpuBatch *batch, size_t index, size_t offset, const Source *source) {
  Source *staged = &batch->sources[index];
  uint8_t *text = batch->haystack + offset;
  size_t padded_size = batch_get_padded_size(source->text_size);
  *staged = *source;
  staged->text = staged->original = memcpy(text, source->text, source->text_size);
  memset(text + source->text_size, '\n', padded_size - source->text_size);
  if (is_transcoded(source))
    staged->original = memcpy(text + padded_size, source->original, source->original_size);
  if (is_transcoded(source) || source->text_size > MAX_GPU_HASHED_BYTES)
    staged->sha256 = sha256(source->original, source->original_size);
}

void gpu_batch_set_input_file(GpuBatch *batch, StagedInput *input, size_t offset, size_t size) {
  uint8_t *bytes = batch->haystack + offset;
  input->is_input_file =
      reader_defer_input_hash(input_job_get_reader(input->job), bytes, size + 1, &size);
  if (!input->is_input_file) size = input->source_count = 0;
  batch->sources[input->first_source] =
      (Source){.text = bytes, .text_size = size, .original = bytes, .original_size = size};
}

typedef struct {
  GpuBatch *batch;
  IngestContext *context;
  GpuErrorHandler *on_error;
  void *error_context;
} GpuPass;

// Closes the encoder after a GPU error, so that the CPU takes over if `on_error` allows it.
static Status check_gpu_status(const GpuPass *pass, Status status, Message *message) {
  if (status == STATUS_OK) return STATUS_OK;
  cuda_encoder_close(take_pointer(&pass->batch->encoder));
  return pass->on_error(pass->error_context, message);
}

static Span get_span(const GpuBatch *batch, const Source *source) {
  return (Span){(uint32_t)(source->text - batch->haystack), (uint32_t)source->text_size};
}

static Status upload_and_hash(const GpuPass *pass, Message *message) {
  GpuBatch *batch = pass->batch;
  if (batch->size > MIN_PINNED_BYTES && batch->size > batch->pinned_size) {
    batch->pinned_size = max_size(batch->size, batch->size_limit);
    cuda_encoder_pin(batch->encoder, batch->haystack, batch->pinned_size);
  }
  for (size_t i = 0; i < batch->source_count; i++) {
    batch->spans[i] = get_span(batch, &batch->sources[i]);
    batch->digests[i] = batch->sources[i].sha256;
  }
  Batch staged = {.haystack = batch->haystack,
                  .size = batch->size,
                  .sources = batch->spans,
                  .source_count = batch->source_count};
  Status status = cuda_encoder_upload(batch->encoder, &staged, batch->digests, message);
  for (size_t i = 0; i < batch->source_count && status == STATUS_OK; i++)
    batch->sources[i].sha256 = batch->digests[i];
  return check_gpu_status(pass, status, message);
}

// Jobs are in an array, in scheduling order.
static int compare_inputs(const void *left, const void *right) {
  const StagedInput *a = left, *b = right;
  if (a->job != b->job) return a->job < b->job ? -1 : 1;
  return a->first_source < b->first_source ? -1 : 1;
}

// Releases every input, as interrupted once `status` or a claim has failed.
static Status claim_and_release(const GpuPass *pass, Status status, Message *message) {
  GpuBatch *batch = pass->batch;
  // The workers interleave their inputs. Regrouping them puts related files in one segment, and
  // lets the writer append its rows.
  qsort(batch->inputs, batch->input_count, sizeof *batch->inputs, compare_inputs);
  for (StagedInput *input = batch->inputs; input < batch->inputs + batch->input_count; input++) {
    Source *sources = batch->sources + input->first_source;
    uint64_t new_count = 0;
    if (status == STATUS_OK && input->is_input_file) {
      hash_source_contents(sources, 1); // in case the GPU has failed
      reader_set_input_hash(input_job_get_reader(input->job), &sources->sha256);
      batch->is_new[input->first_source] = false;
    } else if (status == STATUS_OK) {
      reader_hash_sources(input_job_get_reader(input->job), sources, input->source_count);
      status = claim_sources(pass->context->writer, sources, input->source_count,
                             batch->is_new + input->first_source, &new_count, message);
    }
    input_scheduler_release(pass->context->scheduler, input->job, new_count, status != STATUS_OK);
  }
  return status;
}

static Status encode_on_cpu(GpuBatch *batch, size_t first, size_t count, Message *message) {
  batch->worker.is_gpu_fallback = batch->encoder;
  for (size_t i = first; i < first + count; i++)
    TRY(worker_add_source(&batch->worker, &batch->sources[batch->selected[i]], message));
  return worker_flush(&batch->worker, 0, message);
}

// The GPU's result for the selected sources from `first` on.
typedef struct {
  GpuBatch *batch;
  const SegmentFrames *segments;
  size_t first;
} EncodedRange;

static Status enqueue_segment(void *context, size_t index, size_t thread_index, Message *message) {
  const EncodedRange *range = context;
  GpuBatch *batch = range->batch;
  SegmentEncoder **encoder = &batch->segment_encoders[thread_index];
  size_t start = range->first + batch_get_segment_start(&batch->layout, index);
  EncodedSegment *encoded;
  if (!*encoder) TRY(encoder_open(encoder, message));
  TRY(encoder_complete_frames(*encoder, &range->segments[index], batch->haystack,
                              batch->spans + start, batch->infos + start, &encoded, message));
  return segment_queue_push(batch->worker.context->queue, encoded, message);
}

static Status enqueue_segments(EncodedRange range, Message *message) {
  GpuBatch *batch = range.batch;
  batch->worker.context->engine_bytes[ENGINE_CUDA] += batch->layout.size;
  size_t thread_count = range.segments->header.chunk_bytes ? 1 : MAX_COMPRESSING_THREADS;
  return parallel_for(batch->layout.segment_count, thread_count, enqueue_segment, &range, message);
}

// Encodes `count` of the selected sources. A range that the GPU rejects is halved, down to one
// segment, which the CPU encodes.
static Status encode_range(const GpuPass *pass, size_t first, size_t count, Message *message) {
  GpuBatch *batch = pass->batch;
  Batch *layout = &batch->layout;
  const SegmentFrames *segments = nullptr;
  batch_clear(layout);
  for (size_t i = first; i < first + count; i++)
    TRY(batch_add_length(layout, batch->spans[i].length, message));
  if (batch->encoder)
    TRY(check_gpu_status(
        pass,
        cuda_encoder_encode(batch->encoder, layout, batch->offsets + first, &segments, message),
        message));
  if (segments) return enqueue_segments((EncodedRange){batch, segments, first}, message);
  if (!batch->encoder || layout->segment_count == 1)
    return encode_on_cpu(batch, first, count, message);
  size_t half = batch_get_segment_start(layout, layout->segment_count / 2);
  TRY(encode_range(pass, first, half, message));
  return encode_range(pass, first + half, count - half, message);
}

static Status encode_new_sources(const GpuPass *pass, Message *message) {
  GpuBatch *batch = pass->batch;
  size_t count = 0;
  for (StagedInput *input = batch->inputs; input < batch->inputs + batch->input_count; input++)
    for (uint32_t i = input->first_source; i < input->first_source + input->source_count; i++) {
      const Source *source = &batch->sources[i];
      if (!batch->is_new[i]) continue;
      batch->selected[count] = i;
      batch->spans[count] = get_span(batch, source);
      batch->offsets[count] = batch->spans[count].offset;
      batch->infos[count++] =
          (SourceInfo){source->key, source->sha256,
                       is_transcoded(source) ? source->original : nullptr, source->original_size};
    }
  return count ? encode_range(pass, 0, count, message) : STATUS_OK;
}

Status gpu_batch_process(GpuBatch *batch, GpuErrorHandler *on_error, void *context,
                         Message *message) {
  GpuPass pass = {batch, batch->worker.context, on_error, context};
  Status status = batch->encoder ? upload_and_hash(&pass, message) : on_error(context, message);
  status = claim_and_release(&pass, status, message);
  if (status == STATUS_OK) status = encode_new_sources(&pass, message);
  if (status != STATUS_OK) worker_free(&batch->worker);
  batch->size = batch->source_count = batch->input_count = 0;
  return status;
}
