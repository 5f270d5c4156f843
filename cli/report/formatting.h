// Formatting shared by the regression report formats, and the escaping of untrusted text in them.
#pragma once

#include "base/cleanup.h"
#include "cli/terminal.h"
#include "pipeline/regress/regression_report.h"

typedef enum {
  REGRESSION_PASSED,
  REGRESSION_FAILED,
  REGRESSION_ACCEPTED,
  REGRESSION_REJECTED
} RegressionOutcome;
extern const char *const REGRESSION_OUTCOME_NAMES[];  // machine-readable
extern const char *const REGRESSION_OUTCOME_TITLES[]; // human-readable

RegressionOutcome get_regression_outcome(const RegressionReport *report);
static inline bool is_failure_outcome(RegressionOutcome outcome) {
  return outcome == REGRESSION_FAILED || outcome == REGRESSION_REJECTED;
}

// These return one-line summaries that contain no untrusted text.
Message format_outcome_reason(const RegressionReport *report);
Message summarize_input_changes(const RegressionReport *report);

// The lines of the coverage summary. The values contain no untrusted text.
enum { COVERAGE_FIELD_COUNT = 6 };
extern const char *const COVERAGE_LABELS[COVERAGE_FIELD_COUNT];
void format_coverage(const RegressionReport *report, Message values[COVERAGE_FIELD_COUNT]);

// The next three functions escape untrusted text with append_escaped.

// Appends a title such as "Packages gone" or "Check: no_gets".
void append_group_title(Buffer *text, const FindingGroup *group);
// Appends the known parts of path:line:col, preceded by the package if `include_package`.
void append_finding_location(Buffer *text, const Finding *finding, bool include_package);
// Appends a heading line and indented detail lines, each newline-terminated.
void append_finding(Buffer *text, const FindingGroup *group, const Finding *finding);

// Appends only the detail lines. No line starts with untrusted text.
void append_finding_details(Buffer *text, const FindingGroup *group, const Finding *finding,
                            const char *indent);

// Appends part of a source line, escaped, with each tab replaced by a space.
void append_source_text(Buffer *text, const char *source, size_t size);

// Returns the label for the origin of a finding's `expected` token.
static inline const char *get_expected_label(const FindingGroup *group) {
  return group->cause == CAUSE_AUDIT ? "reference" : "baseline";
}

extern const char *const CHANGE_TITLES[CHANGE_KIND_COUNT]; // such as "file added"
// Appends "package/path", "package (3 files)" or "package (was old_package)", escaped.
void append_changed_path(Buffer *text, const InputChange *change);

// Returns the number of consecutive findings from index `first` that have the same package.
size_t count_package_findings(const FindingGroup *group, size_t first);

// These escape text for an HTML or XML element or quoted attribute, and append `suffix` verbatim.
// The first takes the output of append_escaped and clears it; the second takes raw text.
void append_markup(Buffer *page, Buffer *escaped, const char *suffix);
void append_markup_text(Buffer *page, const char *text, const char *suffix);

static inline double compute_megabytes_per_second(const RunStatistics *statistics) {
  return statistics->seconds > 0 ? (double)statistics->bytes / 1e6 / statistics->seconds : 0;
}
