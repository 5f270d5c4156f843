// The machine-readable report. docs/nightly.md describes its members.
#include "cli/cell.h"
#include "cli/report/report.h"

// Each function appends an object member or array element, after a comma unless it is the first.

static void begin_value(Buffer *json, const char *name, const char *whitespace) {
  uint8_t last_byte = json->size ? json->bytes[json->size - 1] : '[';
  if (last_byte != '{' && last_byte != '[') buffer_append_string(json, *whitespace ? "," : ", ");
  buffer_append_string(json, whitespace);
  if (name) buffer_printf(json, "\"%s\": ", name);
}

static void open_container(Buffer *json, const char *name, const char *bracket) {
  begin_value(json, name, name ? "\n  " : "\n    ");
  buffer_append_string(json, bracket);
}

static void put_cell(Buffer *json, const char *name, Cell value) {
  begin_value(json, name, "");
  cell_append(json, &value, FORMAT_JSON);
}

static void put_text(Buffer *json, const char *name, const char *text) {
  put_cell(json, name, make_string_cell(text));
}

static void put_count(Buffer *json, const char *name, uint64_t count) {
  put_cell(json, name, make_integer_cell((int64_t)count));
}

// Writes null if `number` is 0.
static void put_optional_count(Buffer *json, const char *name, uint64_t number) {
  put_cell(json, name, number ? make_integer_cell((int64_t)number) : make_string_cell(nullptr));
}

static void put_seconds(Buffer *json, const char *name, double seconds) {
  begin_value(json, name, "");
  buffer_printf(json, "%.3f", seconds);
}

static void put_run_statistics(Buffer *json, const RunStatistics *statistics) {
  put_text(json, "started_at", statistics->started_at);
  put_text(json, "engine", statistics->engine);
  put_count(json, "packages", statistics->package_count);
  put_count(json, "files", statistics->file_count);
  put_count(json, "bytes", statistics->bytes);
  put_count(json, "tokens", statistics->token_count);
  put_count(json, "standing_findings", statistics->finding_count);
  put_seconds(json, "ingest_seconds", statistics->seconds);
}

static void put_coverage(Buffer *json, const RegressionReport *report) {
  open_container(json, "coverage", "{");
  put_run_statistics(json, &report->statistics);
  put_text(json, "engine_description", report->ingest.engine.description);
  put_text(json, "gpu_failure",
           report->ingest.engine.gpu_failed ? report->ingest.engine.gpu_error.text : nullptr);
  put_count(json, "inputs_unreadable", report->ingest.failed_count);
  put_count(json, "packages_incomplete", report->ingest.incomplete_count);
  put_count(json, "files_ignored", report->ingest.files_ignored);
  put_count(json, "files_audited", report->audit.file_count);
  put_count(json, "files_compared", report->comparison.files_compared);
  buffer_append_string(json, "}");
}

static void put_cause(Buffer *json, const FindingGroup *group) {
  put_text(json, "cause", CAUSE_NAMES[group->cause]);
  put_text(json, "check", group->check);
}

static void put_groups(Buffer *json, const RegressionReport *report) {
  open_container(json, "groups", "[");
  for (const FindingGroup *group = report->groups; group < report->groups + report->group_count;
       group++) {
    open_container(json, nullptr, "{");
    put_cause(json, group);
    put_count(json, "new", group->count);
    put_count(json, "known", group->known_count);
    put_count(json, "cleared", group->cleared_count);
    put_text(json, "not_run", group->skip_reason);
    buffer_append_string(json, "}");
  }
  buffer_append_string(json, "]");
}

static void put_findings(Buffer *json, const FindingGroup *group, bool include_cause) {
  for (size_t i = 0; i < group->listed_count; i++) {
    const Finding *finding = &group->findings[i];
    open_container(json, nullptr, "{");
    if (include_cause) put_cause(json, group);
    put_text(json, "package", finding->package);
    put_text(json, "path", finding->path);
    put_optional_count(json, "line", finding->line);
    put_optional_count(json, "col", finding->col);
    put_text(json, "message", finding->message);
    put_cell(json, "source",
             finding->source ? make_text_cell(finding->source, finding->source_size) : (Cell){});
    put_text(json, "expected", finding->expected);
    put_text(json, "actual", finding->actual);
    put_text(json, "reproduce", finding->command);
    buffer_append_string(json, "}");
  }
}

static void put_input_changes(Buffer *json, const RegressionReport *report) {
  open_container(json, "news", "[");
  for (size_t i = 0; i < report->listed_change_count; i++) {
    const InputChange *change = &report->changes[i];
    open_container(json, nullptr, "{");
    put_text(json, "change", CHANGE_NAMES[change->kind]);
    put_text(json, "package", change->package);
    put_text(json, "old_package", change->old_package);
    put_text(json, "path", change->path);
    put_optional_count(json, "files", change->file_count);
    buffer_append_string(json, "}");
  }
  buffer_append_string(json, "]");
}

void render_json(Buffer *json, const RegressionReport *report) {
  buffer_append_string(json, "{");
  put_text(json, "verdict", REGRESSION_OUTCOME_NAMES[get_regression_outcome(report)]);
  put_text(json, "reason", format_outcome_reason(report).text);
  put_text(json, "baseline", report->baseline);
  put_text(json, "version", LEXMILL_VERSION);
  put_seconds(json, "seconds", report->seconds);
  put_count(json, "finding_count", regression_count_findings(report));
  put_count(json, "news_count", report->change_count);
  put_count(json, "note_count", report->notes.count);
  put_coverage(json, report);
  put_groups(json, report);

  open_container(json, "findings", "[");
  for (size_t i = 0; i < report->group_count; i++) put_findings(json, &report->groups[i], true);
  buffer_append_string(json, "]");
  put_input_changes(json, report);
  open_container(json, "notes", "[");
  put_findings(json, &report->notes, false);
  buffer_append_string(json, "]");

  open_container(json, "history", "[");
  for (size_t i = 0; i < report->history_count + report->accepted; i++) {
    open_container(json, nullptr, "{");
    put_run_statistics(json, i < report->history_count ? &report->history[i] : &report->statistics);
    buffer_append_string(json, "}");
  }
  buffer_append_string(json, "]\n}\n");
}
