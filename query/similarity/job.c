#include "query/similarity/job.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

static Status check_job_stopped(const SimilarityJob *job, Message *message) {
  return job->stop && *job->stop ? fail(message, STATUS_INTERRUPTED, "interrupted") : STATUS_OK;
}

Status job_report_progress(const SimilarityJob *job, const char *stage, size_t done_count,
                           size_t total_count, Message *message) {
  if (job->on_progress && total_count)
    job->on_progress(stage, (double)done_count / (double)total_count);
  return check_job_stopped(job, message);
}

typedef struct {
  const SimilarityJob *job;
  const char *name;
  size_t task_count;
  ParallelTask *task;
  void *context;
} JobStage;

static Status run_stage_task(void *context, size_t task_index, size_t thread_index,
                             Message *message) {
  const JobStage *stage = context;
  TRY(thread_index
          ? check_job_stopped(stage->job, message)
          : job_report_progress(stage->job, stage->name, task_index, stage->task_count, message));
  return stage->task(stage->context, task_index, thread_index, message);
}

Status job_run_stage(const SimilarityJob *job, const char *stage, size_t task_count,
                     ParallelTask *task, void *context, Message *message) {
  return parallel_for(task_count, job->thread_count, run_stage_task,
                      &(JobStage){job, stage, task_count, task, context}, message);
}

void *allocate_table(size_t count, size_t item_size) {
  char *table = calloc(count ? count : 1, item_size);
  size_t size = count * item_size, padding = -(uintptr_t)table % HUGE_PAGE_BYTES;
  if (table && size >= padding + HUGE_PAGE_BYTES)
    madvise(table + padding, (size - padding) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
  return table;
}
