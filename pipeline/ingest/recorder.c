#include "pipeline/ingest/recorder.h"

#include "base/release.h"
#include "pipeline/ingest/dataset_packages.h"
#include "pipeline/measure/update.h"

#include <inttypes.h>

// Sends `event` to the request's callback. Requires `lock`.
static void notify_locked(const IngestRecorder *recorder, IngestEvent event) {
  if (recorder->request->on_event) recorder->request->on_event(recorder->request->context, &event);
}

static void notify_caller(IngestRecorder *recorder, IngestEvent event) {
  SCOPED_LOCK(&recorder->lock);
  notify_locked(recorder, event);
}

static void on_wait(void *context, const char *reason) {
  notify_caller(context, (IngestEvent){EVENT_WAITING, .text = reason});
}

static void on_published(void *context, const PublishedPackage *package) {
  IngestRecorder *recorder = context;
  SCOPED_LOCK(&recorder->lock);
  recorder->summary->stored_count++;
  recorder->summary->bytes += package->bytes;
  recorder->summary->token_count += package->token_count;
  recorder->summary->lexical_errors += package->lexical_errors;
  recorder->summary->invalid_utf8 += package->invalid_utf8;
  notify_locked(recorder, (IngestEvent){EVENT_STORED, .published = package});
}

static Status load_stored(void *context, const Input *inputs, size_t input_count,
                          const StoredPackage **stored, size_t *stored_count, Message *message) {
  IngestRecorder *recorder = context;
  TRY(stored_packages_load(&recorder->stored, recorder->writer, inputs, input_count,
                           &recorder->request->options, message));
  *stored = recorder->stored.packages;
  *stored_count = recorder->stored.count;
  return STATUS_OK;
}

Status recorder_open(IngestRecorder *recorder, const IngestRequest *request, size_t jobs,
                     IngestSummary *summary, Message *message) {
  *recorder = (IngestRecorder){request, .summary = summary, .lock = PTHREAD_MUTEX_INITIALIZER};
  TRY(ingest_options_check(&request->options, message));
  if (request->keep_latest && request->inputs.shard_count > 1)
    return fail(message, STATUS_USAGE,
                "--keep latest cannot be combined with --shard, since a project's versions may be "
                "in several shards");
  WriterOptions options = {
      .ignore_cache = request->force,
      .thread_count = jobs,
      .timeout_seconds = request->timeout_seconds,
      .has_reader_timeout = request->has_reader_timeout,
      .wal_lock = request->wal_lock,
      .stop = request->options.stop,
      .on_published = on_published,
      .on_wait = on_wait,
      .context = recorder,
  };
  TRY(writer_open(request->database, &options, &recorder->writer, message));

  IngestPlanRequest inputs = request->inputs;
  inputs.load_stored = load_stored;
  inputs.context = recorder;
  IngestPlan *plan = &recorder->plan;
  TRY(ingest_plan_create(&inputs, &request->options, plan, message));
  summary->files_ignored = plan->ignored_count;
  summary->ignored_kinds = plan->ignored_kinds;
  for (size_t i = 0; i < plan->duplicate_count; i++)
    notify_caller(recorder, (IngestEvent){EVENT_DUPLICATE, .input = &plan->duplicates[i]});
  recorder->round = (IngestPlan){.inputs = plan->inputs, .input_count = plan->input_count};
  if (!request->keep_latest) return STATUS_OK;
  TRY(retention_open(&recorder->retention, plan, &request->options, message));
  return retention_plan_round(&recorder->retention, recorder->writer, &recorder->round, message);
}

static void on_superseded(void *context, const Input *input, const char *name,
                          const char *latest_name) {
  IngestRecorder *recorder = context;
  ++*(input ? &recorder->summary->superseded_count : &recorder->summary->removed_count);
  notify_caller(recorder, (IngestEvent){EVENT_SUPERSEDED, .input = input, .package = name,
                                        .text = latest_name});
}

Status recorder_end_round(IngestRecorder *recorder, Message *message) {
  recorder->round.input_count = 0;
  if (!recorder->request->keep_latest) return STATUS_OK;
  TRY(retention_plan_round(&recorder->retention, recorder->writer, &recorder->round, message));
  if (recorder->round.input_count) return STATUS_OK;
  return retention_finish(&recorder->retention, recorder->writer, on_superseded, recorder, message);
}

