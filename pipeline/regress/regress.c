#include "pipeline/regress/regress.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "pipeline/measure/update.h"
#include "pipeline/regress/checks.h"
#include "pipeline/regress/finding_collector.h"
#include "pipeline/regress/ownership.h"
#include "store/catalog/metric_catalog.h"
#include "store/catalog/open.h"
#include "store/catalog/queries.h"

typedef struct {
  // Must be first: its callbacks and this file's share one context pointer.
  FindingCollector collector;
  const RegressRequest *request;
  RegressionReport *report;
  CheckList checks;
  ScratchDirectory baseline_scratch, output_scratch;
  const char *current_path;           // the `database` of one of those two
  ScratchDirectory measured_baseline; // a copy of the baseline with the current run's metrics
} RegressionRun;

// A baseline stores one JSON object of statistics per accepted run in `marks`, and they are copied
// to the baseline that replaces it.
static RunStatistics read_statistics(const Query *row, RegressionReport *report) {
  return (RunStatistics){
      .started_at = regression_copy_string(report, query_get_text(row, 0)),
      .engine = regression_copy_string(report, query_get_text(row, 1)),
      .package_count = query_get_unsigned(row, 2),
      .file_count = query_get_unsigned(row, 3),
      .bytes = query_get_unsigned(row, 4),
      .token_count = query_get_unsigned(row, 5),
      .finding_count = query_get_unsigned(row, 6),
      .seconds = sqlite3_column_double(row->statement, 7),
  };
}

// Sets `report->statistics`, except finding_count, from the current run's database.
static Status collect_statistics(Database *current, RegressionReport *report, Message *message) {
  Query row = QUERY(current, "SELECT started_at, engine, totals.*, 0, seconds FROM runs, (SELECT"
                             " count(*), sum(file_count), sum(bytes), sum(token_count)"
                             " FROM packages) totals");
  bool found = query_next(&row);
  if (found) report->statistics = read_statistics(&row, report);
  TRY(query_end(&row, message));
  if (found) return STATUS_OK;
  return fail(message, STATUS_CORRUPT, "the current database has no row in `runs`");
}

static Status read_history(Database *baseline, RegressionReport *report, Message *message) {
  SCOPED_QUERY row = QUERY(baseline, SQL_HISTORY);
  while (query_next(&row)) {
    if (!ARRAY_RESERVE(report->history, report->history_capacity, report->history_count + 1))
      return fail_no_memory(message);
    report->history[report->history_count++] = read_statistics(&row, report);
  }
  return query_end(&row, message);
}

// Writes `report->history`, followed by the current run's statistics.
static Status write_history(Database *new_baseline, const RegressionReport *report,
                            Message *message) {
  for (size_t i = 0; i <= report->history_count; i++) {
    const RunStatistics *run =
        i < report->history_count ? &report->history[i] : &report->statistics;
    TRY(EXECUTE(new_baseline, message, SQL_ADD_HISTORY, sql_count(i), sql_text(run->started_at),
                sql_text(run->engine), sql_count(run->package_count), sql_count(run->file_count),
                sql_count(run->bytes), sql_count(run->token_count), sql_count(run->finding_count),
                sql_real(run->seconds)));
  }
  return STATUS_OK;
}

static Status prepare_databases(RegressionRun *run, Message *message) {
  const RegressRequest *request = run->request;
  DatabaseOwner owner;
  TRY(ownership_get_owner(request->baseline, &owner, message));
  run->report->is_first_run = owner == OWNER_NONE;
  if (run->report->is_first_run && !request->accept)
    return fail(message, STATUS_NOT_FOUND, "%s: no such baseline; --accept makes the first one",
                request->baseline);
  if (request->accept) TRY(ownership_check_replaceable(request->baseline, OWNER_BASELINE, message));
  TRY(scratch_open(request->baseline, request->accept, &run->baseline_scratch, message));
  run->current_path = run->baseline_scratch.database;
  run->collector.baseline_path = run->baseline_scratch.target;
  if (!request->output_database) return STATUS_OK;

  TRY(scratch_open(request->output_database, true, &run->output_scratch, message));
  if (strcmp(run->output_scratch.target, run->baseline_scratch.target) == 0)
    return fail(message, STATUS_USAGE, "--db names the baseline, which only --accept replaces");
  run->current_path = run->output_scratch.database;
  run->collector.output_path = run->output_scratch.target;
  return ownership_check_replaceable(request->output_database, OWNER_REGRESSION_RUN, message);
}

