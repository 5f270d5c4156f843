// Interns the tokens of a batch on the CPU.
//
//    CpuInterner interner = {};
//    const InternedSegment *segments;
//    TRY(interner_run(&interner, get_cpu_lexer(0), &batch, nullptr, &segments, message));
//    interner_free(&interner);
//
// The interner owns the results, which are valid until its next run.
#pragma once

#include "kernels/cpu/lexer.h"

typedef struct {
  CodedStorage strings, whitespace;
} SegmentStorage;

typedef struct {
  Dictionary *strings, *whitespace;
  Tokens window_tokens;
  InternedSegment *segments;
  SegmentStorage *storage;
  uint32_t *token_counts;
  size_t segment_capacity, storage_count, storage_capacity, token_count_capacity;
} CpuInterner;

// If `tokens` is null, `lexer` produces them, and each window is interned while it is in the cache.
Status interner_run(CpuInterner *interner, const CpuLexer *lexer, const Batch *batch,
                    const Tokens *tokens, const InternedSegment **segments, Message *message);
void interner_free(CpuInterner *interner);
