#include "pipeline/watch/watch.h"

#include "base/clock.h"
#include "ingest/debian/dsc.h"
#include "ingest/paths.h"
#include "pipeline/watch/directory_poller.h"
#include "pipeline/watch/dsc_dependencies.h"

#include <malloc.h>
#include <unistd.h>

// A backlog is ingested in batches of at most this many archives, which bounds memory.
enum { MAX_BATCH_ARCHIVES = 4096 };
constexpr double MIN_POLL_INTERVAL_SECONDS = 0.25;
constexpr double SLEEP_TO_SCAN_RATIO = 20; // limits scanning a large directory to 5% of a core
constexpr double MAX_RETRY_SECONDS = 60;
constexpr double PROBE_INTERVAL_SECONDS = 4; // a blocked probe briefly delays new readers

typedef struct {
  const WatchRequest *request;
  Pipeline *pipeline;
  DirectoryPoller poller;
  WalLock wal_lock;
  double probed_at;
  const char *batch[MAX_BATCH_ARCHIVES];
  size_t batch_count, batch_limit;
  Message last_error; // the last error reported; cleared by a successful poll
  bool gpu_lost;
} Watcher;

static void notify_caller(const Watcher *watch, WatchEvent event) {
  watch->request->on_event(watch->request->ingest.context, &event);
}

static bool is_stopped(const Watcher *watch) { return *watch->request->ingest.options.stop; }

// The signal that sets the stop flag may be delivered to another thread, so sleep in short steps.
static void sleep_unless_stopped(const Watcher *watch, double seconds) {
  enum { STEP_MICROSECONDS = 125 * 1000 };
  double deadline = get_monotonic_seconds() + seconds;
  while (!is_stopped(watch) && get_monotonic_seconds() < deadline) usleep(STEP_MICROSECONDS);
}

static const char *get_ignore_reason(const Watcher *watch, const PolledFile *file) {
  const IngestOptions *options = &watch->request->ingest.options;
  Language language;
  if (path_is_excluded(file->path + file->relative_offset, options)) return "it is excluded";
  if (file->error) return strerror(file->error);
  if (!file->is_regular) return "it is not a regular file";
  if (path_classify(file->path, options, &language) != PATH_ARCHIVE && !is_dsc_file(file->path))
    return "its name is not an archive's";
  return nullptr;
}

// Chooses among the files from index `first` on, and returns the index after the last one examined.
static size_t choose_batch(Watcher *watch, size_t first) {
  DirectoryPoller *poller = &watch->poller;
  watch->batch_count = 0;
  size_t index = first;
  while (index < poller->count && watch->batch_count < watch->batch_limit) {
    PolledFile *file = &poller->files[index++];
    if (file->deferred || !poller_is_file_ready(poller, file)) continue;
    const char *reason = get_ignore_reason(watch, file);
    if (!reason) {
      watch->batch[watch->batch_count++] = file->path;
      continue;
    }
    // Report once, or a log or database in the directory would be reported at every change.
    if (!file->reported)
      notify_caller(watch, (WatchEvent){WATCH_IGNORED, file->path, .text = reason});
    file->handled = file->reported = true;
  }
  return index;
}

static void on_part_removed(void *watch, const char *name, const char *dsc_path) {
  notify_caller(watch, (WatchEvent){WATCH_PART_REMOVED, dsc_path, .text = name});
}

static void on_wait(void *context, const char *reason) {
  const IngestRequest *request = &((const Watcher *)context)->request->ingest;
  if (request->on_event)
    request->on_event(request->context, &(IngestEvent){EVENT_WAITING, .text = reason});
}

// A mirror delivers a source package's files in any order.
static Status remove_early_parts(Watcher *watch, Message *message) {
  const IngestRequest *request = &watch->request->ingest;
  WriterOptions options = {.timeout_seconds = request->timeout_seconds,
                           .has_reader_timeout = request->has_reader_timeout,
                           .wal_lock = &watch->wal_lock,
                           .stop = request->options.stop,
                           .on_wait = on_wait,
                           .context = watch};
  SCOPED_POINTER(writer_close) Writer *writer = nullptr;
  for (size_t i = 0; i < watch->batch_count; i++) {
    if (!is_dsc_file(watch->batch[i])) continue;
    if (!writer) TRY(writer_open(request->database, &options, &writer, message));
    TRY(remove_part_packages(writer, watch->batch[i], &request->options, on_part_removed, watch,
                             message));
  }
  return writer ? writer_finish(writer, nullptr, message) : STATUS_OK;
}

