// A parallel loop over task indexes.
//
//   static Status audit_segment(void *audit, size_t task, size_t thread, Message *message) { ... }
//   TRY(parallel_for(segment_count, get_core_count(), audit_segment, &audit, message));
#pragma once

#include "base/status.h"

#include <pthread.h>
#include <stddef.h>

// `thread_index` is less than the loop's `thread_count`, and selects per-thread scratch memory.
typedef Status ParallelTask(void *context, size_t task_index, size_t thread_index,
                            Message *message);

// Runs `task` for each index below `task_count`, handing indexes out in increasing order to at most
// `thread_count` threads. The caller is thread 0, so the loop completes even if no thread can be
// created. After a task fails, no further task starts and the first failure is returned.
Status parallel_for(size_t task_count, size_t thread_count, ParallelTask *task, void *context,
                    Message *message);

// Starts a thread that blocks all signals. Returns false if it cannot be created.
bool start_worker_thread(pthread_t *thread, void *(*run)(void *), void *context);

// The number of cores in this process's affinity mask, which Slurm or taskset may restrict.
size_t get_core_count();
