// Runs SQL checks and rules on the current database and on the baseline, and records the new rows.
//
//   SCOPED(checks_free) CheckList checks = {};
//   TRY(checks_load("checks", &checks, message));
//   TRY(checks_run(&checks, &options, &report, message));
#pragma once

#include "pipeline/regress/regression_report.h"
#include "pipeline/rules/rule.h"

typedef struct {
  const char *path;
  const char *name;       // path relative to the directory, without ".sql"
  const char *sql;        // null if the file could not be read
  const char *read_error; // the read error, if `sql` is null
} SqlCheck;

// A zeroed CheckList is empty.
typedef struct {
  SqlCheck *checks;
  size_t count, capacity;
  RuleSet rules; // a rule file that is invalid is an unreadable check instead
  Arena strings;
} CheckList;

// Loads the .sql and rule files under `directory` recursively, in name order, skipping hidden
// entries. If there is none, the list has one unreadable check, so that the run fails.
Status checks_load(const char *directory, CheckList *list, Message *message);
void checks_free(CheckList *list);

typedef struct {
  const char *baseline; // null if there is none yet
  const char *current;
  size_t jobs;
  const atomic_bool *stop; // may be null
} CheckOptions;

// Compares the `problems` tables in the same way, then adds one group per check and rule. A check
// that cannot run is a finding, and does not make the call fail.
Status checks_run(const CheckList *list, const CheckOptions *options, RegressionReport *report,
                  Message *message);