static Status ingest_batch(Watcher *watch, Message *message) {
  IngestRequest request = watch->request->ingest;
  request.inputs = (IngestPlanRequest){watch->batch, .argument_count = watch->batch_count};
  request.wal_lock = &watch->wal_lock;
  IngestSummary summary;
  Status status = pipeline_run(watch->pipeline, &request, &summary, message);
  if (status == STATUS_OK) status = remove_early_parts(watch, message);
  malloc_trim(0);
  // A single archive can cause these errors. Halving the batch isolates it.
  bool is_out_of_resources = status == STATUS_NO_MEMORY || status == STATUS_LIMIT;
  if (is_out_of_resources && watch->batch_count > 1) {
    watch->batch_limit = watch->batch_count / 2;
    return STATUS_OK;
  }
  if (is_out_of_resources)
    notify_caller(watch, (WatchEvent){WATCH_FAILED, watch->batch[0], .text = message->text});
  else
    TRY(status);
  watch->batch_limit = min_size(2 * watch->batch_limit, MAX_BATCH_ARCHIVES);
  for (size_t i = 0; i < watch->batch_count; i++)
    poller_find_file(&watch->poller, watch->batch[i])->handled = true;
  if (summary.engine.gpu_failed && !watch->gpu_lost)
    notify_caller(watch, (WatchEvent){WATCH_GPU_LOST, .text = summary.engine.gpu_error.text});
  watch->gpu_lost |= summary.engine.gpu_failed;
  return STATUS_OK;
}

// Detects an unusable database at startup, and creates a missing one so that readers can open it.
// It also acquires the WalLock, before a reader can stall.
static Status probe_database(Watcher *watch, Message *message) {
  const IngestRequest *request = &watch->request->ingest;
  WriterOptions options = {.has_reader_timeout = true, .wal_lock = &watch->wal_lock};
  watch->probed_at = get_monotonic_seconds();
  SCOPED_POINTER(writer_close) Writer *writer = nullptr;
  Status status = writer_open(request->database, &options, &writer, message);
  if (status == STATUS_OK) status = writer_finish(writer, nullptr, message);
  return status == STATUS_BUSY ? STATUS_OK : status;
}

static Status poll_once(Watcher *watch, Message *message) {
  TRY(poller_scan(&watch->poller, message));
  TRY(poller_resolve_dsc_dependencies(&watch->poller, &watch->request->ingest.options, message));
  double sleep_seconds = SLEEP_TO_SCAN_RATIO * (get_monotonic_seconds() - watch->poller.scanned_at);
  if (sleep_seconds < MIN_POLL_INTERVAL_SECONDS) sleep_seconds = MIN_POLL_INTERVAL_SECONDS;
  // One scan serves a whole backlog: a scan for each batch would take quadratic time.
  for (size_t first = 0; first < watch->poller.count && !is_stopped(watch);) {
    size_t end = choose_batch(watch, first);
    if (watch->batch_count == 0) break;
    TRY(ingest_batch(watch, message));
    // A batch that exhausted memory is chosen again, with a lower limit.
    if (poller_find_file(&watch->poller, watch->batch[0])->handled) first = end;
  }
  if (watch->wal_lock.was_blocked && !is_stopped(watch) &&
      get_monotonic_seconds() - watch->probed_at > PROBE_INTERVAL_SECONDS)
    TRY(probe_database(watch, message));
  sleep_unless_stopped(watch, watch->poller.scanned_at + sleep_seconds - get_monotonic_seconds());
  return STATUS_OK;
}

static Status run_poll_loop(Watcher *watch, Message *message) {
  for (double retry_seconds = 1; !is_stopped(watch);) {
    Status status = poll_once(watch, message);
    if (status == STATUS_OK || status == STATUS_INTERRUPTED) {
      retry_seconds = 1;
      *watch->last_error.text = '\0';
      continue;
    }
    if (status != STATUS_BUSY && status != STATUS_IO) return status;
    if (strcmp(message->text, watch->last_error.text) != 0)
      notify_caller(watch, (WatchEvent){WATCH_RETRYING, .text = message->text});
    watch->last_error = *message;
    sleep_unless_stopped(watch, retry_seconds);
    if (2 * retry_seconds <= MAX_RETRY_SECONDS) retry_seconds *= 2;
  }
  return STATUS_OK;
}

static void free_watcher(Watcher *watch) {
  wal_lock_release(&watch->wal_lock, watch->request->ingest.database);
  pipeline_close(watch->pipeline);
  poller_free(&watch->poller);
}

Status watch_run(const WatchRequest *request, Message *message) {
  SCOPED(free_watcher)
  Watcher watch = {request, .batch_limit = MAX_BATCH_ARCHIVES,
                   .poller = {request->directory, .settle_seconds = request->settle_seconds}};
  TRY(ingest_options_check(&request->ingest.options, message));
  TRY(poller_scan(&watch.poller, message));
  TRY(pipeline_open(request->engine, request->jobs, &watch.pipeline, message));
  TRY(pipeline_warm_up(watch.pipeline, message));
  TRY(probe_database(&watch, message));
  notify_caller(&watch, (WatchEvent){.kind = WATCH_STARTED});
  if (watch.wal_lock.was_blocked) notify_caller(&watch, (WatchEvent){.kind = WATCH_BLOCKED});
  return run_poll_loop(&watch, message);
}
