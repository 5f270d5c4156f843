#include "pipeline/ingest/input_scheduler.h"

#include "base/cleanup.h"
#include "pipeline/ingest/deadline.h"

#include <stdlib.h>

enum { MAX_UNPACKING_THREADS = 16 };
// Limit on the time that a worker spends in the scheduler, since it may have a batch to flush.
constexpr double TIME_SLICE_SECONDS = 0.25;

// An input that is being read.
struct InputJob {
  const Input *input;
  InputReader *reader;   // null until the first buffer is filled, and for an unchanged input
  unsigned thread_count; // the reader's thread limit
  bool is_unpacking;     // a worker is filling a buffer
  bool is_exhausted;     // no further buffer will be filled
  size_t worker_count;   // workers whose current WorkItem belongs to this job
  size_t retain_count;   // input_scheduler_retain, plus one while the job is in `active_jobs`
  uint64_t unpacked, files_lexed;
  Status status;    // the first failure
  Message *message; // of that failure; null if it could not be allocated
};

// A worker that is waiting for a buffer.
typedef struct IdleWorker {
  WorkItem *item;
  pthread_cond_t wakeup;
  struct IdleWorker *next;
} IdleWorker;

struct InputScheduler {
  InputSchedulerOptions settings;
  InputJob *jobs; // one per input, in scheduling order

  pthread_mutex_t lock; // guards the fields below
  size_t started_count; // index of the next of `jobs`
  IdleWorker *idle_workers;
  InputProgress progress;
  InputJob *active_jobs[]; // one slot per worker; null if free
};

// Pipes are read first, since a pipe could block a worker whose batches contain files of completed
// packages. Next are archives that are a large fraction of the total size, which would leave the
// other cores idle if read last. Other inputs, and hence their rows, keep their order.
typedef enum { PRIORITY_PIPE, PRIORITY_LARGE, PRIORITY_NORMAL, PRIORITY_COUNT } InputPriority;

static InputPriority get_input_priority(const InputScheduler *scheduler, const Input *input) {
  size_t worker_count = scheduler->settings.worker_count;
  if (input->kind == INPUT_PIPE) return PRIORITY_PIPE;
  bool is_large = input->kind == INPUT_FILE &&
                  input->size > scheduler->progress.unread_bytes / worker_count / 2;
  return is_large && worker_count > 1 ? PRIORITY_LARGE : PRIORITY_NORMAL;
}

static void order_inputs(InputScheduler *scheduler) {
  const IngestPlan *plan = scheduler->settings.plan;
  for (size_t i = 0; i < plan->input_count; i++)
    scheduler->progress.unread_bytes += plan->inputs[i].size;
  size_t count = 0;
  for (InputPriority priority = 0; priority < PRIORITY_COUNT; priority++)
    for (size_t i = 0; i < plan->input_count; i++)
      if (get_input_priority(scheduler, &plan->inputs[i]) == priority)
        scheduler->jobs[count++] = (InputJob){.input = &plan->inputs[i], .retain_count = 1};
}

Status input_scheduler_open(const InputSchedulerOptions *settings, InputScheduler **result,
                            Message *message) {
  InputScheduler *scheduler = *result =
      calloc(1, sizeof *scheduler + settings->worker_count * sizeof *scheduler->active_jobs);
  if (!scheduler) return fail_no_memory(message);
  scheduler->settings = *settings;
  pthread_mutex_init(&scheduler->lock, nullptr);
  scheduler->jobs = calloc(settings->plan->input_count + 1, sizeof *scheduler->jobs);
  if (!scheduler->jobs) return fail_no_memory(message);
  order_inputs(scheduler);
  return STATUS_OK;
}

void input_scheduler_close(InputScheduler *scheduler) {
  if (!scheduler) return;
  pthread_mutex_destroy(&scheduler->lock);
  free(scheduler->jobs);
  free(scheduler);
}

InputProgress input_scheduler_get_progress(InputScheduler *scheduler) {
  pthread_mutex_lock(&scheduler->lock);
  InputProgress progress = scheduler->progress;
  for (size_t i = 0; i < scheduler->settings.worker_count; i++)
    progress.is_size_unknown |=
        scheduler->active_jobs[i] && scheduler->active_jobs[i]->input->kind == INPUT_PIPE;
  pthread_mutex_unlock(&scheduler->lock);
  return progress;
}

// The functions before input_scheduler_get_work are called, and return, with `lock` held.

static void wake_idle_workers(InputScheduler *scheduler) {
  for (IdleWorker *worker = scheduler->idle_workers; worker; worker = worker->next)
    pthread_cond_signal(&worker->wakeup);
}

