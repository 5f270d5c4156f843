// Finds the first mismatch between an engine's result and the reference's. Only `expected` is
// trusted: `actual` may contain anything, including the poison pattern.
#pragma once

#include "base/columns.h"

typedef struct {
  size_t source; // index in the batch
  Message description;
} Mismatch;

// Each fills `mismatch` when it returns true.
bool find_token_mismatch(const Batch *batch, const Tokens *expected, const Tokens *actual,
                         Mismatch *mismatch);
bool find_segment_mismatch(const Batch *batch, const InternedSegment *expected,
                           const InternedSegment *actual, Mismatch *mismatch);

// Returns whether `segments` fail to decode to `tokens` and the whitespace between them. The
// engines share their interning code with the reference, so comparing with it is not sufficient.
bool find_decoding_mismatch(const Batch *batch, const Tokens *tokens,
                            const InternedSegment *segments, Mismatch *mismatch);
