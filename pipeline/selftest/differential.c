#include "pipeline/selftest/differential.h"

#include "reference/reference.h"

enum { REFERENCE_VARIANT = ENGINE_VARIANT_COUNT - 1 };

const EngineVariant ENGINE_VARIANTS[ENGINE_VARIANT_COUNT] = {
    {"direct launch", ENGINE_CUDA, {.poison = true}},
    {"replayed graph", ENGINE_CUDA, {.poison = true, .use_graph = true, .large_batch = true}},
    {"vectorised", ENGINE_CPU, {.poison = true}},
    {"narrower vectors", ENGINE_CPU, {.poison = true, .narrow_vectors = true}},
    {"portable", ENGINE_CPU, {.poison = true, .portable = true}},
    [REFERENCE_VARIANT] = {"interning", ENGINE_REFERENCE, {.poison = true}},
};

Status differential_test_open(DifferentialTest *test, EngineSet engines, Message *message) {
  for (size_t i = 0; i < ENGINE_VARIANT_COUNT; i++) {
    if (!(engines >> ENGINE_VARIANTS[i].kind & 1)) continue;
    TRY(engine_open(ENGINE_VARIANTS[i].kind, &test->engines[i], message));
    engine_set_mode(test->engines[i], ENGINE_VARIANTS[i].mode);
    // One variant compresses on the GPU, if nvCOMP is installed.
    CudaEncoderOptions options = {.skip_compression = !ENGINE_VARIANTS[i].mode.use_graph,
                                  .poison = true};
    if (ENGINE_VARIANTS[i].kind == ENGINE_CUDA)
      TRY(cuda_encoder_open(options, &test->encoders[i], &(CudaEncoderInfo){}, message));
  }
  return engine_open(ENGINE_REFERENCE, &test->reference, message);
}

void differential_test_close(DifferentialTest *test) {
  for (size_t i = 0; i < ENGINE_VARIANT_COUNT; i++) {
    engine_close(test->engines[i]);
    cuda_encoder_close(test->encoders[i]);
  }
  engine_close(test->reference);
  tokens_free(&test->expected);
}

static Status test_variant(const DifferentialTest *test, size_t variant, const Batch *batch,
                           const InternedSegment *expected, DifferentialResult *result,
                           Message *message) {
  Engine *engine = test->engines[variant];
  uint64_t initial_fallback_bytes = engine_get_fallback_counts(engine).bytes;
  const Tokens *tokens;
  TRY(engine_tokenize(engine, batch, &tokens, message));
  if (ENGINE_VARIANTS[variant].mode.use_graph)
    result->fallback_bytes = engine_get_fallback_counts(engine).bytes - initial_fallback_bytes;
  bool differs = find_token_mismatch(batch, &test->expected, tokens, &result->mismatch);
  if (!differs) {
    const InternedSegment *segments;
    TRY(engine_intern(engine, batch, &segments, message));
    differs = find_segment_mismatch(batch, expected, segments, &result->mismatch);
  }
  if (!differs && test->encoders[variant])
    TRY(find_encoder_mismatch(test->encoders[variant], batch, expected, &differs, &result->mismatch,
                              message));
  if (differs) result->failing_engine = &ENGINE_VARIANTS[variant];
  return STATUS_OK;
}

Status differential_test_run(DifferentialTest *test, const Batch *batch, DifferentialResult *result,
                             Message *message) {
  *result = (DifferentialResult){};
  const InternedSegment *expected;
  TRY(reference_tokenize(batch, &test->expected, message));
  TRY(engine_intern(test->reference, batch, &expected, message));
  if (find_decoding_mismatch(batch, &test->expected, expected, &result->mismatch))
    result->failing_engine = &ENGINE_VARIANTS[REFERENCE_VARIANT];
  for (size_t i = 0; i < ENGINE_VARIANT_COUNT && !result->failing_engine; i++)
    if (test->engines[i]) TRY(test_variant(test, i, batch, expected, result, message));
  return STATUS_OK;
}
