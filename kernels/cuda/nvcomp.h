// nvCOMP's batched LZ4 and zstd compressors. The library is proprietary and optional, so it is
// loaded at run time and its few entry points are declared here.
//
// It is searched for on the dynamic linker's path, and then where `pip install
// nvidia-libnvcomp-cu13` puts it. LEXMILL_NVCOMP overrides the search with a path, or with "none".
#pragma once

#include <stddef.h>

// All zeros selects the defaults of both codecs.
typedef struct {
  char reserved[64];
} NvcompOptions;

// Each function returns 0 on success. The arrays must be accessible to the device.
typedef struct {
  int (*get_scratch_size)(size_t chunk_count, size_t max_chunk_bytes, NvcompOptions options,
                          size_t *scratch_bytes, size_t total_bytes, void *stream);
  int (*get_max_output_size)(size_t max_chunk_bytes, NvcompOptions options, size_t *output_bytes);
  int (*compress)(const void *const *inputs, const size_t *input_sizes, size_t max_chunk_bytes,
                  size_t chunk_count, void *scratch, size_t scratch_bytes, void *const *outputs,
                  size_t *output_sizes, NvcompOptions options, int *statuses, void *stream);
} NvcompCodec;

typedef enum { CODEC_ZSTD, CODEC_LZ4, CODEC_COUNT } CodecKind;

// Returns one codec per CodecKind, or null if nvCOMP 6 is not installed. Thread-safe.
const NvcompCodec *nvcomp_load();
