// A regression run: tokenizes a corpus from scratch, audits it, and compares it with a baseline.
//
//   RegressRequest request = {.baseline = "baseline.db", .ingest = ..., .jobs = core_count()};
//   SCOPED(regression_free) RegressionReport report = {};
//   TRY(regress_run(&request, &report, message));
//   if (regression_count_findings(&report)) ...
//
//   ingest -> audit -> compare -> measure -> checks -> keep, accept
//
// Neither findings nor a rejected `accept` make the call fail. Errors that can be detected in
// advance are reported before any input is read.
#pragma once

#include "pipeline/regress/regression_report.h"

typedef struct {
  const char *baseline;
  const char *output_database;  // where to keep the current database; null to delete it
  const char *checks_directory; // a directory, or null
  bool accept;

  IngestRequest ingest; // its `database` is not used
  int engine;           // an EngineKind, or ENGINE_AUTO
  size_t jobs;

  // The metrics file that `measure` applies to a database. If null, the baseline's metrics apply.
  const char *metrics_text;
  Status (*measure)(void *context, const char *database, Message *message);

  // Either may be null.
  void (*on_metrics_note)(void *context, const char *text);
  void (*on_audit_progress)(void *context, const AuditSummary *summary);
  void *context;
} RegressRequest;

// `report` must be freed even after a failure.
Status regress_run(const RegressRequest *request, RegressionReport *report, Message *message);
