// The choice of an engine for a run, and the report of what each engine did.
#pragma once

#include "kernels/engine.h"

// Extends EngineKind: starts on the CPU, initializes the GPU in the background once enough work
// remains, and returns to the CPU if the GPU fails. An engine requested by name runs or fails.
enum { ENGINE_AUTO = ENGINE_COUNT };

typedef struct {
  EngineKind kind;                   // ENGINE_CUDA if the GPU lexed any batch
  char description[128];             // of that engine
  uint64_t bytes[ENGINE_COUNT];      // total size of the batches that each engine has lexed
  CpuFallbackCounts fallback_counts; // the part of bytes[ENGINE_CUDA] passed on to the CPU
  bool lacks_gpu_compressor;         // the host compressed the GPU's frames
  Message gpu_error;                 // why ENGINE_AUTO could not use the GPU; otherwise empty
  bool gpu_failed;                   // the GPU failed after it had started
} EngineReport;
