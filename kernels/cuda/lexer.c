#include "kernels/cuda/lexer.h"

#include "base/clock.h"

#include <stdio.h>

static CudaKernel *get_language_kernel(CudaStream *stream, const char *stem, Language language) {
  char name[32];
  snprintf(name, sizeof name, "%s_%s", stem, LANGUAGE_NAMES[language]);
  return stream_get_kernel(stream, name);
}

static void prepare_language(CudaLexer *lexer, Language language, const Dfa *dfa) {
  CudaStream *stream = lexer->stream;
  LanguageKernels *kernels = &lexer->by_language[language];
  *kernels = (LanguageKernels){.tokenize = get_language_kernel(stream, "tokenize", language),
                               .retokenize = get_language_kernel(stream, "retokenize", language),
                               .compact = get_language_kernel(stream, "compact", language),
                               .dfa = dfa};
  kernels->shared_bytes = min_size(stream_enable_shared(stream, kernels->tokenize),
                                   stream_enable_shared(stream, kernels->retokenize));
  stream_upload(stream, dfa, get_dfa(language), sizeof *dfa);
}

Status cuda_lexer_open(CudaLexer *lexer, Message *message) {
  *lexer = (CudaLexer){.result.pinned = true, .downloaded.pinned = true};
  TRY(stream_open(&lexer->stream, message));
  CudaStream *stream = lexer->stream;
  const Dfa *dfas;
  if (!STREAM_SUBALLOCATE(stream, &lexer->constants, SLICE(dfas, LANGUAGE_COUNT),
                          SLICE(lexer->job.counters, 1)) ||
      !STREAM_SUBALLOCATE(stream, &lexer->result, SLICE(lexer->job.result, 1)))
    return stream_wait(stream, message);
  stream_fill(stream, lexer->job.counters, 0, sizeof *lexer->job.counters);
  for (Language language = 0; language < LANGUAGE_COUNT; language++)
    prepare_language(lexer, language, &dfas[language]);
  lexer->plan = stream_get_kernel(stream, "plan_groups");
  lexer->scan = stream_get_kernel(stream, "scan_groups");
  return stream_wait(stream, message);
}

void cuda_lexer_close(CudaLexer *lexer) {
  if (!lexer->stream) return;
  CudaBuffer *buffers[] = {&lexer->constants, &lexer->input, &lexer->columns, &lexer->result,
                           &lexer->downloaded};
  for (size_t i = 0; i < COUNT_OF(buffers); i++) stream_free_buffer(lexer->stream, buffers[i]);
  stream_destroy(lexer->stream);
}

bool cuda_lexer_prepare(CudaLexer *lexer, const Batch *batch) {
  CudaStream *stream = lexer->stream;
  LexJob *job = &lexer->job;
  stream_begin(stream);
  lexer->language = batch->language;
  job->dfa = lexer->by_language[batch->language].dfa;
  job->dfa_bytes =
      (uint32_t)offsetof(Dfa, transitions) + get_dfa(batch->language)->transition_bytes;
  job->source_count = (uint32_t)batch->source_count;
  job->tile_count = (uint32_t)divide_up(batch->size, TILE_BYTES);
  job->taper = lexer->use_max_groups ? 0 : stream_get_sm_count(stream) * MAX_TOKENIZE_WARPS;
  job->group_count = count_last_groups(job->tile_count, job->taper);
  size_t bytes = (size_t)job->tile_count * TILE_BYTES;
  if (!STREAM_SUBALLOCATE(
          stream, &lexer->input, SLICE(job->haystack, bytes + BATCH_SLACK),
          SLICE(job->sources, batch->source_count),
          SLICE(job->token_offsets, batch->source_count + 1),
          SLICE(job->planes, bytes / LANE_BYTES), SLICE(job->tiles, job->tile_count),
          SLICE(job->groups, job->group_count), SLICE(job->group_aggregates, job->group_count),
          SLICE(job->maps, job->group_count), SLICE(job->retries, job->group_count)))
    return false;
  stream_upload(stream, job->sources, batch->sources, batch->source_count * sizeof(Span));
  return true;
}

void cuda_lexer_upload(CudaLexer *lexer, const Batch *batch) {
  if (cuda_lexer_prepare(lexer, batch))
    stream_upload(lexer->stream, lexer->job.haystack, batch->haystack,
                  batch->size ? batch->size + BATCH_SLACK : 0);
}

