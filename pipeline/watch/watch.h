// The watch service: ingests the archives that appear in a directory, until the stop flag is set.
//
//   WatchRequest request = {.directory = "incoming", .settle_seconds = 2, .ingest = ...};
//   TRY(watch_run(&request, message));
//
// It has no persistent state. At startup every archive is passed to the pipeline, which skips those
// already in the database. An unreadable archive is retried when it changes. The database is locked
// only while archives are being stored, and the engines stay open throughout. On a local file
// system the database is in WAL mode until the service stops, so that readers do not delay it.
#pragma once

#include "pipeline/ingest/pipeline.h"

typedef enum {
  WATCH_STARTED,      // the database and the engines are ready
  WATCH_IGNORED,      // `path` is skipped; `text` is the reason
  WATCH_FAILED,       // `path` exceeds a memory or size limit; `text` is the error
  WATCH_PART_REMOVED, // the package `text` was a part of the .dsc at `path`
  WATCH_BLOCKED,      // a reader that began before the service delays its commits until it ends
  WATCH_RETRYING,     // `text` is a transient error; the work will be retried
  WATCH_GPU_LOST,     // `text` is the error; the CPU engine continues
} WatchEventKind;

// Valid until the callback returns.
typedef struct {
  WatchEventKind kind;
  const char *path, *text;
} WatchEvent;

typedef struct {
  const char *directory;
  double settle_seconds; // how long a file must be unchanged before it is ingested
  IngestRequest ingest;  // `inputs` is unused; `options.stop` is required; reports each archive
  int engine;            // an EngineKind, or ENGINE_AUTO
  size_t jobs;
  void (*on_event)(void *context, const WatchEvent *event); // receives `ingest.context`
} WatchRequest;

// Returns STATUS_OK once stopped. Retries after a busy database, a full disk or a missing
// directory; fails on errors that need an operator or a restart.
Status watch_run(const WatchRequest *request, Message *message);
