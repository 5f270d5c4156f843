// The resources, cancellation and progress reporting of a search for duplicates or clones.
#pragma once

#include "base/parallel.h"

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
  size_t thread_count;     // at least 1
  size_t memory_bytes;     // for the data that grows with the number of tokens
  const char *spill_path;  // the rest goes to a temporary file next to this path
  const atomic_bool *stop; // once set, the job fails with STATUS_INTERRUPTED; may be null
  // Called on the job's calling thread, with the completed fraction of `stage`. May be null.
  void (*on_progress)(const char *stage, double fraction);
} SimilarityJob;

// Reports progress, and fails if the job has been stopped.
Status job_report_progress(const SimilarityJob *job, const char *stage, size_t done_count,
                           size_t total_count, Message *message);

// parallel_for on the job's threads, with progress reporting and cancellation.
Status job_run_stage(const SimilarityJob *job, const char *stage, size_t task_count,
                     ParallelTask *task, void *context, Message *message);

// Allocates a zeroed array for random access, in huge pages if possible. Release it with free().
void *allocate_table(size_t count, size_t item_size);
