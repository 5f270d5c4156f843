// The common interface of the three lexers, which produce identical results.
//
//   SCOPED_POINTER(engine_close) Engine *engine = nullptr;
//   TRY(engine_open(ENGINE_CPU, &engine, message));
//   const Tokens *tokens;
//   TRY(engine_tokenize(engine, &batch, &tokens, message));
//
// An Engine is not thread-safe; open one per worker. CUDA engines share a context and have one
// stream each, so one worker's copies overlap another's kernels. Results are owned by the engine
// and are valid until its next call. A CUDA call that fails with STATUS_ENGINE produces no result,
// and the caller may retry the batch on another engine.
#pragma once

#include "base/cleanup.h"
#include "base/columns.h"

typedef enum { ENGINE_CUDA, ENGINE_CPU, ENGINE_REFERENCE, ENGINE_COUNT } EngineKind;
extern const char *const ENGINE_NAMES[ENGINE_COUNT];

typedef struct Engine Engine;

// Engine options for tests.
typedef struct {
  bool poison;         // pre-fill every output with a pattern, to detect missing writes
  bool use_graph;      // CUDA: launch through a captured graph
  bool large_batch;    // CUDA: partition the work as for a multi-gigabyte batch
  bool narrow_vectors; // CPU: skip the processor's widest vector instruction set
  bool portable;       // CPU: use no instruction beyond the architecture's baseline
} EngineMode;

// Fails with STATUS_ENGINE, and the reason, if the build or the host does not support `kind`. The
// first CUDA engine of a process initializes the driver, which takes about 0.25 s.
Status engine_open(EngineKind kind, Engine **result, Message *message);
void engine_close(Engine *engine);
DEFINE_POINTER_CLEANUP(Engine, engine_close)

void engine_set_mode(Engine *engine, EngineMode mode);

// The instruction set or device, such as "AVX2" or "NVIDIA H100 80GB HBM3, driver 13.0".
const char *engine_get_description(const Engine *engine);

// The batch size at which the engine is fastest. Any size gives correct results.
size_t engine_get_batch_bytes(EngineKind kind);

// Tokenizes, scans and compacts.
Status engine_tokenize(Engine *engine, const Batch *batch, const Tokens **tokens, Message *message);

// Like engine_tokenize, and also interns the tokens: `segments` has one element per batch segment.
Status engine_intern(Engine *engine, const Batch *batch, const InternedSegment **segments,
                     Message *message);

// The sources and bytes in the batches for which a CUDA engine has fallen back to the CPU since it
// was opened. kernels/cuda/lexer.h lists the conditions.
typedef struct {
  uint64_t sources, bytes;
} CpuFallbackCounts;
CpuFallbackCounts engine_get_fallback_counts(const Engine *engine);
