// Times the lexer kernels from the host: launches and synchronization are included, copies are not.
#include "bench/bench.h"

#include "base/cleanup.h"
#include "bench/check.h"
#include "kernels/cpu/lexer.h"
#include "kernels/cuda/lexer.h"

enum { MAX_STREAMS = 4, LARGE_FILE_BYTES = 256000000, SMALL_FILE_BYTES = 1024 };

// Each repetition lexes its batch this many times, to amortize thread creation.
enum { PASSES = 10 };

typedef struct {
  const Batch *batch;
  CudaLexer lexers[MAX_STREAMS];
} KernelBenchmark;

static Status lex_batch(CudaLexer *lexer, Message *message) {
  bool needs_fallback;
  TRY(cuda_lexer_run(lexer, &needs_fallback, message));
  return needs_fallback ? fail(message, STATUS_LIMIT, "the batch requires the CPU fallback")
                        : STATUS_OK;
}

static Status prepare_stream(void *context, size_t stream, size_t, Message *message) {
  KernelBenchmark *benchmark = context;
  CudaLexer *lexer = &benchmark->lexers[stream];
  Tokens tokens;
  TRY(cuda_lexer_open(lexer, message));
  cuda_lexer_upload(lexer, benchmark->batch);
  TRY(lex_batch(lexer, message));
  TRY(cuda_lexer_fetch(lexer, &tokens, message));
  return check_tokens(benchmark->batch, &tokens, message);
}

static Status lex_repeatedly(void *context, size_t stream, size_t, Message *message) {
  CudaLexer *lexer = &((KernelBenchmark *)context)->lexers[stream];
  stream_begin(lexer->stream);
  for (size_t i = 0; i < PASSES; i++) TRY(lex_batch(lexer, message));
  return STATUS_OK;
}

// Each stream has its own copy of the batch in device memory.
static Status time_batch(const Batch *batch, const char *label, size_t stream_count,
                         Message *message) {
  KernelBenchmark benchmark = {.batch = batch};
  size_t bytes = count_source_bytes(batch) * stream_count * PASSES;
  Status status = parallel_for(stream_count, stream_count, prepare_stream, &benchmark, message);
  if (status == STATUS_OK)
    status = time_tasks(label, bytes, lex_repeatedly, &benchmark, stream_count, message);
  if (status != STATUS_OK) message_prefix(message, "%s", label);
  for (size_t i = 0; i < stream_count; i++) cuda_lexer_close(&benchmark.lexers[i]);
  return status;
}

// An unterminated literal, or a file's preamble, could change how the following files are lexed.
static bool can_be_joined(const Tokens *tokens, size_t file) {
  for (size_t i = tokens->token_offsets[file]; i < tokens->token_offsets[file + 1]; i++) {
    TokenKind kind = tokens->kinds[i];
    if (kind == KIND_UNKNOWN || kind == KIND_SHEBANG || kind == KIND_FRONTMATTER) return false;
  }
  return true;
}

// Concatenates `files` into `text`, wrapping around, until it has at least `bytes` bytes.
static Status join_files(const Batch *files, size_t bytes, Buffer *text, Message *message) {
  SCOPED(tokens_free) Tokens tokens = {};
  TRY(get_cpu_lexer(0)->tokenize(files, &tokens, message));
  for (size_t i = 0; text->size < bytes; i++) {
    size_t file = i % files->source_count;
    if (can_be_joined(&tokens, file)) // with the newline that follows it in the haystack
      buffer_append(text, batch_get_source(files, file), files->sources[file].length + 1);
    if (text->failed) return fail_no_memory(message);
    if (i == files->source_count && text->size == 0)
      return fail(message, STATUS_USAGE, "every file has a lexical error");
  }
  return STATUS_OK;
}

Status time_kernels(const BenchmarkSample *sample, size_t bytes, Message *message) {
  SCOPED(batch_free) Batch batch = {};
  SCOPED(buffer_free) Buffer joined = {};
  size_t next_file = 0, quarter_size = bytes / MAX_STREAMS;
  TRY(sample_fill_batch(sample, &next_file, bytes, &batch, message));
  TRY(time_batch(&batch, "one stream", 1, message));
  TRY(sample_fill_batch(sample, &next_file, quarter_size, &batch, message));
  TRY(time_batch(&batch, "a quarter of that on one stream", 1, message));
  TRY(time_batch(&batch, "four streams", MAX_STREAMS, message));

  size_t large_size = min_size(quarter_size, LARGE_FILE_BYTES);
  TRY(join_files(&sample->files, large_size, &joined, message));
  batch_clear(&batch);
  for (size_t offset = 0; offset < quarter_size; offset += SMALL_FILE_BYTES) {
    size_t start = offset % large_size, size = min_size(SMALL_FILE_BYTES, large_size - start);
    TRY(batch_add(&batch, joined.bytes + start, size, message));
  }
  TRY(time_batch(&batch, "1 KB files", 1, message));
  batch_clear(&batch);
  TRY(batch_add(&batch, joined.bytes, large_size, message));
  return time_batch(&batch, "one large file", 1, message);
}