// A batch nearly always converges in one round. Unpredictable text converges by one group per
// round, and is allowed the time that the CPU would take.
static double get_convergence_timeout_seconds(const LexJob *job) {
  return 0.05 + job->tile_count * TILE_BYTES / 1e9;
}

// A thread block occupies a whole multiprocessor, so that its warps share one copy of the DFA.
static void launch_tokenize(CudaLexer *lexer, CudaKernel *kernel) {
  const LexJob *job = &lexer->job;
  size_t common = SHARED_START + CONTEXTS_BYTES + job->dfa_bytes;
  size_t free_bytes = lexer->by_language[lexer->language].shared_bytes - common;
  size_t warps = min_size(free_bytes / STAGED_BYTES, MAX_TOKENIZE_WARPS);
  size_t blocks = min_size(divide_up(job->group_count, warps), stream_get_sm_count(lexer->stream));
  stream_launch_shared(lexer->stream, kernel, blocks, (unsigned)warps * LANES,
                       common + warps * STAGED_BYTES, job);
}

static Status run_round(CudaLexer *lexer, bool is_first, Message *message) {
  CudaStream *stream = lexer->stream;
  LexJob *job = &lexer->job;
  const LanguageKernels *kernels = &lexer->by_language[lexer->language];
  size_t blocks = job->group_count / SCAN_THREADS + 1;
  *job->result = (LexResult){};
  job->max_lookahead =
      is_first ? MIN_LOOKAHEAD : (uint32_t)min_size(2 * job->max_lookahead, MAX_LOOKAHEAD);
  stream_begin_capture(stream);
  if (is_first) launch_tokenize(lexer, kernels->tokenize);
  stream_launch(stream, lexer->plan, blocks, SCAN_THREADS, job);
  launch_tokenize(lexer, kernels->retokenize);
  stream_launch(stream, lexer->scan, blocks, SCAN_THREADS, job);
  stream_launch_capture(stream);
  return stream_wait(stream, message);
}

static Status find_boundaries(CudaLexer *lexer, Message *message) {
  const LexResult *result = lexer->job.result;
  TRY(run_round(lexer, true, message));
  double deadline = get_monotonic_seconds() + get_convergence_timeout_seconds(&lexer->job);
  while (result->unconverged && get_monotonic_seconds() < deadline)
    TRY(run_round(lexer, false, message));
  return STATUS_OK;
}

static Status write_columns(CudaLexer *lexer, Message *message) {
  CudaStream *stream = lexer->stream;
  LexJob *job = &lexer->job;
  size_t count = lexer->token_count = job->result->token_count;
  STREAM_SUBALLOCATE(stream, &lexer->columns, SLICE(job->kinds, count),
                     SLICE(job->directives, count), SLICE(job->starts, count),
                     SLICE(job->lengths, count));
  stream_begin_capture(stream);
  stream_launch(stream, lexer->by_language[lexer->language].compact, job->tile_count,
                COMPACT_THREADS, job);
  stream_launch_capture(stream);
  return stream_wait(stream, message);
}

Status cuda_lexer_run(CudaLexer *lexer, bool *needs_fallback, Message *message) {
  const LexResult *result = lexer->job.result;
  TRY(find_boundaries(lexer, message));
  if (!result->unconverged) TRY(write_columns(lexer, message));
  *needs_fallback = result->unconverged || result->lookahead_exceeded;
  return STATUS_OK;
}

Status cuda_lexer_fetch(CudaLexer *lexer, Tokens *tokens, Message *message) {
  CudaStream *stream = lexer->stream;
  const LexJob *job = &lexer->job;
  size_t count = lexer->token_count, offset_count = job->source_count + 1;
  *tokens = (Tokens){.count = count};
  STREAM_SUBALLOCATE(stream, &lexer->downloaded, SLICE(tokens->kinds, count),
                     SLICE(tokens->directives, count), SLICE(tokens->starts, count),
                     SLICE(tokens->lengths, count), SLICE(tokens->token_offsets, offset_count));
  stream_download(stream, tokens->kinds, job->kinds, count);
  stream_download(stream, tokens->directives, job->directives, count);
  stream_download(stream, tokens->starts, job->starts, count * sizeof(uint32_t));
  stream_download(stream, tokens->lengths, job->lengths, count * sizeof(uint32_t));
  stream_download(stream, tokens->token_offsets, job->token_offsets,
                  offset_count * sizeof(uint32_t));
  return stream_wait(stream, message);
}
