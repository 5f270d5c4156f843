#include "cli/report/formatting.h"

const char *const REGRESSION_OUTCOME_NAMES[] = {"passed", "failed", "accepted", "refused"};
const char *const REGRESSION_OUTCOME_TITLES[] = {"Passed", "Failed", "Accepted", "Not accepted"};

RegressionOutcome get_regression_outcome(const RegressionReport *report) {
  if (report->accepted) return REGRESSION_ACCEPTED;
  if (report->rejection_reason) return REGRESSION_REJECTED;
  return regression_count_findings(report) ? REGRESSION_FAILED : REGRESSION_PASSED;
}

Message format_outcome_reason(const RegressionReport *report) {
  uint64_t count = regression_count_findings(report);
  Message reason;
  if (report->rejection_reason)
    message_set(&reason, "%s, since %s.",
                report->is_first_run ? "There is still no baseline" : "The baseline is unchanged",
                report->rejection_reason);
  else if (report->accepted)
    message_set(&reason, "This run is %s baseline, with %s.",
                report->is_first_run ? "the first" : "now the",
                format_count(count, "new finding").text);
  else if (count)
    message_set(&reason, "%s against the baseline.", format_count(count, "new finding").text);
  else
    message_set(&reason, "No regression against the baseline.");
  return reason;
}

Message summarize_input_changes(const RegressionReport *report) {
  const uint64_t *changes = report->comparison.changes;
  Message summary, replaced = {""};
  if (report->version_change_count)
    message_set(&replaced, ", %s at another version",
                format_number(report->version_change_count).text);
  if (report->is_first_run)
    message_set(&summary, "There is no baseline to compare the input with.");
  else if (!report->change_count)
    message_set(&summary, "No package was added, and no file changed.");
  else
    message_set(&summary, "%s added%s. In %s, %s added, %s removed and %s changed.",
                format_count(changes[CHANGE_PACKAGE_ADDED], "package").text, replaced.text,
                *replaced.text ? "those not added" : "the others",
                format_count(changes[CHANGE_FILE_ADDED], "file").text,
                format_number(changes[CHANGE_FILE_REMOVED]).text,
                format_number(changes[CHANGE_FILE_CHANGED]).text);
  return summary;
}

const char *const COVERAGE_LABELS[] = {"Input", "Skipped", "Audit", "Compared", "Checks", "Engine"};

void format_coverage(const RegressionReport *report, Message values[COVERAGE_FIELD_COUNT]) {
  const RunStatistics *statistics = &report->statistics;
  const IngestSummary *ingest = &report->ingest;
  size_t checks_run = 0;
  for (size_t i = CAUSE_CHECK; i < report->group_count; i++)
    checks_run += !report->groups[i].skip_reason;

  message_set(values++, "%s, %s, %s, %s", format_count(statistics->package_count, "package").text,
              format_count(statistics->file_count, "file").text,
              format_size(statistics->bytes).text,
              format_count(statistics->token_count, "token").text);
  message_set(values++, "%s unreadable, %s partially read, %s ignored",
              format_count(ingest->failed_count, "input").text,
              format_number(ingest->incomplete_count).text,
              format_count(ingest->files_ignored, "other file").text);
  message_set(values++, "%s of %s replayed through the reference lexer, in %.2f s",
              format_number(report->audit.file_count).text,
              format_count(statistics->file_count, "file").text, report->audit.seconds);
  message_set(values++, "the tokens of %s whose contents are also in the baseline",
              format_count(report->comparison.files_compared, "file").text);
  message_set(values++, "%zu of %zu ran", checks_run, report->group_count - CAUSE_CHECK);
  message_set(values, "%s (%s), %.2f s, %.1f MB/s%s%s", ENGINE_NAMES[ingest->engine.kind],
              ingest->engine.description, statistics->seconds,
              compute_megabytes_per_second(statistics),
              ingest->engine.gpu_failed ? "; fell back to the CPU after a GPU failure: " : "",
              ingest->engine.gpu_failed ? ingest->engine.gpu_error.text : "");
}

static void append_escaped_string(Buffer *text, const char *raw) {
  append_escaped(text, raw, strlen(raw));
}

void append_group_title(Buffer *text, const FindingGroup *group) {
  buffer_printf(text, "%s%s", CAUSE_TITLES[group->cause], group->check ? ": " : "");
  if (group->check) append_escaped_string(text, group->check);
}

