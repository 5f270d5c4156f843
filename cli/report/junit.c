// The JUnit XML report: one test case per cause and per check, so that a CI server can track each
// across runs. The report has a failure if and only if the command fails.
#include "cli/report/report.h"

enum { MAX_JUNIT_FINDINGS = 1000 }; // per group; parsers reject a text node above 10 MB

typedef enum { JUNIT_PASSED, JUNIT_FAILED, JUNIT_SKIPPED, JUNIT_RESULT_COUNT } JunitResult;

static JunitResult get_case_result(const RegressionReport *report, const FindingGroup *group) {
  if (group->count && !report->accepted) return JUNIT_FAILED;
  return group->skip_reason ? JUNIT_SKIPPED : JUNIT_PASSED;
}

static void append_findings(Buffer *xml, Buffer *text, const FindingGroup *group, const char *end) {
  size_t displayed_count = min_size(group->listed_count, MAX_JUNIT_FINDINGS);
  for (size_t i = 0; i < displayed_count; i++) append_finding(text, group, &group->findings[i]);
  if (group->count > displayed_count)
    buffer_printf(text, "  %zu of %s are listed\n", displayed_count,
                  format_number(group->count).text);
  append_markup(xml, text, end);
}

static void append_case(Buffer *xml, Buffer *text, const RegressionReport *report,
                        const FindingGroup *group) {
  buffer_printf(xml, "    <testcase classname=\"lexmill.%s\" name=\"",
                group->check ? "checks" : "regress");
  append_markup_text(xml, group->check ? group->check : CAUSE_NAMES[group->cause], "\">");
  JunitResult result = get_case_result(report, group);
  if (result == JUNIT_SKIPPED) {
    buffer_printf(xml, "<skipped message=\"%s\"/>", group->skip_reason);
  } else if (result == JUNIT_FAILED) {
    buffer_printf(xml, "<failure type=\"%s\" message=\"%s\">\n", CAUSE_NAMES[group->cause],
                  format_count(group->count, "new finding").text);
    append_findings(xml, text, group, "</failure>");
  } else if (group->count) {
    buffer_printf(xml, "<system-out>Accepted:\n");
    append_findings(xml, text, group, "</system-out>");
  }
  buffer_printf(xml, "</testcase>\n");
}

void render_junit(Buffer *xml, const RegressionReport *report) {
  size_t results[JUNIT_RESULT_COUNT] = {};
  for (size_t i = 0; i < report->group_count; i++)
    results[get_case_result(report, &report->groups[i])]++;
  Message totals;
  message_set(&totals, "tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\" time=\"%.3f\"",
              report->group_count, results[JUNIT_FAILED], results[JUNIT_SKIPPED], report->seconds);
  buffer_printf(xml,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n"
                "  <testsuite name=\"lexmill regress\" %s timestamp=\"%.19s\">\n",
                totals.text, totals.text, report->statistics.started_at);
  SCOPED(buffer_free) Buffer text = {};
  for (size_t i = 0; i < report->group_count; i++)
    append_case(xml, &text, report, &report->groups[i]);

  buffer_printf(&text, "%s. %s\n%s\n", REGRESSION_OUTCOME_TITLES[get_regression_outcome(report)],
                format_outcome_reason(report).text, summarize_input_changes(report).text);
  buffer_printf(xml, "    <system-out>");
  append_markup(xml, &text, "</system-out>\n  </testsuite>\n</testsuites>\n");
}
