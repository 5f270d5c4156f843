#include "kernels/engine.h"

#include "kernels/cpu/interner.h"
#include "kernels/cpu/lexer.h"
#include "kernels/cuda/interner.h"
#include "reference/reference.h"

#include <stdlib.h>

const char *const ENGINE_NAMES[ENGINE_COUNT] = {"cuda", "cpu", "reference"};

struct Engine {
  EngineKind kind;
  EngineMode mode;

  // A CUDA engine also uses these, for batches that fall back to the CPU.
  Tokens tokens;
  CpuInterner interner;

  CudaLexer cuda_lexer;
  CudaInterner cuda_interner;
  Tokens downloaded_tokens;
  CpuFallbackCounts fallback_counts;
};

Status engine_open(EngineKind kind, Engine **result, Message *message) {
  *result = nullptr;
  SCOPED_POINTER(engine_close) Engine *engine = calloc(1, sizeof *engine);
  if (!engine) return fail_no_memory(message);
  engine->kind = kind;
  if (kind == ENGINE_CUDA) TRY(cuda_lexer_open(&engine->cuda_lexer, message));
  *result = take_pointer(&engine);
  return STATUS_OK;
}

void engine_close(Engine *engine) {
  if (!engine) return;
  tokens_free(&engine->tokens);
  interner_free(&engine->interner);
  cuda_interner_free(&engine->cuda_interner, &engine->cuda_lexer);
  cuda_lexer_close(&engine->cuda_lexer);
  free(engine);
}

void engine_set_mode(Engine *engine, EngineMode mode) {
  engine->mode = mode;
  engine->cuda_lexer.use_max_groups = mode.large_batch;
  if (engine->kind == ENGINE_CUDA)
    stream_set_checks(engine->cuda_lexer.stream, mode.poison, mode.use_graph);
}

static const CpuLexer *select_cpu_lexer(const Engine *engine) {
  size_t rank = engine->mode.narrow_vectors && get_cpu_lexer(1);
  while (engine->mode.portable && get_cpu_lexer(rank + 1)) rank++;
  return get_cpu_lexer(rank);
}

const char *engine_get_description(const Engine *engine) {
  switch (engine->kind) {
  case ENGINE_CUDA: return stream_get_description(engine->cuda_lexer.stream);
  case ENGINE_CPU: return select_cpu_lexer(engine)->name;
  default: return "scalar";
  }
}

size_t engine_get_batch_bytes(EngineKind kind) {
  return (size_t)SEGMENT_BYTES * (kind == ENGINE_CUDA ? 4 : 1);
}

// Leaves the tokens in GPU memory if `*on_device`, and otherwise in engine->tokens.
static Status lex_batch(Engine *engine, const Batch *batch, bool *on_device, Message *message) {
  *on_device = false;
  if (engine->kind == ENGINE_CUDA) {
    bool needs_cpu_fallback;
    cuda_lexer_upload(&engine->cuda_lexer, batch);
    TRY(cuda_lexer_run(&engine->cuda_lexer, &needs_cpu_fallback, message));
    *on_device = !needs_cpu_fallback;
    if (*on_device) return STATUS_OK;
    engine->fallback_counts.sources += batch->source_count;
    for (size_t i = 0; i < batch->source_count; i++)
      engine->fallback_counts.bytes += batch->sources[i].length;
  }
  if (engine->mode.poison) tokens_poison(&engine->tokens);
  if (engine->kind == ENGINE_REFERENCE) return reference_tokenize(batch, &engine->tokens, message);
  return select_cpu_lexer(engine)->tokenize(batch, &engine->tokens, message);
}

Status engine_tokenize(Engine *engine, const Batch *batch, const Tokens **tokens,
                       Message *message) {
  bool on_device;
  TRY(lex_batch(engine, batch, &on_device, message));
  *tokens = on_device ? &engine->downloaded_tokens : &engine->tokens;
  return on_device ? cuda_lexer_fetch(&engine->cuda_lexer, &engine->downloaded_tokens, message)
                   : STATUS_OK;
}

Status engine_intern(Engine *engine, const Batch *batch, const InternedSegment **segments,
                     Message *message) {
  const CpuLexer *lexer = select_cpu_lexer(engine);
  if (engine->kind == ENGINE_CPU)
    return interner_run(&engine->interner, lexer, batch, nullptr, segments, message);
  bool on_device;
  TRY(lex_batch(engine, batch, &on_device, message));
  if (on_device)
    return cuda_interner_run(&engine->cuda_interner, &engine->cuda_lexer, batch, segments, message);
  return interner_run(&engine->interner, lexer, batch, &engine->tokens, segments, message);
}

CpuFallbackCounts engine_get_fallback_counts(const Engine *engine) {
  return engine->fallback_counts;
}
