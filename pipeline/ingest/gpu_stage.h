// Collects the workers' sources in large pinned buffers, each of which one thread takes through the
// GPU. The workers then only unpack.
//
//   gpu_stage_start(stage);
//   gpu_stage_set_context(stage, &context);
//   ... on any worker: if (gpu_stage_is_active(stage)) TRY(gpu_stage_add(stage, &item, message))
//   ... TRY(gpu_stage_flush(stage, message));
//
// Several buffers are in flight at once, because hashing and compressing have a high latency but
// occupy little of the GPU. All functions are thread-safe.
#pragma once

#include "pipeline/ingest/worker.h"

typedef struct GpuStage GpuStage;

// If `is_required`, the stage is active from the start and a GPU failure is an error. Otherwise it
// is active only while the GPU works, and the CPU encodes what was staged at a failure.
Status gpu_stage_open(bool is_required, size_t worker_count, GpuStage **result, Message *message);
void gpu_stage_close(GpuStage *stage);

// Initializes the GPU in the background. Later calls do nothing.
void gpu_stage_start(GpuStage *stage);
// Waits for that initialization, and returns its error if the GPU is required.
Status gpu_stage_await(GpuStage *stage, Message *message);

// Begins a run. No batch may be in flight.
void gpu_stage_set_context(GpuStage *stage, IngestContext *context);
bool gpu_stage_is_active(const GpuStage *stage);

// Copies the sources of `item`, none of which may be oversize, and retains its input until they are
// hashed. Waits while every buffer is in flight. Also returns an earlier batch's error.
Status gpu_stage_add(GpuStage *stage, WorkItem *item, Message *message);

// Waits until every staged source has been encoded and enqueued.
Status gpu_stage_flush(GpuStage *stage, Message *message);

// Frees the buffers in the background. Only the report and gpu_stage_close may follow.
void gpu_stage_stop(GpuStage *stage);

// Fills the GPU's part of `report`, whose `kind` is set. An error is reported once.
void gpu_stage_take_report(GpuStage *stage, EngineReport *report);
