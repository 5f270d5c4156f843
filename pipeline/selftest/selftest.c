#include "pipeline/selftest/selftest.h"

#include "base/cleanup.h"
#include "base/parallel.h"

#include <stdatomic.h>

// Each thread opens several engines, each with its own device memory.
enum { MAX_SELFTEST_THREADS = 8, TASKS_PER_ROUND = TEST_GROUP_COUNT * LANGUAGE_COUNT };

// State shared by the threads. A task is one round of one group in one language.
typedef struct {
  const SelftestRequest *request;
  atomic_bool stopped; // the thread that sets it fills `status`, `message` and the mismatch
  Status status;
  Message *message;
  SelftestReport *report;
  pthread_mutex_t counts_lock;
} SelftestRun;

typedef struct {
  SelftestRun *run;
  const TestGroup *group;
  DifferentialTest test;
  SelftestCounts counts;
} SelftestTask;

static void add_counts(SelftestCounts *sum, SelftestCounts counts) {
  sum->cases += counts.cases;
  sum->tokens += counts.tokens;
  sum->bytes += counts.bytes;
  sum->fallback_bytes += counts.fallback_bytes;
}

// Stops the run if `status` is a failure. Returns whether the run continues.
static bool record_status(SelftestRun *run, Status status, const Message *message) {
  if (status != STATUS_OK && !atomic_exchange(&run->stopped, true)) {
    run->status = status;
    *run->message = *message;
  }
  return !atomic_load(&run->stopped);
}

static bool test_batch(void *context, const Batch *batch) {
  SelftestTask *task = context;
  SelftestRun *run = task->run;
  DifferentialResult result;
  Message message;
  if (!record_status(run, differential_test_run(&task->test, batch, &result, &message), &message))
    return false;
  task->counts.tokens += task->test.expected.count;
  task->counts.fallback_bytes += result.fallback_bytes;
  for (size_t i = 0; i < batch->source_count; i++) task->counts.bytes += batch->sources[i].length;

  if (result.failing_engine && !atomic_exchange(&run->stopped, true)) {
    SelftestReport *report = run->report;
    report->group = task->group;
    report->result = result;
    run->status =
        shrink_batch(&task->test, batch, &report->result, &report->reproducer, run->message);
  }
  return !result.failing_engine;
}

// Each task opens new engines, so that their state does not depend on thread scheduling.
// Failures are recorded in the SelftestRun, so that they also stop the tasks in progress.
static Status run_task(void *context, size_t index, size_t, Message *) {
  SelftestRun *run = context;
  if (atomic_load(&run->stopped)) return STATUS_OK;
  const SelftestRequest *request = run->request;
  size_t round = index / TASKS_PER_ROUND, group = index / LANGUAGE_COUNT % TEST_GROUP_COUNT;
  Language language = (Language)(index % LANGUAGE_COUNT);
  SelftestTask task = {.run = run, .group = &TEST_GROUPS[group]};
  CaseBuilder builder = {.random = {random_next(&(Random){request->seed}) + index},
                         .percent = request->percent - (unsigned)round * 100,
                         .consume = test_batch,
                         .context = &task,
                         .batch = {.language = language}};
  Message message;
  Status status = differential_test_open(&task.test, request->engines, &message);
  if (record_status(run, status, &message)) {
    task.group->generate(&builder, &TEST_FRAGMENTS[language]);
    case_builder_end_batch(&builder);
    if (builder.out_of_memory) record_status(run, fail_no_memory(&message), &message);
  }
  task.counts.cases = builder.case_count;
  case_builder_free(&builder);
  differential_test_close(&task.test);

  SCOPED_LOCK(&run->counts_lock);
  add_counts(&run->report->groups[group], task.counts);
  add_counts(&run->report->total, task.counts);
  return STATUS_OK;
}

Status selftest_run_lexers(const SelftestRequest *request, SelftestReport *report,
                           Message *message) {
  SelftestRun run = {request, .message = message, report, PTHREAD_MUTEX_INITIALIZER};
  size_t task_count = divide_up(request->percent, 100) * TASKS_PER_ROUND;
  size_t thread_count = min_size(request->jobs, MAX_SELFTEST_THREADS);
  TRY(parallel_for(task_count, thread_count, run_task, &run, message));
  return run.status;
}