void recorder_close(IngestRecorder *recorder, bool was_rejected) {
  (was_rejected ? writer_abort : writer_close)(recorder->writer);
  retention_free(&recorder->retention);
  ingest_plan_free(&recorder->plan);
  map_free(&recorder->dataset_names.by_name);
  map_free(&recorder->dataset_names.by_origin);
  stored_packages_free(&recorder->stored);
  pthread_mutex_destroy(&recorder->lock);
}

static PackageRecord make_package_record(const Input *input, const Fingerprint *fingerprint) {
  return (PackageRecord){.name = input->name,
                         .origin = input->origin,
                         .fingerprint = fingerprint,
                         .fingerprint_size = sizeof *fingerprint};
}

static Status record_failure(IngestRecorder *recorder, const InputResult *result, const char *code,
                             const char *reason, Message *message) {
  const Input *input = result->input;
  ProblemRecord problem = {.code = code, .message = reason};
  pthread_mutex_lock(&recorder->lock);
  recorder->summary->failed_count++;
  if (result->read_result) {
    recorder->summary->retained_count += result->read_result->file_count > 0;
    ignored_kinds_add(&recorder->summary->ignored_kinds, &result->read_result->ignored_kinds);
  }
  notify_locked(recorder, (IngestEvent){EVENT_FAILED, .input = input, .text = problem.message});
  pthread_mutex_unlock(&recorder->lock);
  return writer_record_failure(recorder->writer, input->name, input->origin, &problem, message);
}

static Status record_unchanged(IngestRecorder *recorder, const Input *input, Message *message) {
  const StoredCounts *counts =
      &recorder->stored.counts[input->replaces - recorder->stored.packages];
  pthread_mutex_lock(&recorder->lock);
  recorder->summary->unchanged_count++;
  recorder->summary->files_reused += counts->file_count;
  recorder->summary->files_ignored += counts->ignored_count;
  notify_locked(recorder, (IngestEvent){EVENT_UNCHANGED, .input = input});
  pthread_mutex_unlock(&recorder->lock);
  PackageRecord package = make_package_record(input, &input->replaces->fingerprint);
  return writer_refresh_package(recorder->writer, &package, message);
}

static bool is_emptied(const IngestRecorder *recorder, const InputResult *result) {
  const StoredPackage *stored = result->input->replaces;
  return stored && result->read_result->file_count == 0 &&
         recorder->stored.counts[stored - recorder->stored.packages].file_count > 0;
}

// Sets `code` and `reason` if replacing the stored package would lose files by accident.
static Status find_lost_files(IngestRecorder *recorder, const InputResult *result,
                              const char **code, Message *reason, Message *message) {
  if (!result->input->replaces || recorder->request->force) return STATUS_OK;
  for (size_t i = 0; i < result->read_result->problem_count; i++) {
    const InputProblem *problem = &result->read_result->problems[i];
    if (!is_accidental_problem(problem)) continue;
    int64_t count;
    TRY(writer_count_files_at(recorder->writer, result->input->name, problem->path,
                              &problem->sha256, &count, message));
    if (count == 0) continue;
    *code = problem->code;
    message_set(reason, "%s: %s; only --force drops its %" PRId64 " stored file%s", problem->path,
                problem->message, count, count == 1 ? "" : "s");
    return STATUS_OK;
  }
  uint64_t stored_count =
      recorder->stored.counts[result->input->replaces - recorder->stored.packages].file_count;
  if (result->read_result->bad_row_count > 0 && result->read_result->file_count < stored_count) {
    *code = "damaged";
    message_set(reason,
                "it has bad rows, and its file count is %zu where that of package %s is %" PRIu64
                "; only --force drops the others",
                result->read_result->file_count, result->input->name, stored_count);
    return STATUS_OK;
  }
  if (!is_emptied(recorder, result)) return STATUS_OK;
  *code = "unreadable";
  message_set(reason, "it has no source left, and only --force empties a package");
  return STATUS_OK;
}

