// Converts the events of the ingest, the audit and the comparison into the findings and input
// changes of a RegressionReport.
#pragma once

#include "base/map.h"
#include "pipeline/regress/regression_report.h"

typedef struct PendingProblem PendingProblem;

// The context of the three callbacks below.
typedef struct {
  RegressionReport *report;
  const IngestRequest *ingest; // the caller's original request
  const char *baseline_path;   // resolved path, for reproduction commands
  const char *output_path;     // likewise for the current database; null if it is not kept
  Snapshot current;            // open during the audit and the comparison
  Map unreadable_packages;     // names of the packages that could not be read completely
  Map superseded_packages;     // names of those that --keep latest dropped
  PendingProblem *problems;    // findings only if the baseline has files at their paths
  size_t problem_count, problem_capacity;
} FindingCollector;

void finding_collector_free(FindingCollector *collector);

// Adds a finding for each problem of the ingest that makes files of `baseline` unreadable.
Status collect_lost_files(FindingCollector *collector, Snapshot *baseline, Message *message);

// Also forwards `event` to `ingest->on_event`.
void collect_ingest_event(void *context, const IngestEvent *event);
void collect_audit_finding(void *context, const AuditFinding *audit_finding);
Status collect_database_change(void *context, const DatabaseChange *change, Message *message);
