// The rows are written in one transaction. After a failure, close the writer to roll it back.
#pragma once

#include "pipeline/ingest/engine_report.h"
#include "query/expression/metrics.h"
#include "store/write/writer.h"

typedef struct {
  int engine; // an EngineKind, or ENGINE_AUTO
  size_t jobs;
  bool replace;                         // also delete the rows of metrics with other names
  const atomic_bool *stop;              // may be null
  void (*on_progress)(double fraction); // called on the caller's thread; may be null
  const char *text;                     // the source of the metrics, which measure_run stores
} MeasureRequest;

typedef struct {
  EngineKind engine;
  Message fallback; // why `auto` selected the GPU and then fell back to the CPU; otherwise empty
  uint64_t file_count, token_count;
} MeasureReport;

// The metrics must have passed validation.
Status measure_run(const Metrics *metrics, const MeasureRequest *request, Writer *writer,
                   MeasureReport *report, Message *message);

// Inserts the values of `files`, which must have none for these metrics, and does not commit.
Status measure_files(const Metrics *metrics, const MeasureRequest *request, Database *database,
                     const IdList *files, Message *message);
