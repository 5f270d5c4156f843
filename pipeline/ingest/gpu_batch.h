// One staging buffer of the GPU stage, with sources of one language, and its path through the GPU:
// hash, drop the sources whose keys are known, encode, and enqueue the segments.
#pragma once

#include "kernels/cuda/encoder.h"
#include "pipeline/ingest/worker.h"

enum { GPU_BATCH_CAPACITY = 256 << 20, GPU_BATCH_MAX_SOURCES = 1 << 16 };
static_assert(GPU_BATCH_CAPACITY >= 2 * OVERSIZE_SOURCE_BYTES, "an empty batch fits any source");

// A GPU thread hashes 28 MB/s, and the batch waits for its longest source.
enum { MAX_GPU_HASHED_BYTES = 512 << 10 };
// Per batch, when the GPU does not compress.
enum { MAX_COMPRESSING_THREADS = 4 };

// Consecutive sources of one input, which is retained until they are claimed.
typedef struct {
  InputJob *job;
  uint32_t first_source, source_count;
  bool is_input_file; // its one source is the archive itself, which is only hashed
} StagedInput;

// Fixed-size arrays, so that workers can fill their ranges concurrently.
typedef struct {
  uint8_t haystack[GPU_BATCH_CAPACITY];  // in the layout of base/batch.h
  Source sources[GPU_BATCH_MAX_SOURCES]; // whose bytes are in `haystack`
  StagedInput inputs[GPU_BATCH_MAX_SOURCES];
  size_t size, source_count, input_count;
  size_t size_limit; // only a single source may exceed it

  // Scratch space: per source, and then per new source.
  Digest digests[GPU_BATCH_MAX_SOURCES];
  bool is_new[GPU_BATCH_MAX_SOURCES];
  Span spans[GPU_BATCH_MAX_SOURCES];
  uint32_t selected[GPU_BATCH_MAX_SOURCES], offsets[GPU_BATCH_MAX_SOURCES];
  SourceInfo infos[GPU_BATCH_MAX_SOURCES];
  Batch layout;

  CudaEncoder *encoder; // null if the GPU is not usable
  size_t pinned_size;
  SegmentEncoder *segment_encoders[MAX_COMPRESSING_THREADS];
  IngestWorker worker; // for what the GPU does not encode
} GpuBatch;

// Returns a zeroed batch, or null. Its pages are committed when first used.
GpuBatch *gpu_batch_create();
void gpu_batch_free(GpuBatch *batch);

// The number of haystack bytes that `source` needs.
size_t gpu_batch_get_staged_size(const Source *source);

// Copies `source` to haystack offset `offset`, as source `index`.
void gpu_batch_set_source(GpuBatch *batch, size_t index, size_t offset, const Source *source);

// Reads the file of `input` to haystack offset `offset`, where `size` bytes are reserved for it.
void gpu_batch_set_input_file(GpuBatch *batch, StagedInput *input, size_t offset, size_t size);

// Decides what follows a GPU error: returns STATUS_OK to continue on the CPU, or fails.
typedef Status GpuErrorHandler(void *context, Message *message);

// Encodes and enqueues the new sources, releases every input, and clears the batch.
Status gpu_batch_process(GpuBatch *batch, GpuErrorHandler *on_error, void *context,
                         Message *message);
