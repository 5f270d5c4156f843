// Times a GPU round trip on several streams: upload, lexing, interning and download.
#include "bench/bench.h"

#include "base/cleanup.h"
#include "bench/check.h"
#include "kernels/cuda/interner.h"
#include "kernels/engine.h"

enum { STREAM_COUNT = 8, LARGE_BATCH_BYTES = 16 << 20, PASSES = 4 };

typedef struct {
  CudaLexer lexer;
  CudaInterner interner;
  Batch *batches;
  size_t pinned_count, bytes;
} StreamState;

typedef struct {
  const BenchmarkSample *sample;
  size_t batch_bytes, batch_count; // per stream
  StreamState streams[STREAM_COUNT];
} RoundTripBenchmark;

static Status run_round_trip(StreamState *state, const Batch *batch,
                             const InternedSegment **segments, Message *message) {
  bool needs_fallback;
  cuda_lexer_upload(&state->lexer, batch);
  TRY(cuda_lexer_run(&state->lexer, &needs_fallback, message));
  if (needs_fallback) return fail(message, STATUS_LIMIT, "a batch requires the CPU fallback");
  return cuda_interner_run(&state->interner, &state->lexer, batch, segments, message);
}

static Status prepare_stream(void *context, size_t stream, size_t, Message *message) {
  RoundTripBenchmark *benchmark = context;
  StreamState *state = &benchmark->streams[stream];
  TRY(cuda_lexer_open(&state->lexer, message));
  state->batches = calloc(benchmark->batch_count, sizeof *state->batches);
  if (!state->batches) return fail_no_memory(message);
  size_t next_file = benchmark->sample->files.source_count * stream / STREAM_COUNT;
  for (Batch *batch = state->batches; batch < state->batches + benchmark->batch_count; batch++) {
    const InternedSegment *segments;
    TRY(sample_fill_batch(benchmark->sample, &next_file, benchmark->batch_bytes, batch, message));
    stream_pin(state->lexer.stream, batch->haystack, batch->size + BATCH_SLACK);
    state->pinned_count++;
    state->bytes += count_source_bytes(batch);
    TRY(run_round_trip(state, batch, &segments, message));
    TRY(check_segments(batch, segments, message));
  }
  return STATUS_OK;
}

static Status run_all_batches(void *context, size_t stream, size_t, Message *message) {
  RoundTripBenchmark *benchmark = context;
  StreamState *state = &benchmark->streams[stream];
  const InternedSegment *segments;
  for (size_t i = 0; i < benchmark->batch_count * PASSES; i++)
    TRY(run_round_trip(state, &state->batches[i % benchmark->batch_count], &segments, message));
  return STATUS_OK;
}

static void close_streams(RoundTripBenchmark *benchmark) {
  for (size_t stream = 0; stream < STREAM_COUNT; stream++) {
    StreamState *state = &benchmark->streams[stream];
    if (state->pinned_count) stream_begin(state->lexer.stream);
    for (size_t i = 0; state->batches && i < benchmark->batch_count; i++) {
      if (i < state->pinned_count) stream_unpin(state->lexer.stream, state->batches[i].haystack);
      batch_free(&state->batches[i]);
    }
    free(state->batches);
    cuda_interner_free(&state->interner, &state->lexer);
    cuda_lexer_close(&state->lexer);
  }
}

static Status time_batch_size(const BenchmarkSample *sample, size_t batch_bytes, size_t bytes,
                              Message *message) {
  SCOPED(close_streams) RoundTripBenchmark benchmark = {.sample = sample};
  benchmark.batch_bytes = min_size(batch_bytes, divide_up(bytes, STREAM_COUNT));
  benchmark.batch_count = divide_up(bytes, batch_bytes * STREAM_COUNT);
  TRY(parallel_for(STREAM_COUNT, STREAM_COUNT, prepare_stream, &benchmark, message));
  size_t total_bytes = 0;
  for (size_t i = 0; i < STREAM_COUNT; i++) total_bytes += benchmark.streams[i].bytes * PASSES;
  char label[32];
  snprintf(label, sizeof label, "%zu MB batches", batch_bytes >> 20);
  return time_tasks(label, total_bytes, run_all_batches, &benchmark, STREAM_COUNT, message);
}

Status time_round_trips(const BenchmarkSample *sample, size_t bytes, Message *message) {
  TRY(time_batch_size(sample, LARGE_BATCH_BYTES, bytes, message));
  return time_batch_size(sample, engine_get_batch_bytes(ENGINE_CUDA), bytes, message);
}
