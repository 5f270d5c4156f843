// The CPU engine's lexer: the DFA and rules of kernels/dfa/, compiled once per instruction set.
//
//    Tokens tokens = {};
//    TRY(get_cpu_lexer(0)->tokenize(&batch, &tokens, message));
#pragma once

#include "kernels/cpu/dictionary.h"

#include <stddef.h>

// Replaces the contents of `tokens`, reusing its memory.
typedef Status TokenizeFunction(const Batch *batch, Tokens *tokens, Message *message);

// Consecutive tokens of one source.
typedef struct {
  uint32_t source_offset;
  uint32_t previous_end; // of the preceding token in the source, or 0
  const uint32_t *starts, *lengths;
  const uint8_t *kinds, *directives;
  size_t count;
} TokenRun;

// Receives the tokens of a batch in order, while they are in the cache. `tokens` has the next
// `tokens->count` of `source`, and `is_last` is set in the last call for each source.
typedef struct {
  Status (*consume)(void *context, size_t source, const Tokens *tokens, bool is_last,
                    Message *message);
  void *context;
} TokenConsumer;

// The same as a TokenizeFunction if `consumer` is null. Otherwise `tokens` is scratch space.
typedef Status StreamFunction(const Batch *batch, Tokens *tokens, const TokenConsumer *consumer,
                              Message *message);

// Appends 1 to DICTIONARY_MAX_ITEMS tokens, and the whitespace before each, to the dictionaries.
typedef Status InternFunction(Dictionary *strings, Dictionary *whitespace, const TokenRun *run,
                              Message *message);

typedef struct {
  const char *name;
  TokenizeFunction *tokenize;
  StreamFunction *stream_tokens;
  InternFunction *intern_tokens;
} CpuLexer;

// Returns the lexer at `rank` among those that this CPU supports, fastest first, or null if `rank`
// is out of range. The last one uses only the architecture's baseline instructions.
const CpuLexer *get_cpu_lexer(size_t rank);

// One for each build of tokenize.c and intern_tokens.c.
TokenizeFunction tokenize_portable, tokenize_avx2, tokenize_avx512;
StreamFunction stream_tokens_portable, stream_tokens_avx2, stream_tokens_avx512;
InternFunction intern_tokens_portable, intern_tokens_avx2, intern_tokens_avx512;