static void add_to_summary(IngestRecorder *recorder, const InputResult *result) {
  const Input *input = result->input;
  const ReadResult *read_result = result->read_result;
  IngestSummary *summary = recorder->summary;
  // A member overridden by a later one of the same name was lexed, but is not stored as a file.
  uint64_t lexed_count = min_size(result->files_lexed, read_result->file_count);
  bool incomplete = false;
  SCOPED_LOCK(&recorder->lock);
  if (input->renamed) notify_locked(recorder, (IngestEvent){EVENT_RENAMED, .input = input});
  for (size_t i = 0; i < read_result->problem_count; i++) {
    const InputProblem *problem = &read_result->problems[i];
    incomplete |= problem->partial;
    notify_locked(recorder, (IngestEvent){EVENT_PROBLEM, .input = input, .problem = problem});
  }
  summary->incomplete_count += incomplete;
  summary->emptied_count += is_emptied(recorder, result);
  ignored_kinds_add(&summary->ignored_kinds, &read_result->ignored_kinds);
  summary->input_problems += read_result->problem_count;
  summary->files_lexed += lexed_count;
  summary->files_reused += read_result->file_count - lexed_count;
  summary->files_ignored += read_result->ignored_count;
}

static Status publish_package(IngestRecorder *recorder, const Input *input,
                              const ReadResult *read_result, Message *message) {
  SCOPED_FREE FileRecord *files = calloc(read_result->file_count + 1, sizeof *files);
  SCOPED_FREE ProblemRecord *problems = calloc(read_result->problem_count + 1, sizeof *problems);
  if (!files || !problems) return fail_no_memory(message);
  for (size_t i = 0; i < read_result->file_count; i++)
    files[i] = (FileRecord){read_result->files[i].path, read_result->files[i].key,
                            read_result->files[i].classes};
  for (size_t i = 0; i < read_result->problem_count; i++) {
    const InputProblem *problem = &read_result->problems[i];
    problems[i] = (ProblemRecord){problem->path, problem->code, problem->message};
  }
  PackageRecord package = make_package_record(input, &read_result->fingerprint);
  package.files = files;
  package.file_count = read_result->file_count;
  package.problems = problems;
  package.problem_count = read_result->problem_count;
  package.ignored_count = read_result->ignored_count;
  SCOPED(arena_free) Arena strings = {};
  Release release = release_parse(input->name, input->origin, input->named, &strings);
  if (!release.project) return fail_no_memory(message);
  package.project = read_result->project && !input->named ? read_result->project : release.project;
  package.version = read_result->version ? read_result->version : release.version;
  package.path_prefix = read_result->path_prefix;
  package.is_classified = true;
  package.licenses = read_result->licenses;
  package.license_count = read_result->license_count;
  return writer_publish(recorder->writer, &package, message);
}

Status recorder_add_result(IngestRecorder *recorder, const InputResult *result, Message *message) {
  if (result->status == STATUS_INTERRUPTED) return STATUS_OK;
  if (result->status != STATUS_OK)
    return record_failure(recorder, result, get_problem_code(result->status), result->message->text,
                          message);
  if (!result->read_result) return record_unchanged(recorder, result->input, message);
  if (result->read_result->dataset) return record_dataset_packages(recorder, result, message);
  const char *code = nullptr;
  Message reason;
  TRY(find_lost_files(recorder, result, &code, &reason, message));
  if (code) return record_failure(recorder, result, code, reason.text, message);
  add_to_summary(recorder, result);
  return publish_package(recorder, result->input, result->read_result, message);
}

static void on_metrics_note(void *context, const char *text) {
  notify_caller(context, (IngestEvent){EVENT_METRICS, .text = text});
}

Status recorder_update_metrics(IngestRecorder *recorder, size_t jobs, Message *message) {
  MetricUpdateRequest update = {jobs, recorder->request->options.stop, on_metrics_note, recorder};
  return metrics_update(recorder->writer, &update, message);
}

void recorder_report_progress(IngestRecorder *recorder, const InputProgress *inputs) {
  if (!recorder->request->on_progress) return;
  uint64_t total_bytes = inputs->unpacked_bytes + inputs->unread_bytes;
  bool is_total_known = !inputs->is_size_unknown && total_bytes > 0;
  IngestProgress progress = {
      .inputs_done = inputs->inputs_done,
      .input_count = recorder->round.input_count,
      .file_count = inputs->file_count,
      .bytes = inputs->bytes,
      .fraction = is_total_known ? (double)inputs->unpacked_bytes / (double)total_bytes : -1,
  };
  SCOPED_LOCK(&recorder->lock);
  recorder->request->on_progress(recorder->request->context, &progress);
}
