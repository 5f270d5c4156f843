#include "kernels/cuda/compressor.h"

enum { OUTPUT_ALIGNMENT = 256 };

Status cuda_compressor_open(CudaCompressor *compressor, const NvcompCodec *codec,
                            Message *message) {
  *compressor = (CudaCompressor){.codec = codec, .arguments.pinned = true};
  TRY(stream_open(&compressor->stream, message));
  stream_enable_blocking_wait(compressor->stream);
  return STATUS_OK;
}

void cuda_compressor_close(CudaCompressor *compressor) {
  if (!compressor->stream) return;
  stream_free_buffer(compressor->stream, &compressor->arguments);
  stream_free_buffer(compressor->stream, &compressor->output);
  stream_destroy(compressor->stream);
}

void cuda_compressor_start(CudaCompressor *compressor, const ByteRange *chunks, size_t count) {
  const NvcompCodec *codec = compressor->codec;
  const NvcompOptions defaults = {};
  const void **inputs;
  size_t *input_sizes, total_bytes = 0, scratch_bytes = 0, output_stride = 0;
  CudaStream *stream = compressor->stream;
  stream_begin(stream);
  if (count == 0 || !STREAM_SUBALLOCATE(
                        stream, &compressor->arguments, SLICE(inputs, count),
                        SLICE(input_sizes, count), SLICE(compressor->outputs, count),
                        SLICE(compressor->output_sizes, count), SLICE(compressor->statuses, count)))
    return;
  for (size_t i = 0; i < count; i++) {
    inputs[i] = chunks[i].bytes;
    total_bytes += input_sizes[i] = chunks[i].size;
  }

  void *handle = stream_enter_library(stream);
  int error = codec->get_scratch_size(count, COMPRESSED_CHUNK_BYTES, defaults, &scratch_bytes,
                                      total_bytes, handle);
  if (!error) error = codec->get_max_output_size(COMPRESSED_CHUNK_BYTES, defaults, &output_stride);
  output_stride = round_up(output_stride, OUTPUT_ALIGNMENT);
  uint8_t *scratch, *output;
  if (!error && STREAM_SUBALLOCATE(stream, &compressor->output, SLICE(scratch, scratch_bytes),
                                   SLICE(output, count * output_stride))) {
    for (size_t i = 0; i < count; i++) compressor->outputs[i] = output + i * output_stride;
    error = codec->compress(inputs, input_sizes, COMPRESSED_CHUNK_BYTES, count, scratch,
                            scratch_bytes, (void *const *)compressor->outputs,
                            compressor->output_sizes, defaults, compressor->statuses, handle);
  }
  stream_leave_library(stream, "nvCOMP", error);
}

Status cuda_compressor_finish(const CudaCompressor *compressor, ByteRange *chunks, size_t count,
                              Message *message) {
  TRY(stream_wait(compressor->stream, message));
  for (size_t i = 0; i < count; i++) {
    if (compressor->statuses[i] != 0)
      return fail(message, STATUS_ENGINE, "nvCOMP failed with status %d on a chunk of %zu bytes",
                  compressor->statuses[i], chunks[i].size);
    chunks[i] = (ByteRange){compressor->outputs[i], compressor->output_sizes[i]};
  }
  return STATUS_OK;
}
