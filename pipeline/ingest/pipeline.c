#include "pipeline/ingest/pipeline.h"

#include "base/clock.h"
#include "pipeline/ingest/gpu_stage.h"
#include "pipeline/ingest/recorder.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

constexpr double INGEST_TICK_SECONDS = 0.02;
constexpr double PROGRESS_INTERVAL_SECONDS = 0.1;
// Completed packages are committed when no segment has arrived for this long.
constexpr double IDLE_COMMIT_SECONDS = 0.5;
// A package cannot be published while one of its files is in a worker's partial batch.
constexpr double MAX_BATCH_AGE_SECONDS = 1;
// The cost of initializing and shutting down the driver. The GPU is only faster if the workers
// would spend longer than this on the stages that it takes over.
constexpr double GPU_STARTUP_SECONDS = 0.8;

typedef struct IngestRun IngestRun;

typedef struct {
  IngestWorker worker;
  ReadBuffer read_buffer;
  pthread_t thread;
  IngestRun *run;
} WorkerThread;

struct Pipeline {
  int engine;
  GpuStage *gpu_stage;
  bool is_single_use;
  size_t jobs;
  WorkerThread threads[];
};

struct IngestRun {
  Pipeline *pipeline;
  IngestRecorder recorder;
  IngestContext context;
  atomic_size_t active_worker_count;
  atomic_uint_fast64_t cpu_path_microseconds; // summed over the workers
  size_t thread_count;                        // threads created successfully
  bool has_started;                           // planning succeeded and the engine is open
  IngestOptions options; // a copy of the request's, with `stopping` as the stop flag
  atomic_bool stopping;  // set on the caller's request, or on a failure

  atomic_int status; // the first failure; only the thread that sets it writes `message`
  Message message;
};

Status pipeline_open(int engine, size_t jobs, Pipeline **result, Message *message) {
  *result = nullptr;
  SCOPED_FREE Pipeline *pipeline = calloc(1, sizeof *pipeline + jobs * sizeof *pipeline->threads);
  if (!pipeline) return fail_no_memory(message);
  TRY(gpu_stage_open(engine == ENGINE_CUDA, jobs, &pipeline->gpu_stage, message));
  if (engine == ENGINE_CUDA) gpu_stage_start(pipeline->gpu_stage);
  pipeline->engine = engine;
  pipeline->jobs = jobs;
  for (size_t i = 0; i < jobs; i++)
    pipeline->threads[i].worker =
        (IngestWorker){.engine_kind = engine == ENGINE_REFERENCE ? ENGINE_REFERENCE : ENGINE_CPU,
                       .is_gpu_fallback = engine == ENGINE_CUDA};
  *result = take_pointer(&pipeline);
  return STATUS_OK;
}

static void free_thread_buffers(WorkerThread *thread) {
  worker_free(&thread->worker);
  read_buffer_free(&thread->read_buffer);
}

void pipeline_close(Pipeline *pipeline) {
  if (!pipeline) return;
  for (size_t i = 0; i < pipeline->jobs; i++) free_thread_buffers(&pipeline->threads[i]);
  gpu_stage_close(pipeline->gpu_stage);
  free(pipeline);
}

Status pipeline_warm_up(Pipeline *pipeline, Message *message) {
  if (pipeline->engine != ENGINE_AUTO && pipeline->engine != ENGINE_CUDA) return STATUS_OK;
  gpu_stage_start(pipeline->gpu_stage);
  return gpu_stage_await(pipeline->gpu_stage, message);
}

// Stops the run unless `status` is STATUS_OK. Returns true for STATUS_OK.
static bool check_status(IngestRun *run, Status status, const Message *message) {
  if (status == STATUS_OK) return true;
  int expected = STATUS_OK;
  if (atomic_compare_exchange_strong(&run->status, &expected, (int)status)) run->message = *message;
  run->stopping = true;
  return false;
}

// Inputs are unpacked while the engine starts, but nothing may be recorded if it fails to start.
static bool await_engine(IngestRun *run) {
  Message message;
  return run->pipeline->engine != ENGINE_CUDA ||
         check_status(run, gpu_stage_await(run->pipeline->gpu_stage, &message), &message);
}

static void record_input_result(void *context, const InputResult *result) {
  IngestRun *run = context;
  Message message;
  if (await_engine(run))
    check_status(run, recorder_add_result(&run->recorder, result, &message), &message);
}

// With many workers the writer thread is the bottleneck, and all of them stall whenever it shares a
// core. On Linux, the nice value is per thread.
static void lower_worker_priority(const Pipeline *pipeline) {
  enum { MIN_WORKER_COUNT = 8, NICE_INCREMENT = 5 };
  if (pipeline->jobs < MIN_WORKER_COUNT) return;
  (void)setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICE_INCREMENT);
}

