// Compresses ranges of device memory with one of nvCOMP's codecs. Each compressor has its own
// stream, because a call takes about 10 ms however few chunks it has.
//
//   TRY(cuda_compressor_open(&compressor, codec, message));
//   cuda_compressor_start(&compressor, chunks, count);
//   TRY(cuda_compressor_finish(&compressor, chunks, count, message));
#pragma once

#include "kernels/cuda/nvcomp.h"
#include "kernels/cuda/stream.h"

// nvCOMP assigns one warp to a chunk, so small chunks keep a batch's latency low.
enum { COMPRESSED_CHUNK_BYTES = 32 << 10 };

typedef struct {
  const uint8_t *bytes;
  size_t size;
} ByteRange;

typedef struct {
  const NvcompCodec *codec;
  CudaStream *stream;
  CudaBuffer arguments, output;
  uint8_t **outputs;
  size_t *output_sizes;
  int *statuses;
} CudaCompressor;

// `compressor` must be zeroed, and closed even if this fails.
Status cuda_compressor_open(CudaCompressor *compressor, const NvcompCodec *codec, Message *message);
void cuda_compressor_close(CudaCompressor *compressor);

// Enqueues the compression of `chunks`, each of at most COMPRESSED_CHUNK_BYTES.
void cuda_compressor_start(CudaCompressor *compressor, const ByteRange *chunks, size_t count);

// Waits, and replaces each chunk with its compressed form, in device memory that is valid until the
// next start.
Status cuda_compressor_finish(const CudaCompressor *compressor, ByteRange *chunks, size_t count,
                              Message *message);
