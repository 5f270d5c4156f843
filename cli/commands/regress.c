#include "pipeline/regress/regress.h"

#include "cli/flags.h"
#include "cli/ingest_common.h"
#include "cli/measure_common.h"
#include "cli/report/report.h"

static RegressRequest request;
static const char *report_directory, *metrics_path;

static const Flag FLAGS[] = {
    {"baseline", "FILE", "The database to compare with", .text = &request.baseline,
     .required = true},
    {"accept", nullptr, "Make this run the baseline, including its findings",
     .boolean = &request.accept},
    {"checks", "DIR", "Run its .sql and rule files; rows not in the baseline are findings",
     .text = &request.checks_directory},
    {"metrics", "FILE", "Metrics for the checks (default: those of the baseline)",
     .text = &metrics_path},
    {"report", "DIR", "Write junit.xml and report.html, .md, .json and .sarif there",
     .text = &report_directory},
    {"db", "FILE", "Keep this run's database, which is otherwise temporary",
     .text = &request.output_database},
    {0},
};

static void print_audit_progress(void *, const AuditSummary *progress) {
  progress_draw((double)progress->file_count / (double)progress->selected_file_count, "audited %s",
                format_count(progress->file_count, "file").text);
}

static Status measure_run_database(void *metrics, const char *database, Message *message) {
  return measure_database(metrics, database, true, request.ingest.options.stop, message);
}

static Status run_command(CommandContext *context, Message *message) {
  if (report_directory) TRY(reports_prepare(report_directory, message));
  SCOPED(metrics_file_free) MetricsFile metrics = {};
  if (metrics_path && !load_metrics_file(metrics_path, &metrics))
    return set_exit_status(context, EXIT_FAILED);
  request.metrics_text = (const char *)metrics.text.bytes;
  request.measure = measure_run_database;
  request.on_metrics_note = print_metrics_note;
  request.context = &metrics;
  TRY(build_ingest_request(context->operands, &request.ingest, message));
  TRY(require_inputs("regress", &request.ingest, message));
  request.engine = selected_engine;
  request.jobs = get_job_count();
  request.on_audit_progress = print_audit_progress;
  SCOPED(regression_free) RegressionReport report = {};
  TRY(regress_run(&request, &report, message));
  if (report_directory)
    TRY_WITH_PREFIX(reports_write(report_directory, &report, message), message, "%s",
                    report.accepted ? "the baseline was replaced" : "no verdict");
  print_regression_report(&report);
  if (is_failure_outcome(get_regression_outcome(&report))) context->exit_status = EXIT_FINDING;
  return STATUS_OK;
}

const Command REGRESS_COMMAND = {
    .name = "regress",
    .operands = {"INPUT...", .max_count = UNLIMITED_OPERANDS},
    .summary = "Tokenizes from scratch, audits, and compares with a baseline",
    .description =
        "Input changes are informational. The exit status is 1 for a regression: different tokens "
        "for identical bytes, an audit mismatch, a new lexical error, a missing or unreadable "
        "package, a new row from a check, a check that fails to run, or an empty run.\n"
        "--accept atomically replaces or creates the baseline, and exits 0. It rejects a run that "
        "is empty, incomplete or fails its audit. Nothing else modifies the baseline, and regress "
        "never overwrites a database that it did not create.",
    .flags = {FLAGS, INPUT_FLAGS, KEEP_FLAGS, SOURCE_FLAGS, WRITER_FLAGS, ENGINE_FLAGS},
    .examples = {{"The first run", "lexmill regress --baseline baseline.db --accept corpus/"},
                 {"Subsequent runs",
                  "lexmill regress --baseline baseline.db --checks checks --report out corpus/"}},
    .run = run_command,
};