static void forward_ingest_progress(void *context, const IngestProgress *progress) {
  const IngestRequest *ingest = &((RegressionRun *)context)->request->ingest;
  if (ingest->on_progress) ingest->on_progress(ingest->context, progress);
}

static void forward_audit_progress(void *context, const AuditSummary *summary) {
  const RegressRequest *request = ((RegressionRun *)context)->request;
  if (request->on_audit_progress) request->on_audit_progress(request->context, summary);
}

// The database is new, so there are no earlier tokens to reuse.
static Status run_ingest(RegressionRun *run, Message *message) {
  const RegressRequest *request = run->request;
  IngestRequest ingest = request->ingest;
  ingest.database = run->current_path;
  ingest.on_event = collect_ingest_event;
  ingest.on_progress = forward_ingest_progress;
  ingest.context = run;
  return pipeline_run_once(request->engine, request->jobs, &ingest, &run->report->ingest, message);
}

// The class totals are one thread's scan of all files, so they are computed during the audit.
static Status run_audit_or_class_totals(void *context, size_t task_index, size_t,
                                        Message *message) {
  RegressionRun *run = context;
  if (task_index > 0) {
    SCOPED(store_close) Database current = {};
    TRY(store_open(run->current_path, &current, message));
    return class_totals_compute(&current, &run->report->classes, message);
  }
  AuditRequest audit = {.database = run->current_path,
                        .jobs = run->request->jobs,
                        .stop = run->request->ingest.options.stop,
                        .on_finding = collect_audit_finding,
                        .on_progress = forward_audit_progress,
                        .context = run};
  return audit_run(&audit, &run->report->audit, message);
}

static Status audit_and_compare(RegressionRun *run, Message *message) {
  Snapshot *current = &run->collector.current;
  TRY(snapshot_open(run->current_path, current, message));
  TRY(collect_statistics(&current->database, run->report, message));
  TRY(parallel_for(2, run->request->jobs, run_audit_or_class_totals, run, message));
  if (run->report->is_first_run) return STATUS_OK;

  SCOPED(snapshot_close) Snapshot baseline = {};
  CompareRequest comparison = {&baseline, current, .stop = run->request->ingest.options.stop,
                               .visit = collect_database_change, .context = run};
  TRY(snapshot_open(run->request->baseline, &baseline, message));
  TRY(read_history(&baseline.database, run->report, message));
  TRY(collect_lost_files(&run->collector, &baseline, message));
  return compare_run(&comparison, &run->report->comparison, message);
}

static Status apply_baseline_metrics(const RegressionRun *run, Message *message) {
  const RegressRequest *request = run->request;
  MetricUpdateRequest update = {request->jobs, request->ingest.options.stop,
                                request->on_metrics_note, request->context};
  SCOPED_POINTER(writer_close) Writer *writer = nullptr;
  TRY(writer_open(run->current_path, &(WriterOptions){.must_exist = true}, &writer, message));
  TRY(metrics_import(writer, &request->baseline, 1, &update, message));
  return writer_commit(writer, message);
}

// Checks must see the same metrics in both databases. If the baseline has others, this measures a
// copy of it and sets `*path` to the copy.
static Status measure_baseline(RegressionRun *run, const char **path, Message *message) {
  const RegressRequest *request = run->request;
  SCOPED(store_close) Database baseline = {};
  int64_t is_measured;
  TRY(store_open(request->baseline, &baseline, message));
  TRY(QUERY_INTEGER(&baseline, &is_measured, message, SQL_IS_ONLY_METRICS_FILE,
                    sql_text(request->metrics_text)));
  if (is_measured) return STATUS_OK;
  TRY(scratch_open(request->baseline, false, &run->measured_baseline, message));
  *path = run->measured_baseline.database;
  TRY(scratch_copy(&run->measured_baseline, &baseline, message));
  return request->measure(request->context, *path, message);
}

static Status analyze_database(RegressionRun *run, Message *message) {
  const RegressRequest *request = run->request;
  Status status = audit_and_compare(run, message);
  snapshot_close(&run->collector.current);
  TRY(status);
  CheckOptions options = {run->report->is_first_run ? nullptr : request->baseline,
                          run->current_path, request->jobs, request->ingest.options.stop};
  if (request->metrics_text) {
    TRY(request->measure(request->context, run->current_path, message));
    if (options.baseline && run->checks.count)
      TRY(measure_baseline(run, &options.baseline, message));
  } else if (options.baseline) {
    TRY(apply_baseline_metrics(run, message));
  }
  return checks_run(&run->checks, &options, run->report, message);
}

