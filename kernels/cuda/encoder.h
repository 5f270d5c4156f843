// The whole ingest path on the GPU: hashes sources, then lexes, interns, encodes and compresses a
// selection of them into the frames that the store writes.
//
//   TRY(cuda_encoder_open(options, &encoder, &info, message));
//   TRY(cuda_encoder_upload(encoder, &staged, digests, message));
//   ... batch_add_length(&batch, ...) for each source whose digest is new ...
//   TRY(cuda_encoder_encode(encoder, &batch, staged_offsets, &segments, message));
//
// A CudaEncoder has one stream and is not thread-safe. Its thread sleeps while it waits for the
// GPU.
#pragma once

#include "base/digest.h"
#include "kernels/cuda/compressor.h"
#include "kernels/encode/frames.h"

// One encoded segment, in host memory that is valid until the encoder's next call.
typedef struct {
  SegmentHeader header; // with uncompressed `frame_sizes` and no checksums
  // If header.chunk_bytes is nonzero, a frame has one compressed chunk for each that many bytes.
  // Otherwise it has one uncompressed chunk, unless it is empty.
  const ByteRange *chunks[FRAME_COUNT];
  const uint8_t *filter;
  const SourceStatistics *statistics; // one per source
} SegmentFrames;

typedef struct {
  bool skip_compression; // even if nvCOMP is installed
  bool poison;           // for tests: see stream_set_checks
} CudaEncoderOptions;

typedef struct {
  const char *description; // the GPU and the driver
  size_t free_bytes;       // of device memory
  bool has_compressor;
} CudaEncoderInfo;

typedef struct CudaEncoder CudaEncoder;

Status cuda_encoder_open(CudaEncoderOptions options, CudaEncoder **result, CudaEncoderInfo *info,
                         Message *message);
void cuda_encoder_close(CudaEncoder *encoder);

// Page-locks the haystack of later uploads, until the next call or until the encoder is closed.
void cuda_encoder_pin(CudaEncoder *encoder, void *haystack, size_t capacity);

// Copies `staged` to the GPU, and computes each element of `digests` that is not yet set: the
// SHA-256 of that source. The sources may be of any languages.
Status cuda_encoder_upload(CudaEncoder *encoder, const Batch *staged, Digest *digests,
                           Message *message);

// Encodes `batch`, which needs no haystack: source i is at staged_offsets[i] of the uploaded one.
// Sets `*segments` to null if the batch does not fit in device memory, or the lexer rejects it (see
// cuda_lexer_run). The caller should then split it, or encode it on the CPU.
Status cuda_encoder_encode(CudaEncoder *encoder, const Batch *batch, const uint32_t *staged_offsets,
                           const SegmentFrames **segments, Message *message);