static void mark_exhausted(InputScheduler *scheduler, InputJob *job, Status status,
                           const Message *message) {
  if (status != STATUS_OK && job->status == STATUS_OK) {
    job->status = status;
    job->message = malloc(sizeof *message);
    if (job->message) *job->message = *message;
  }
  job->is_exhausted = true;
  wake_idle_workers(scheduler);
}

static void finish_job(InputScheduler *scheduler, InputJob *job) {
  pthread_mutex_unlock(&scheduler->lock);
  Message message = job->message ? *job->message : (Message){"out of memory"};
  InputResult result = {job->input, job->status, &message, nullptr, job->files_lexed};
  if (job->reader && result.status == STATUS_OK)
    result.status = reader_finish(job->reader, &result.read_result, &message);
  scheduler->settings.on_input_done(scheduler->settings.context, &result);
  reader_close(job->reader);
  free(job->message);
  pthread_mutex_lock(&scheduler->lock);
  scheduler->progress.inputs_done++;
}

static void add_results(InputScheduler *scheduler, InputJob *job, uint64_t files_lexed,
                        bool aborted) {
  if (aborted) mark_exhausted(scheduler, job, STATUS_INTERRUPTED, &(Message){"interrupted"});
  job->files_lexed += files_lexed;
}

// Frees the job's slot and its file descriptor, although its sources may still be retained.
static void deactivate_job(InputScheduler *scheduler, InputJob *job) {
  for (size_t i = 0; i < scheduler->settings.worker_count; i++)
    if (scheduler->active_jobs[i] == job) scheduler->active_jobs[i] = nullptr;
  scheduler->progress.unread_bytes -= job->input->size - job->unpacked;
  if (job->reader && job->status == STATUS_OK) {
    Message message;
    pthread_mutex_unlock(&scheduler->lock);
    Status status = reader_close_input(job->reader, &message);
    pthread_mutex_lock(&scheduler->lock);
    if (status != STATUS_OK) mark_exhausted(scheduler, job, status, &message);
  }
  if (--job->retain_count == 0) finish_job(scheduler, job);
}

// Returns the item's job, or null if it has none or the job is exhausted.
static InputJob *finish_work_item(InputScheduler *scheduler, WorkItem *item) {
  InputJob *job = item->job;
  if (!job) return nullptr;
  add_results(scheduler, job, item->files_lexed, item->aborted);
  *item = (WorkItem){.buffer = item->buffer};
  job->worker_count--;
  if (!job->is_exhausted) return job;
  if (job->worker_count == 0) deactivate_job(scheduler, job);
  return nullptr;
}

// An input's fraction of the cores equals its fraction of the unread bytes.
static unsigned choose_thread_count(const InputScheduler *scheduler, const Input *input) {
  double fraction =
      input->size ? (double)input->size / (double)scheduler->progress.unread_bytes : 1;
  size_t thread_count = 1 + (size_t)(fraction * (double)scheduler->settings.worker_count * 0.99);
  return (unsigned)min_size(thread_count, MAX_UNPACKING_THREADS);
}

// Prefers `previous_job`, then a new job, then any job that no worker is unpacking. If it returns
// null, `should_wait` is set if some job may still produce a buffer.
static InputJob *choose_job(InputScheduler *scheduler, InputJob *previous_job, bool *should_wait) {
  if (previous_job && !previous_job->is_unpacking) return previous_job;
  InputJob **free_slot = nullptr;
  InputJob *shared_job = nullptr;
  for (size_t i = 0; i < scheduler->settings.worker_count; i++) {
    InputJob *job = scheduler->active_jobs[i];
    if (!job) free_slot = &scheduler->active_jobs[i];
    if (!job || job->is_exhausted) continue;
    *should_wait = true;
    if (!job->is_unpacking) shared_job = job;
  }
  if (!free_slot || scheduler->started_count == scheduler->settings.plan->input_count ||
      *scheduler->settings.options->stop)
    return shared_job;
  InputJob *job = *free_slot = &scheduler->jobs[scheduler->started_count++];
  job->thread_count = choose_thread_count(scheduler, job->input);
  return job;
}

// Runs without `lock`. `is_unpacking` gives this worker exclusive use of the reader.
static Status fill_buffer(const InputSchedulerOptions *settings, InputJob *job, ReadBuffer *buffer,
                          bool *has_more, Message *message) {
  *has_more = false;
  TRY(ingest_check_stop(settings->options, message));
  if (!job->reader) {
    if (!settings->force && input_is_unchanged(job->input, settings->options)) return STATUS_OK;
    TRY(reader_open(job->input, settings->options, job->thread_count, &job->reader, message));
  }
  return reader_next(job->reader, buffer, has_more, message);
}