static Status process_item(IngestRun *run, IngestWorker *worker, WorkItem *item, Message *message) {
  GpuStage *gpu_stage = run->pipeline->gpu_stage;
  if (gpu_stage_is_active(gpu_stage) && !contains_oversize_source(item->buffer)) {
    TRY(worker_flush(worker, 0, message));
    return gpu_stage_add(gpu_stage, item, message);
  }
  double start = get_monotonic_seconds();
  TRY(worker_process(worker, item, message));
  run->cpu_path_microseconds += (uint64_t)((get_monotonic_seconds() - start) * 1e6);
  return worker_flush(worker, MAX_BATCH_AGE_SECONDS, message);
}

// The last worker waits for the GPU, so that the queue stays open for its segments.
static void finish_producer(IngestRun *run) {
  Message message;
  GpuStage *gpu_stage = run->pipeline->gpu_stage;
  if (--run->active_worker_count == 0) {
    check_status(run, gpu_stage_flush(gpu_stage, &message), &message);
    if (run->pipeline->is_single_use) gpu_stage_stop(gpu_stage);
  }
  segment_queue_finish_producer(run->context.queue);
}

// Batches are flushed even after an interruption, since they may contain files of completed
// packages.
static void *run_worker(void *argument) {
  WorkerThread *self = argument;
  IngestRun *run = self->run;
  IngestWorker *worker = &self->worker;
  Message message;
  bool is_healthy = true;
  lower_worker_priority(run->pipeline);
  for (WorkItem item = {.buffer = &self->read_buffer};
       input_scheduler_get_work(run->context.scheduler, &item);) {
    is_healthy =
        is_healthy && check_status(run, process_item(run, worker, &item, &message), &message);
    if (!is_healthy) item.aborted = true;
  }
  if (!is_healthy || !check_status(run, worker_flush(worker, 0, &message), &message))
    worker_free(worker);
  finish_producer(run);
  // Freeing memory is slow, so each worker frees its own while the last segments are written.
  if (run->pipeline->is_single_use) free_thread_buffers(self);
  return nullptr;
}

static void start_workers(IngestRun *run) {
  for (size_t i = 0; i < run->pipeline->jobs; i++) {
    WorkerThread *thread = &run->pipeline->threads[run->thread_count];
    thread->run = run;
    thread->worker.context = &run->context;
    int error = pthread_create(&thread->thread, nullptr, run_worker, thread);
    run->thread_count += error == 0;
    if (error == 0) continue;
    Message message;
    check_status(run,
                 fail(&message, STATUS_NO_MEMORY, "cannot start a thread: %s", strerror(error)),
                 &message);
    finish_producer(run);
  }
}

static void start_gpu_if_profitable(const IngestRun *run, const InputProgress *progress) {
  if (run->pipeline->engine != ENGINE_AUTO) return;
  // A pipe's size is unknown, so assume that half of it has been read.
  double ratio = progress->is_size_unknown ? 1 : 0;
  if (progress->unpacked_bytes)
    ratio += (double)progress->unread_bytes / (double)progress->unpacked_bytes;
  double seconds = (double)run->cpu_path_microseconds * 1e-6 / (double)run->pipeline->jobs;
  // The first batches are slow because memory is cold, so they do not predict the remainder.
  if (seconds > GPU_STARTUP_SECONDS / 25 && seconds * ratio > GPU_STARTUP_SECONDS)
    gpu_stage_start(run->pipeline->gpu_stage);
}

// Writes segments until all workers have finished; between segments it polls the stop flag, commits
// when idle and reports progress. It continues after a failure, since workers may be blocked on a
// full queue.
static void write_segments(IngestRun *run) {
  Writer *writer = run->recorder.writer;
  Message message;
  double now = get_monotonic_seconds();
  double tick_deadline = now + INGEST_TICK_SECONDS;
  double progress_deadline = now + PROGRESS_INTERVAL_SECONDS;
  double commit_deadline = now + IDLE_COMMIT_SECONDS;
  EncodedSegment *segments[MAX_SEGMENT_BATCH];
  for (size_t count;
       segment_queue_pop(run->context.queue, tick_deadline, segments, MAX_SEGMENT_BATCH, &count);) {
    if (count)
      check_status(run, writer_add_segments(writer, segments, count, &message), &message);
    else if (get_monotonic_seconds() >= commit_deadline && run->has_started)
      check_status(run, writer_commit(writer, &message), &message);
    now = get_monotonic_seconds();
    if (count || now >= commit_deadline) commit_deadline = now + IDLE_COMMIT_SECONDS;
    if (now < tick_deadline) continue;

    tick_deadline = now + INGEST_TICK_SECONDS;
    check_status(run, ingest_check_stop(&run->recorder.request->options, &message), &message);
    InputProgress progress = input_scheduler_get_progress(run->context.scheduler);
    start_gpu_if_profitable(run, &progress);
    if (now < progress_deadline) continue;
    progress_deadline = now + PROGRESS_INTERVAL_SECONDS;
    recorder_report_progress(&run->recorder, &progress);
  }
}

