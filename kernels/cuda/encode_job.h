// Definitions shared by the hashing, copying and encoding kernels and their launcher.
#pragma once

#include "base/digest.h"
#include "kernels/cuda/intern_job.h"
#include "kernels/encode/code_table.h"

// One warp per scheduler, since a hash is limited by the instruction issue rate.
enum { HASH_THREADS = 128, COPY_THREADS = 512, COPY_ALIGNMENT = 16 };

typedef struct {
  Span span;
  uint32_t digest_index;
} HashTask;

typedef struct {
  const uint8_t *haystack; // in the layout of base/batch.h
  const HashTask *tasks;   // longest first, so that the threads of a warp finish together
  uint32_t task_count;
  Digest *digests;
} HashSourcesJob;

// Both addresses are aligned to COPY_ALIGNMENT, and `size` is rounded up to it.
typedef struct {
  uint8_t *destination;
  const uint8_t *source;
  size_t size;
} CopyTask;

typedef struct {
  const CopyTask *tasks; // one per thread block
} CopyJob;

// A segment's output buffers, each with capacity for the worst case.
typedef struct {
  uint8_t *frames[FRAME_COUNT];
  uint8_t *filter;
} FrameBuffers;

// What the token pass needs of a dictionary entry.
typedef struct {
  uint64_t weight;
  uint32_t tail_length; // see LineBreaks, whose count is the low half of `weight`
  uint32_t needs_inspection;
} EntrySummary;

// One thread block encodes each segment of `interned`.
typedef struct {
  InternJob interned;
  Language language;
  const FrameBuffers *buffers; // per segment, like the next two
  SegmentHeader *headers;      // with uncompressed `frame_sizes` and no checksums
  CodeTable *code_tables;
  SourceStatistics *statistics; // per source; initially zero
  EntrySummary *entries;        // per dictionary entry, like `classes`
  uint8_t *classes;
} EncodeJob;
