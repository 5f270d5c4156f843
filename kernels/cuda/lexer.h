// Lexes batches on the GPU. The tokens remain in device memory, to be fetched or interned.
//
//    CudaLexer lexer;
//    TRY(cuda_lexer_open(&lexer, message));
//    cuda_lexer_upload(&lexer, &batch);
//    TRY(cuda_lexer_run(&lexer, &needs_fallback, message));
//    if (!needs_fallback) TRY(cuda_lexer_fetch(&lexer, &tokens, message));
//    cuda_lexer_close(&lexer);
#pragma once

#include "base/columns.h"
#include "kernels/cuda/lex_job.h"
#include "kernels/cuda/stream.h"

typedef struct {
  CudaKernel *tokenize, *retokenize, *compact;
  const Dfa *dfa;      // in device memory
  size_t shared_bytes; // the limit for tokenize and retokenize
} LanguageKernels;

typedef struct {
  CudaStream *stream;
  LanguageKernels by_language[LANGUAGE_COUNT];
  CudaKernel *plan, *scan;
  CudaBuffer constants, input, columns, result, downloaded;
  bool use_max_groups; // for tests: use the group size of a very large batch
  Language language;
  LexJob job;
  uint32_t token_count;
} CudaLexer;

// Call cuda_lexer_close even if this fails.
Status cuda_lexer_open(CudaLexer *lexer, Message *message);
void cuda_lexer_close(CudaLexer *lexer);

// Allocates `job.haystack` for `batch`, for the caller to fill. Returns false if the stream fails.
bool cuda_lexer_prepare(CudaLexer *lexer, const Batch *batch);

// Prepares, and starts an asynchronous copy. `batch` must not change until the next call that
// returns a Status.
void cuda_lexer_upload(CudaLexer *lexer, const Batch *batch);

// Lexes the uploaded batch and waits. Sets `*needs_fallback` if the CPU must lex it instead: a rule
// needs more than MAX_LOOKAHEAD bytes, or the predictions do not converge in the time that the CPU
// would take.
Status cuda_lexer_run(CudaLexer *lexer, bool *needs_fallback, Message *message);

// The lexer owns the columns, which are valid until its next fetch.
Status cuda_lexer_fetch(CudaLexer *lexer, Tokens *tokens, Message *message);
