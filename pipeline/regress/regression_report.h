// The results of a regression run, from which every report format is generated. A zeroed
// RegressionReport is empty.
//
// Its strings contain raw user bytes, which must be escaped for display. Every count is exact, but
// a list stores only its first MAX_LISTED_ITEMS items.
#pragma once

#include "base/arena.h"
#include "pipeline/compare/compare.h"
#include "pipeline/ingest/pipeline.h"
#include "store/catalog/class_totals.h"

enum { MAX_LISTED_ITEMS = 10000 };

// X(id, machine-readable name, display title)
#define CAUSES(X)                                                                                  \
  X(EMPTY, "empty_run", "Empty run")                                                               \
  X(TOKENS, "tokens_differ", "Same bytes, different tokens")                                       \
  X(AUDIT, "audit_mismatch", "Audit mismatches")                                                   \
  X(MISSING_PACKAGE, "package_gone", "Missing packages")                                           \
  X(UNREADABLE, "unreadable", "Unreadable input")                                                  \
  X(LEXICAL, "lexical_error", "New lexical errors")                                                \
  X(BROKEN_CHECK, "check_failed", "Checks that failed to run")                                     \
  X(CHECK, "check", "Check")

#define AS_CAUSE(id, name, title) CAUSE_##id,
typedef enum { CAUSES(AS_CAUSE) } FindingCause;
#undef AS_CAUSE

extern const char *const CAUSE_NAMES[];
extern const char *const CAUSE_TITLES[];

// Any string except `message` may be null, and an unknown number is 0.
typedef struct {
  const char *package, *path;
  uint32_t line, col;
  const char *message;

  // The source line, or an excerpt of a long one around the column. It may contain NULs.
  const char *source;
  size_t source_size;
  size_t column_marker; // 1 + the offset of the column in `source`

  // The first differing token: in the baseline or the reference lexer, and in the current run.
  const char *expected, *actual;
  const char *command;  // reproduces the finding
  uint64_t fingerprint; // of a rule's finding; see RuleFinding
} Finding;

// The findings of one cause, or of one check.
typedef struct {
  FindingCause cause;
  const char *check;       // the check's name, for CAUSE_CHECK
  const char *severity;    // of a rule; null for any other group
  const char *skip_reason; // why the group was not evaluated; null if it was
  uint64_t count;          // new findings, which fail the run
  uint64_t known_count,
      cleared_count; // findings also in the baseline; findings only in the baseline
  Finding *findings; // sorted by package, path and line
  size_t listed_count, capacity;
} FindingGroup;

// A change in the input. It does not fail the run.
typedef struct {
  ChangeKind kind;
  const char *package, *path;
  uint64_t file_count;
  const char *old_package; // of a package that replaces another version; otherwise null
} InputChange;

typedef struct {
  const char *started_at, *engine;
  uint64_t package_count, file_count, bytes, token_count;
  uint64_t finding_count; // lexical errors and check rows, both known and new
  double seconds;         // of the ingest
} RunStatistics;

typedef struct {
  const char *baseline; // its path
  bool is_first_run;    // no baseline existed
  bool accepted;
  const char *rejection_reason; // why --accept was rejected, if it was

  RunStatistics statistics;
  RunStatistics *history; // of the previously accepted runs, oldest first
  size_t history_count, history_capacity;
  ClassTotals classes;
  IngestSummary ingest;
  AuditSummary audit;
  CompareTotals comparison;
  double seconds;

  FindingGroup *groups; // one per cause before CAUSE_CHECK, in order, then one per check
  size_t group_count, group_capacity;
  InputChange *changes;
  size_t listed_change_count, change_capacity;
  uint64_t change_count, version_change_count;
  FindingGroup notes; // new `problems` rows that are not regressions, such as invalid UTF-8

  Arena strings;
  bool out_of_memory; // sticky; the report is invalid once it is set
} RegressionReport;

void regression_free(RegressionReport *report);

// Returns the number of findings that fail the run.
uint64_t regression_count_findings(const RegressionReport *report);

// Appends `bytes` to `text`, escaping each NUL as \x00.
void append_escaping_nuls(Buffer *text, const uint8_t *bytes, size_t size);

// The functions below set `out_of_memory` if an allocation fails.

// Returns a copy of `text` owned by `report`, or null if `text` is null.
const char *regression_copy_string(RegressionReport *report, const char *text);
// Returns a copy of the contents of `text`, with NULs escaped, and empties `text`.
const char *regression_take_string(RegressionReport *report, Buffer *text);

// Invalidates pointers into `groups`.
void regression_add_group(RegressionReport *report, FindingCause cause, const char *check);

// Counts `finding`, and stores a copy unless the group's list is full. Returns the copy or null.
Finding *regression_add_finding(RegressionReport *report, FindingGroup *group, Finding finding);

// Sets the source line of `finding`, which may be null. A corrupt file is skipped without error.
Status regression_set_source_line(RegressionReport *report, Finding *finding, Snapshot *snapshot,
                                  int64_t file_id, Message *message);

void regression_add_change(RegressionReport *report, const DatabaseChange *change);

// Sorts each group's findings by package, path, line and column.
void regression_sort_findings(RegressionReport *report);