static Status read_inputs(IngestRun *run, Message *message) {
  InputSchedulerOptions options = {
      .plan = &run->recorder.round,
      .options = &run->options,
      .worker_count = run->pipeline->jobs,
      .force = run->recorder.request->force,
      .on_input_done = record_input_result,
      .context = run,
  };
  TRY(input_scheduler_open(&options, &run->context.scheduler, message));
  TRY(segment_queue_open(options.worker_count, &run->context.queue, message));
  run->context.writer = run->recorder.writer;
  run->active_worker_count = options.worker_count;
  gpu_stage_set_context(run->pipeline->gpu_stage, &run->context);
  start_workers(run);
  run->has_started = await_engine(run);
  write_segments(run);
  if (run->status == STATUS_OK) return STATUS_OK;

  // Commit the completed packages. If that also fails, report the first error.
  if (run->has_started) (void)writer_commit(run->recorder.writer, message);
  *message = run->message;
  return (Status)run->status;
}

static void release_workers(IngestRun *run) {
  for (; run->thread_count > 0; run->thread_count--)
    pthread_join(run->pipeline->threads[run->thread_count - 1].thread, nullptr);
  segment_queue_close(take_pointer(&run->context.queue));
  input_scheduler_close(take_pointer(&run->context.scheduler));
}

static Status read_rounds(IngestRun *run, Message *message) {
  for (;; release_workers(run)) {
    TRY(read_inputs(run, message));
    TRY(recorder_end_round(&run->recorder, message));
    if (run->recorder.round.input_count == 0) return STATUS_OK;
  }
}

static EngineReport take_engine_report(const IngestRun *run) {
  const IngestContext *context = &run->context;
  EngineReport report = {.kind = run->pipeline->threads[0].worker.engine_kind,
                         .fallback_counts = {context->fallback_sources, context->fallback_bytes}};
  for (EngineKind kind = 0; kind < ENGINE_COUNT; kind++)
    report.bytes[kind] = context->engine_bytes[kind];
  SCOPED_POINTER(engine_close) Engine *engine = nullptr;
  if (engine_open(report.kind, &engine, &(Message){}) == STATUS_OK)
    snprintf(report.description, sizeof report.description, "%s", engine_get_description(engine));
  if (report.bytes[ENGINE_CUDA] || run->pipeline->engine == ENGINE_CUDA) report.kind = ENGINE_CUDA;
  gpu_stage_take_report(run->pipeline->gpu_stage, &report);
  return report;
}

Status pipeline_run(Pipeline *pipeline, const IngestRequest *request, IngestSummary *summary,
                    Message *message) {
  time_t started_at = time(nullptr);
  double start = get_monotonic_seconds();
  *summary = (IngestSummary){};
  IngestRun run = {.pipeline = pipeline, .options = request->options};
  run.options.stop = &run.stopping;

  Status status = recorder_open(&run.recorder, request, pipeline->jobs, summary, message);
  if (status == STATUS_OK) status = read_rounds(&run, message);
  if (status == STATUS_OK) status = recorder_update_metrics(&run.recorder, pipeline->jobs, message);
  summary->engine = take_engine_report(&run);
  if (status == STATUS_OK) {
    RunRecord record = {
        .started_at = started_at,
        .seconds = get_monotonic_seconds() - start,
        .engine = ENGINE_NAMES[summary->engine.kind],
        .files_lexed = summary->files_lexed,
        .files_reused = summary->files_reused,
        .files_ignored = summary->files_ignored,
    };
    status = writer_finish(run.recorder.writer, &record, message);
  }
  recorder_close(&run.recorder, !run.has_started && status != STATUS_INTERRUPTED);
  summary->seconds = get_monotonic_seconds() - start;
  release_workers(&run);
  buffer_free(&run.context.unlexed_keys);
  return status;
}

Status pipeline_run_once(int engine, size_t jobs, const IngestRequest *request,
                         IngestSummary *summary, Message *message) {
  SCOPED_POINTER(pipeline_close) Pipeline *pipeline = nullptr;
  *summary = (IngestSummary){};
  TRY(pipeline_open(engine, jobs, &pipeline, message));
  pipeline->is_single_use = !request->keep_latest; // which may need several rounds
  return pipeline_run(pipeline, request, summary, message);
}
