// Console output of a regression run, for a terminal or for cron's email.
#include "cli/report/report.h"

enum { MAX_CONSOLE_FINDINGS = 20 }; // per group

static void append_group(Buffer *text, const FindingGroup *group) {
  append_group_title(text, group);
  buffer_printf(text, " (%s)\n", format_number(group->count).text);
  size_t displayed_count = min_size(group->listed_count, MAX_CONSOLE_FINDINGS);
  for (size_t i = 0; i < displayed_count; i++) append_finding(text, group, &group->findings[i]);
  if (group->listed_count > displayed_count)
    buffer_printf(text, "  and %s more; see --report\n",
                  format_number(group->count - displayed_count).text);
}

void print_regression_report(const RegressionReport *report) {
  SCOPED(buffer_free) Buffer text = {};
  for (size_t i = 0; i < report->group_count; i++)
    if (report->groups[i].count) append_group(&text, &report->groups[i]);
  progress_clear();
  if (text.size) fwrite(text.bytes, 1, text.size, stdout);
  fflush(stdout);

  Message coverage[COVERAGE_FIELD_COUNT];
  format_coverage(report, coverage);
  for (int i = 0; i < COVERAGE_FIELD_COUNT; i++)
    print_line(stderr, "%s:%*s%s", COVERAGE_LABELS[i], 9 - (int)strlen(COVERAGE_LABELS[i]), "",
               coverage[i].text);
  print_line(stderr, "Changes:  %s", summarize_input_changes(report).text);
  if (report->notes.count)
    print_line(stderr, "Notes:    %s in `problems`, informational only; the first is: %s",
               format_count(report->notes.count, "new row").text, report->notes.findings->message);
  print_line(stderr, "%s. %s", REGRESSION_OUTCOME_TITLES[get_regression_outcome(report)],
             format_outcome_reason(report).text);
}
