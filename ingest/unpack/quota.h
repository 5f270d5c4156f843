// The resource limits and usage of unpacking one input, shared by all its streams and containers.
#pragma once

#include "ingest/options.h"

typedef struct {
  const IngestOptions *options;
  unsigned thread_count;     // for decompression
  uint64_t input_size;       // for a pipe, the bytes read so far
  _Atomic uint64_t progress; // input bytes consumed
  // The limit applies to each. Sparse files and zip members count only as `extracted`.
  uint64_t decompressed, extracted;
  bool exhausted;
} UnpackQuota;

// Fails if the stop flag is set, or if decompressing `pending_size` more bytes exceeds the limit.
Status quota_check(UnpackQuota *quota, uint64_t pending_size, Message *message);
