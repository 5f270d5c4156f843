// Ingests inputs into a database: unpack, hash, batch, lex, compress, write.
//
//   IngestRequest request = {.database = "tokens.db", .inputs = ..., .options = INGEST_DEFAULTS};
//   TRY(pipeline_run_once(ENGINE_AUTO, core_count(), &request, &summary, message));
//
//   inputs -> scheduler -> worker: hash, batch, lex, compress -> segment queue -> calling thread,
//                       -> worker: ...                        ->                  which writes
//
// One worker processes a batch from filling to compression, so it stays in that core's cache.
// Memory grows with the worker count and the largest source, not with the corpus. A Pipeline reuses
// its engines and buffers across runs; the database is open, and locked, only during a run.
#pragma once

#include "base/cleanup.h"
#include "ingest/plan.h"
#include "ingest/reader.h"
#include "pipeline/ingest/engine_report.h"
#include "store/write/writer.h"

typedef enum {
  EVENT_STORED,     // `published` has been committed to the database
  EVENT_UNCHANGED,  // `input` was skipped
  EVENT_FAILED,     // `input` could not be read; `text` is the reason
  EVENT_PROBLEM,    // `input` was read, but with this `problem`
  EVENT_RENAMED,    // the default name of `input` was in use, so it has a longer one
  EVENT_DUPLICATE,  // `input` was skipped as a duplicate of another
  EVENT_WAITING,    // waiting for the database; `text` is the reason
  EVENT_METRICS,    // `text` says which metrics were computed, or are missing
  EVENT_SUPERSEDED, // `package` is older than package `text`: `input` was skipped or, if that is
                    // null, the package was removed
} IngestEventKind;

// Valid until the callback returns.
typedef struct {
  IngestEventKind kind;
  const Input *input;
  const PublishedPackage *published;
  const InputProblem *problem;
  const char *text, *package;
} IngestEvent;

typedef struct {
  size_t inputs_done, input_count;
  uint64_t file_count, bytes; // of the sources read so far
  double fraction;            // of the total input size, or negative if that is unknown
} IngestProgress;

typedef struct {
  const char *database;
  IngestPlanRequest inputs; // except `stored`, which the pipeline sets
  IngestOptions options;    // `stop` ends the run with STATUS_INTERRUPTED
  bool force;               // do not skip unchanged packages or reuse an earlier run's tokens
  bool keep_latest;         // see retention.h
  double timeout_seconds;   // how long to wait for another writer
  bool has_reader_timeout;  // see WriterOptions
  WalLock *wal_lock;        // see WriterOptions

  // Either may be null. They are called from any thread, but never concurrently.
  void (*on_event)(void *context, const IngestEvent *event);
  void (*on_progress)(void *context, const IngestProgress *progress); // ten times a second
  void *context;
} IngestRequest;

typedef struct {
  size_t stored_count, unchanged_count, failed_count; // package counts
  size_t incomplete_count;                           // stored packages that lack an unreadable file
  uint64_t files_lexed, files_reused, files_ignored; // including those of unchanged packages
  uint64_t bytes, token_count;                       // of the stored packages
  uint64_t input_problems;
  size_t retained_count; // failed inputs that were readable, but lacked stored files
  size_t superseded_count, removed_count; // inputs and stored packages that `keep_latest` dropped
  size_t emptied_count;                   // packages that `force` replaced with no files
  IgnoredKinds ignored_kinds;             // of directories, and of the inputs that were read
  uint64_t lexical_errors, invalid_utf8;  // number of affected files
  double seconds;
  EngineReport engine;
} IngestSummary;

typedef struct Pipeline Pipeline;

// `engine` is an EngineKind or ENGINE_AUTO.
Status pipeline_open(int engine, size_t jobs, Pipeline **result, Message *message);
void pipeline_close(Pipeline *pipeline);
DEFINE_POINTER_CLEANUP(Pipeline, pipeline_close)

// See engine_pool_warm_up.
Status pipeline_warm_up(Pipeline *pipeline, Message *message);

// An unreadable input does not fail the run: it produces an event, a `problems` row and a count in
// `summary`. After a failure, `summary` describes what was stored until then. A run that is
// rejected, for bad usage or an unavailable engine, leaves no new database file.
Status pipeline_run(Pipeline *pipeline, const IngestRequest *request, IngestSummary *summary,
                    Message *message);

// Opens, runs and closes a pipeline. Faster than the three calls, as workers free memory early.
Status pipeline_run_once(int engine, size_t jobs, const IngestRequest *request,
                         IngestSummary *summary, Message *message);
