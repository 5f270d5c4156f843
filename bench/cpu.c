// Times the host stages individually. As in an ingest, each stage's input is still in the CPU cache
// from the previous stage.
#include "bench/bench.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "bench/check.h"
#include "ingest/plan.h"
#include "ingest/reader.h"
#include "ingest/sha256.h"
#include "kernels/cpu/interner.h"
#include "kernels/cpu/lexer.h"
#include "reference/reference.h"
#include "store/encode/encoder.h"

typedef struct {
  const Batch *files;
  Batch batch;
  Tokens tokens;
  CpuInterner interner;
  SegmentEncoder *encoder;
  SourceInfo *infos;
  size_t info_capacity;
  double hash_seconds, intern_seconds, encode_seconds;
} CpuBenchmark;

// Checks in a separate pass, so that checking does not disturb the caches of the timed pass.
static Status time_lexer(CpuBenchmark *state, const CpuLexer *lexer, Message *message) {
  bool is_reference = lexer->tokenize == reference_tokenize;
  for (size_t segment = 0; !is_reference && segment < state->files->segment_count; segment++) {
    TRY(copy_segment(state->files, segment, &state->batch, message));
    TRY(lexer->tokenize(&state->batch, &state->tokens, message));
    TRY(check_tokens(&state->batch, &state->tokens, message));
  }
  double seconds = 0;
  for (size_t segment = 0; segment < state->files->segment_count; segment++) {
    TRY(copy_segment(state->files, segment, &state->batch, message));
    double start = get_monotonic_seconds();
    TRY(lexer->tokenize(&state->batch, &state->tokens, message));
    seconds += get_monotonic_seconds() - start;
  }
  char label[32];
  snprintf(label, sizeof label, "lex %s", lexer->name);
  report_rate(label, count_source_bytes(state->files), seconds);
  return STATUS_OK;
}

static Status time_later_stages(CpuBenchmark *state, Message *message) {
  const Batch *batch = &state->batch;
  if (!ARRAY_RESERVE(state->infos, state->info_capacity, batch->source_count))
    return fail_no_memory(message);
  double start = get_monotonic_seconds();
  for (size_t i = 0; i < batch->source_count; i++) {
    Digest content = sha256(batch_get_source(batch, i), batch->sources[i].length);
    state->infos[i] = (SourceInfo){
        .key = compute_cache_key(LEXER_VERSION, batch->language, "", &content), .sha256 = content};
  }
  state->hash_seconds += get_monotonic_seconds() - start;

  const InternedSegment *segment;
  TRY(get_cpu_lexer(0)->tokenize(batch, &state->tokens, message));
  start = get_monotonic_seconds();
  TRY(interner_run(&state->interner, get_cpu_lexer(0), batch, &state->tokens, &segment, message));
  state->intern_seconds += get_monotonic_seconds() - start;

  EncodedSegment *encoded;
  start = get_monotonic_seconds();
  TRY(encoder_encode(state->encoder, batch, segment, state->infos, &encoded, message));
  encoded_segment_free(encoded);
  state->encode_seconds += get_monotonic_seconds() - start;
  return check_segments(batch, segment, message);
}

static void free_benchmark(CpuBenchmark *state) {
  batch_free(&state->batch);
  tokens_free(&state->tokens);
  interner_free(&state->interner);
  encoder_close(state->encoder);
  free(state->infos);
}

Status time_cpu_stages(const BenchmarkSample *sample, Message *message) {
  SCOPED(free_benchmark)
  CpuBenchmark state = {.files = &sample->files, .batch.language = sample->files.language};
  for (size_t rank = 0; get_cpu_lexer(rank); rank++)
    TRY(time_lexer(&state, get_cpu_lexer(rank), message));
  TRY(time_lexer(&state, &(CpuLexer){"reference", .tokenize = reference_tokenize}, message));
  TRY(encoder_open(&state.encoder, message));
  for (size_t segment = 0; segment < state.files->segment_count; segment++) {
    TRY(copy_segment(state.files, segment, &state.batch, message));
    TRY(time_later_stages(&state, message));
  }
  size_t bytes = count_source_bytes(state.files);
  report_rate("SHA-256", bytes, state.hash_seconds);
  report_rate("intern", bytes, state.intern_seconds);
  report_rate("encode", bytes, state.encode_seconds);
  return STATUS_OK;
}

Status time_unpacking(const char *path, Message *message) {
  IngestOptions options = INGEST_DEFAULTS;
  SCOPED(ingest_plan_free) IngestPlan plan = {};
  TRY(ingest_plan_create(&(IngestPlanRequest){.arguments = &path, .argument_count = 1}, &options,
                         &plan, message));
  if (plan.input_count != 1)
    return fail(message, STATUS_USAGE, "%s: expected exactly one archive", path);
  SCOPED_POINTER(reader_close) InputReader *reader = nullptr;
  TRY(reader_open(plan.inputs, &options, 1, &reader, message));
  SCOPED(read_buffer_free) ReadBuffer buffer = {};
  size_t bytes = 0;
  double seconds = 0;
  for (bool has_more = true; has_more;) {
    double start = get_monotonic_seconds();
    TRY(reader_next(reader, &buffer, &has_more, message));
    seconds += get_monotonic_seconds() - start;
    TRY(reader_load(reader, &buffer, message));
    for (size_t i = 0; i < buffer.source_count; i++) bytes += buffer.sources[i].original_size;
  }
  report_rate("unpack", bytes, seconds);
  return STATUS_OK;
}
