// A fake CudaEncoder that needs no GPU: the CPU encoder, with chunked compression, which counts
// batches and injects failures. The linker's --wrap option redirects the pipeline's calls to it.
#pragma once

#include <stdatomic.h>
#include <stddef.h>

typedef struct {
  bool is_unavailable;             // cuda_encoder_open fails
  bool lacks_compressor;           // returns uncompressed frames
  int failing_batch;               // 1-based index of the first batch to fail, or 0 for none
  bool fails_upload;               // every upload fails
  const char *rejected_text;       // a batch that contains it is rejected, as if out of memory
  size_t free_bytes;               // of device memory; 0 for plenty
  bool misclassifies_keywords;     // reports keywords as identifiers
  unsigned cpu_delay_microseconds; // added to each batch of the CPU path
  atomic_int open_count, batch_count;
  atomic_size_t max_upload_bytes;
} FakeGpu;

extern FakeGpu fake_gpu;