void append_finding_location(Buffer *text, const Finding *finding, bool include_package) {
  include_package = include_package && finding->package;
  if (include_package) append_escaped_string(text, finding->package);
  if (include_package && finding->path) buffer_append_string(text, "/");
  if (finding->path) append_escaped_string(text, finding->path);
  if (finding->line) buffer_printf(text, finding->path ? ":%u" : " line %u", finding->line);
  if (finding->line && finding->col) buffer_printf(text, ":%u", finding->col);
}

void append_source_text(Buffer *text, const char *source, size_t size) {
  for (const char *tab; (tab = memchr(source, '\t', size)); source = tab + 1) {
    append_escaped(text, source, (size_t)(tab - source));
    buffer_append_string(text, " ");
    size -= (size_t)(tab + 1 - source);
  }
  append_escaped(text, source, size);
}

static void append_detail(Buffer *text, const char *indent, const char *label, const char *value) {
  if (!value) return;
  buffer_printf(text, "%s%-10s ", indent, label);
  append_escaped_string(text, value);
  buffer_append_string(text, "\n");
}

void append_finding_details(Buffer *text, const FindingGroup *group, const Finding *finding,
                            const char *indent) {
  if (finding->source) {
    buffer_printf(text, "%s%-10s ", indent, "source");
    append_source_text(text, finding->source, finding->source_size);
    buffer_append_string(text, "\n");
  }
  append_detail(text, indent, get_expected_label(group), finding->expected);
  append_detail(text, indent, "current", finding->actual);
  append_detail(text, indent, "reproduce", finding->command);
}

void append_finding(Buffer *text, const FindingGroup *group, const Finding *finding) {
  buffer_append_string(text, "  ");
  size_t start = text->size;
  append_finding_location(text, finding, true);
  if (text->size > start && *finding->message) buffer_append_string(text, ": ");
  append_escaped_string(text, finding->message);
  buffer_append_string(text, "\n");
  append_finding_details(text, group, finding, "    ");
}

const char *const CHANGE_TITLES[CHANGE_KIND_COUNT] = {
    [CHANGE_PACKAGE_ADDED] = "package added",
    [CHANGE_PACKAGE_REMOVED] = "package removed",
    [CHANGE_PACKAGE_CHANGED] = "package changed",
    [CHANGE_FILE_ADDED] = "file added",
    [CHANGE_FILE_REMOVED] = "file removed",
    [CHANGE_FILE_CHANGED] = "file changed",
    [CHANGE_TOKENS] = "tokens differ",
};

void append_changed_path(Buffer *text, const InputChange *change) {
  append_finding_location(text, &(Finding){change->package, .path = change->path}, true);
  if (change->file_count)
    buffer_printf(text, " (%s)", format_count(change->file_count, "file").text);
  if (!change->old_package) return;
  buffer_append_string(text, " (was ");
  append_escaped_string(text, change->old_package);
  buffer_printf(text, ")");
}

size_t count_package_findings(const FindingGroup *group, size_t first) {
  const char *package = group->findings[first].package;
  size_t end = first + 1;
  for (; end < group->listed_count; end++) {
    const char *other = group->findings[end].package;
    if (other != package && (!other || !package || strcmp(other, package) != 0)) break;
  }
  return end - first;
}

void append_markup(Buffer *page, Buffer *escaped, const char *suffix) {
  static const char *const ENTITIES[256] = {
      ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"};
  page->failed |= escaped->failed;
  for (size_t i = 0; i < escaped->size; i++) {
    const uint8_t *cursor = escaped->bytes + i;
    bool has_prefix = cursor[0] == 0xEF && i + 2 < escaped->size && cursor[1] == 0xBF;
    if (ENTITIES[*cursor]) {
      buffer_append_string(page, ENTITIES[*cursor]);
    } else if (has_prefix && cursor[2] >= 0xBE) { // U+FFFE and U+FFFF are invalid in XML
      buffer_append_string(page, cursor[2] == 0xBE ? "\\ufffe" : "\\uffff");
      i += 2;
    } else {
      buffer_append(page, cursor, 1);
    }
  }
  escaped->size = 0;
  buffer_append_string(page, suffix);
}

void append_markup_text(Buffer *page, const char *text, const char *suffix) {
  SCOPED(buffer_free) Buffer escaped = {};
  append_escaped_string(&escaped, text);
  append_markup(page, &escaped, suffix);
}