static void update_progress(InputScheduler *scheduler, InputJob *job) {
  uint64_t delta = min_size(reader_get_progress(job->reader), job->input->size) - job->unpacked;
  job->unpacked += delta;
  scheduler->progress.unpacked_bytes += delta;
  scheduler->progress.unread_bytes -= delta;
}

// Swaps the item's full buffer with the empty buffer of an idle worker, and wakes that worker.
static void transfer_buffer(InputScheduler *scheduler, WorkItem *item) {
  IdleWorker *worker = scheduler->idle_workers;
  scheduler->idle_workers = worker->next;
  ReadBuffer full_buffer = *item->buffer;
  *item->buffer = *worker->item->buffer;
  *worker->item->buffer = full_buffer;
  worker->item->job = item->job;
  item->job->worker_count++;
  pthread_cond_signal(&worker->wakeup);
}

// Fills buffers for idle workers, then one for this worker. Returns true if `item` has a full one.
static bool unpack_input(InputScheduler *scheduler, InputJob *job, WorkItem *item) {
  item->job = job;
  job->worker_count++;
  job->is_unpacking = true;
  bool filled;
  for (double deadline = get_monotonic_seconds() + TIME_SLICE_SECONDS;;) {
    pthread_mutex_unlock(&scheduler->lock);
    bool has_more;
    Message message;
    Status status = fill_buffer(&scheduler->settings, job, item->buffer, &has_more, &message);
    pthread_mutex_lock(&scheduler->lock);
    filled = status == STATUS_OK && job->reader;
    if (filled) update_progress(scheduler, job);
    if (!filled || !has_more) mark_exhausted(scheduler, job, status, &message);
    if (job->is_exhausted || !scheduler->idle_workers || get_monotonic_seconds() > deadline) break;
    transfer_buffer(scheduler, item);
  }
  job->is_unpacking = false;
  return filled;
}

// Waits for one time slice at most. Returns true if another worker transferred a buffer to `item`.
static bool wait_for_buffer(InputScheduler *scheduler, WorkItem *item) {
  IdleWorker self = {.item = item, .next = scheduler->idle_workers};
  timed_condition_init(&self.wakeup);
  scheduler->idle_workers = &self;
  timed_condition_wait_until(&self.wakeup, &scheduler->lock,
                             get_monotonic_seconds() + TIME_SLICE_SECONDS);
  for (IdleWorker **link = &scheduler->idle_workers; *link; link = &(*link)->next)
    if (*link == &self) {
      *link = self.next;
      break;
    }
  pthread_cond_destroy(&self.wakeup);
  return item->job != nullptr;
}

static void count_sources(InputScheduler *scheduler, const ReadBuffer *buffer) {
  scheduler->progress.file_count += buffer->source_count;
  for (size_t i = 0; i < buffer->source_count; i++)
    scheduler->progress.bytes += buffer->sources[i].original_size;
}

bool input_scheduler_get_work(InputScheduler *scheduler, WorkItem *item) {
  pthread_mutex_lock(&scheduler->lock);
  if (item->job) count_sources(scheduler, item->buffer);
  bool should_wait = false;
  InputJob *job = choose_job(scheduler, finish_work_item(scheduler, item), &should_wait);
  bool filled =
      job ? unpack_input(scheduler, job, item) : should_wait && wait_for_buffer(scheduler, item);
  pthread_mutex_unlock(&scheduler->lock);

  Message message;
  Status status = filled ? reader_load(item->job->reader, item->buffer, &message) : STATUS_OK;
  if (status != STATUS_OK) {
    pthread_mutex_lock(&scheduler->lock);
    mark_exhausted(scheduler, item->job, status, &message);
    pthread_mutex_unlock(&scheduler->lock);
  }
  if (!filled || status != STATUS_OK) item->buffer->source_count = 0;
  return job || should_wait;
}

InputReader *input_job_get_reader(const InputJob *job) { return job->reader; }

void input_scheduler_retain(InputScheduler *scheduler, InputJob *job) {
  SCOPED_LOCK(&scheduler->lock);
  job->retain_count++;
}

void input_scheduler_release(InputScheduler *scheduler, InputJob *job, uint64_t files_lexed,
                             bool aborted) {
  SCOPED_LOCK(&scheduler->lock);
  add_results(scheduler, job, files_lexed, aborted);
  if (--job->retain_count == 0) finish_job(scheduler, job);
}
