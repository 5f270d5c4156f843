// Records each input's result in the database and the run's summary, and notifies the caller.
#pragma once

#include "base/map.h"
#include "pipeline/ingest/input_scheduler.h"
#include "pipeline/ingest/pipeline.h"
#include "pipeline/ingest/retention.h"
#include "pipeline/ingest/stored_packages.h"

#include <pthread.h>

// The package names in use; see dataset_packages.c.
typedef struct {
  Map by_name, by_origin;
} DatasetNames;

typedef struct {
  const IngestRequest *request;
  Writer *writer;
  IngestPlan plan;
  Retention retention;
  IngestPlan round; // the inputs to read now; it owns nothing
  StoredPackageSet stored;

  pthread_mutex_t lock; // guards `summary` and serializes the request's callbacks
  IngestSummary *summary;
  DatasetNames dataset_names; // also guarded by `lock`
} IngestRecorder;

// Opens the database and plans the inputs against its packages. `recorder` must be closed even on
// failure, and must not be moved.
Status recorder_open(IngestRecorder *recorder, const IngestRequest *request, size_t jobs,
                     IngestSummary *summary, Message *message);
// If `was_rejected`, removes the database file if this run created it.
void recorder_close(IngestRecorder *recorder, bool was_rejected);

// Call it after the last result of `round`. Sets the next round, which is empty if none remains.
Status recorder_end_round(IngestRecorder *recorder, Message *message);

// Both are thread-safe.
Status recorder_add_result(IngestRecorder *recorder, const InputResult *result, Message *message);
void recorder_report_progress(IngestRecorder *recorder, const InputProgress *inputs);

// Computes the stored metrics for the new files. Call it after the last result.
Status recorder_update_metrics(IngestRecorder *recorder, size_t jobs, Message *message);
