// The benchmarks that must run inside one process. bench/run compares their results with peers.
//
// Each checks its output against the reference lexer before timing anything, and passes each result
// to `report_rate`.
#pragma once

#include "base/parallel.h"
#include "bench/sample.h"

// Prints `label`, a tab, and the bytes per second.
void report_rate(const char *label, size_t bytes, double seconds);

// Runs `task_count` tasks on as many threads, several times, and reports the median rate. `bytes`
// is the total that the tasks process in one repetition.
Status time_tasks(const char *label, size_t bytes, ParallelTask *task, void *context,
                  size_t task_count, Message *message);

// Times each CPU lexer, the reference and the later stages on one thread, one segment per batch.
Status time_cpu_stages(const BenchmarkSample *sample, Message *message);

// Times unpacking the archive at `path` into sources on one thread, without hashing.
Status time_unpacking(const char *path, Message *message);

// Times storing `segment_count` synthetic segments, each standing for 1.2 MB of source, in a
// temporary database at `path`: the blobs alone, the rows alone, and both.
Status time_writer(const char *path, size_t segment_count, Message *message);

// Times lexing `bytes` of `sample` from device memory to device columns, for several batch layouts.
Status time_kernels(const BenchmarkSample *sample, size_t bytes, Message *message);

// Times `bytes` of `sample` from pinned memory to interned columns on the host.
Status time_round_trips(const BenchmarkSample *sample, size_t bytes, Message *message);

// Partitions the sample into slices, and writes one archive per copy of each slice. A unique
// comment is appended to every file, so that none is a cache hit. Archive names cycle through the
// slices, so with more slices than workers, concurrently read archives have no file in common, and
// no segment gets two copies of a file.
typedef struct {
  const char *output_directory;
  const char *suffix; // "crate" means gzip, and any other zstd
  size_t slice_count, copy_count;
} GeneratorOptions;
Status generate_archives(const BenchmarkSample *sample, const GeneratorOptions *options,
                         Message *message);