// Corruption that the audit has reported is a finding, even if it makes a later stage fail.
static Status tolerate_audited_corruption(RegressionReport *report, Status status) {
  if (status != STATUS_CORRUPT || !report->groups[CAUSE_AUDIT].count) return status;
  report->groups[CAUSE_TOKENS].skip_reason = report->groups[CAUSE_MISSING_PACKAGE].skip_reason =
      report->groups[CAUSE_LEXICAL].skip_reason = "the current database is corrupt";
  return STATUS_OK;
}

static void finalize_report(RegressionReport *report) {
  if (report->statistics.token_count == 0)
    regression_add_finding(report, &report->groups[CAUSE_EMPTY],
                           (Finding){.message = "the inputs contain no C or Rust source"});
  for (size_t i = 0; i < report->group_count; i++) {
    const FindingGroup *group = &report->groups[i];
    if (group->cause == CAUSE_LEXICAL || group->cause == CAUSE_CHECK)
      report->statistics.finding_count += group->count + group->known_count;
  }
  regression_sort_findings(report);
}

static const char *get_rejection_reason(const RegressionReport *report) {
  if (report->groups[CAUSE_UNREADABLE].count)
    return "the run is incomplete: some input is unreadable";
  if (report->groups[CAUSE_EMPTY].count) return "the run is empty";
  if (report->groups[CAUSE_AUDIT].count) return "the run fails its audit";
  for (size_t i = 0; i < report->group_count; i++)
    if (report->groups[i].skip_reason) return "the run is incomplete: a check failed to run";
  return nullptr;
}

static Status install_database(const RegressionRun *run, const ScratchDirectory *scratch,
                               DatabaseOwner owner, Message *message) {
  SCOPED_POINTER(writer_close) Writer *writer = nullptr;
  Database *database;
  TRY(writer_open(scratch->database, &(WriterOptions){.must_exist = true}, &writer, message));
  TRY(writer_get_database(writer, &database, message));
  TRY(ownership_set_owner(database, owner, message));
  if (owner == OWNER_BASELINE) TRY(write_history(database, run->report, message));
  TRY(writer_commit(writer, message));
  writer_close(take_pointer(&writer));
  return scratch_install(scratch, owner, run->request->ingest.timeout_seconds, message);
}

static Status keep_and_accept(RegressionRun *run, Message *message) {
  const RegressRequest *request = run->request;
  RegressionReport *report = run->report;
  if (request->accept) report->rejection_reason = get_rejection_reason(report);
  bool accepting = request->accept && !report->rejection_reason;
  if (request->output_database && accepting) {
    SCOPED(store_close) Database current = {};
    TRY(store_open(run->current_path, &current, message));
    TRY(scratch_copy(&run->baseline_scratch, &current, message));
  }
  if (request->output_database)
    TRY(install_database(run, &run->output_scratch, OWNER_REGRESSION_RUN, message));
  if (!accepting) return STATUS_OK;
  TRY(install_database(run, &run->baseline_scratch, OWNER_BASELINE, message));
  report->accepted = true;
  // These commands compare with the old baseline, which has just been replaced.
  FindingGroup *tokens = &report->groups[CAUSE_TOKENS];
  for (size_t i = 0; i < tokens->listed_count; i++) tokens->findings[i].command = nullptr;
  return STATUS_OK;
}

static Status run_stages(RegressionRun *run, Message *message) {
  RegressionReport *report = run->report;
  for (FindingCause cause = 0; cause < CAUSE_CHECK; cause++)
    regression_add_group(report, cause, nullptr);
  if (report->out_of_memory) return fail_no_memory(message);
  if (run->request->checks_directory)
    TRY(checks_load(run->request->checks_directory, &run->checks, message));
  TRY(prepare_databases(run, message));
  TRY(run_ingest(run, message));
  TRY(tolerate_audited_corruption(report, analyze_database(run, message)));
  finalize_report(report);
  if (report->out_of_memory) return fail_no_memory(message);
  TRY(ingest_check_stop(&run->request->ingest.options, message));
  return keep_and_accept(run, message);
}

Status regress_run(const RegressRequest *request, RegressionReport *report, Message *message) {
  double start = get_monotonic_seconds();
  *report = (RegressionReport){.baseline = request->baseline};
  RegressionRun run = {{report, .ingest = &request->ingest}, request, .report = report};
  Status status = run_stages(&run, message);
  scratch_close(&run.baseline_scratch);
  scratch_close(&run.output_scratch);
  scratch_close(&run.measured_baseline);
  checks_free(&run.checks);
  finding_collector_free(&run.collector);
  report->seconds = get_monotonic_seconds() - start;
  return status;
}
