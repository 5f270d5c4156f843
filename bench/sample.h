// The input files of a benchmark, in memory, and batches built from them.
//
//   SCOPED(sample_free) BenchmarkSample sample = {.files.language = LANGUAGE_C};
//   TRY(sample_read(&sample, stdin, message));
//   TRY(sample_fill_batch(&sample, &next_file, SEGMENT_BYTES, &batch, message));
#pragma once

#include "base/batch.h"

#include <stdio.h>

typedef struct {
  Batch files;
  char **paths;
  size_t path_capacity;
} BenchmarkSample;

// Reads the files whose paths are in `list`, one per line.
Status sample_read(BenchmarkSample *sample, FILE *list, Message *message);
void sample_free(BenchmarkSample *sample);

// Refills `batch` with at least `bytes` of source, starting at `*next_file` and wrapping around.
Status sample_fill_batch(const BenchmarkSample *sample, size_t *next_file, size_t bytes,
                         Batch *batch, Message *message);

// Returns the total length of the sources, excluding padding.
size_t count_source_bytes(const Batch *batch);
