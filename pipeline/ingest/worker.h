// The CPU's ingest path. A worker adds the sources whose keys are new to one batch per language,
// and converts each full batch into encoded segments.
#pragma once

#include "pipeline/ingest/engine_report.h"
#include "pipeline/ingest/hash_backlog.h"
#include "pipeline/ingest/input_scheduler.h"
#include "pipeline/ingest/segment_queue.h"
#include "store/write/writer.h"

// Lexing needs many times a source's size in memory, so larger sources are lexed one at a time, on
// the CPU, and their memory is freed afterwards.
enum { OVERSIZE_SOURCE_BYTES = 32 << 20 };

// What the threads of one run share.
typedef struct {
  Writer *writer;
  SegmentQueue *queue;
  InputScheduler *scheduler;
  atomic_uint_fast64_t engine_bytes[ENGINE_COUNT], fallback_sources, fallback_bytes;
  Buffer unlexed_keys; // the Digest of each claimed source that exhausted memory
} IngestContext;

// A batch being filled, and the store's metadata for each of its sources.
typedef struct {
  Batch batch;
  SourceInfo *infos;
  size_t info_capacity;
  double start_time; // time at which the first source was added
} BatchBuilder;

// Zero it, then set the first three members. Its buffers are reused across runs.
typedef struct {
  IngestContext *context; // of the current run
  EngineKind engine_kind;
  bool is_gpu_fallback; // its batches count as passed on by the GPU

  HashBacklog backlog;
  Engine *engine;
  BatchBuilder builders[LANGUAGE_COUNT];
  SegmentEncoder *encoder;
} IngestWorker;

// Interrupts the inputs of any deferred sources.
void worker_free(IngestWorker *worker);

// Sets is_new[i] for exactly one claim of each key that is not stored, and adds the number of such
// sources to `*new_count`. The caller must then encode them.
Status claim_sources(Writer *writer, const Source *sources, size_t count, bool *is_new,
                     uint64_t *new_count, Message *message);

// Copies a claimed source into a batch, and encodes the batch if it is full.
Status worker_add_source(IngestWorker *worker, const Source *source, Message *message);

// Hashes, claims and adds the sources of `item`, now or in a later call or flush.
// A large source that exhausts memory becomes a problem of its input.
Status worker_process(IngestWorker *worker, WorkItem *item, Message *message);

// Encodes and enqueues the deferred sources and partial batches that are at least `min_age_seconds`
// old.
Status worker_flush(IngestWorker *worker, double min_age_seconds, Message *message);

bool contains_oversize_source(const ReadBuffer *buffer);
