// The Markdown report, short enough to paste into a ticket. Untrusted text appears only in code
// spans and code blocks, where it cannot produce formatting, links or mentions.
#include "cli/report/report.h"

enum {
  MAX_MARKDOWN_FINDINGS = 20, // per group
  MAX_MARKDOWN_PACKAGE_FINDINGS = 10,
  MAX_MARKDOWN_CHANGES = 20,
  MAX_MARKDOWN_BYTES = 50000, // then only counts are added; GitHub's limit is 65,536 characters
};

// Appends `text`, one escaped line, as a code span that its backticks cannot close. Clears `text`.
static void append_span(Buffer *out, Buffer *text) {
  size_t fence_length = 1;
  for (size_t i = 0, run_length = 0; i < text->size; i++) {
    run_length = text->bytes[i] == '`' ? run_length + 1 : 0;
    fence_length = max_size(fence_length, run_length + 1);
  }
  for (size_t i = 0; i < fence_length; i++) buffer_append_string(out, "`");
  if (fence_length > 1 || !text->size) buffer_append_string(out, " ");
  buffer_append(out, text->bytes, text->size);
  if (fence_length > 1) buffer_append_string(out, " ");
  for (size_t i = 0; i < fence_length; i++) buffer_append_string(out, "`");
  out->failed |= text->failed;
  text->size = 0;
}

static void append_raw_span(Buffer *out, Buffer *text, const char *raw) {
  append_escaped(text, raw, strlen(raw));
  append_span(out, text);
}

static void append_item(Buffer *out, Buffer *text, const FindingGroup *group,
                        const Finding *finding) {
  buffer_append_string(out, "- ");
  append_finding_location(text, finding, false);
  if (text->size) {
    append_span(out, text);
    buffer_append_string(out, *finding->message ? ": " : "");
  }
  if (*finding->message) append_raw_span(out, text, finding->message);
  buffer_append_string(out, "\n");
  if (!finding->source && !finding->expected && !finding->command) return;
  buffer_append_string(out, "  ```text\n");
  append_finding_details(out, group, finding, "  ");
  buffer_append_string(out, "  ```\n");
}

static void append_findings(Buffer *out, Buffer *text, const FindingGroup *group) {
  size_t item_count = 0;
  for (size_t first = 0, count; first < group->listed_count; first += count) {
    if (item_count >= MAX_MARKDOWN_FINDINGS || out->size >= MAX_MARKDOWN_BYTES) break;
    count = count_package_findings(group, first);
    buffer_append_string(out, "\n");
    if (group->findings[first].package) {
      buffer_append_string(out, "#### ");
      append_raw_span(out, text, group->findings[first].package);
      buffer_append_string(out, "\n\n");
    }
    size_t end = first + min_size(count, MAX_MARKDOWN_PACKAGE_FINDINGS);
    for (size_t i = first; i < end && out->size < MAX_MARKDOWN_BYTES; i++, item_count++)
      append_item(out, text, group, &group->findings[i]);
  }
  if (item_count < group->listed_count)
    buffer_printf(out, "\nAnd %s more.\n", format_number(group->count - item_count).text);
}

static void append_group(Buffer *out, Buffer *text, const FindingGroup *group) {
  buffer_printf(out, "\n### %s", CAUSE_TITLES[group->cause]);
  if (group->check) {
    buffer_append_string(out, ": ");
    append_raw_span(out, text, group->check);
  }
  buffer_printf(out, " (%s)\n", format_number(group->count).text);
  append_findings(out, text, group);
}

static void append_input_changes(Buffer *out, Buffer *text, const RegressionReport *report) {
  buffer_printf(out, "\n### Input changes\n\n%s\n%s", summarize_input_changes(report).text,
                report->change_count ? "\n" : "");
  size_t item_count = 0, limit = min_size(report->listed_change_count, MAX_MARKDOWN_CHANGES);
  for (; item_count < limit && out->size < MAX_MARKDOWN_BYTES; item_count++) {
    const InputChange *change = &report->changes[item_count];
    buffer_printf(out, "- %s: ", CHANGE_TITLES[change->kind]);
    append_changed_path(text, change);
    append_span(out, text);
    buffer_append_string(out, "\n");
  }
  if (item_count < report->change_count)
    buffer_printf(out, "- and %s more\n", format_number(report->change_count - item_count).text);
  if (!report->notes.count) return;
  buffer_printf(out, "\n### New informational problems (%s)\n",
                format_number(report->notes.count).text);
  append_findings(out, text, &report->notes);
}

void render_markdown(Buffer *out, const RegressionReport *report) {
  SCOPED(buffer_free) Buffer text = {};
  buffer_printf(out, "## lexmill regress: %s\n\n%s\n\n- **Started:** %s\n- **Baseline:** ",
                REGRESSION_OUTCOME_TITLES[get_regression_outcome(report)],
                format_outcome_reason(report).text, report->statistics.started_at);
  append_raw_span(out, &text, report->baseline);
  buffer_append_string(out, "\n");
  Message coverage[COVERAGE_FIELD_COUNT];
  format_coverage(report, coverage);
  for (int i = 0; i < COVERAGE_FIELD_COUNT; i++)
    buffer_printf(out, "- **%s:** %s\n", COVERAGE_LABELS[i], coverage[i].text);
  for (size_t i = 0; i < report->group_count; i++)
    if (report->groups[i].count) append_group(out, &text, &report->groups[i]);
  append_input_changes(out, &text, report);
}
