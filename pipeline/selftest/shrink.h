// Reduces a batch on which an engine mismatches to a minimal reproducer.
#pragma once

#include "base/memory.h"
#include "pipeline/selftest/differential.h"

// A batch of one source, or of two if the mismatch depends on its predecessor or its offset.
typedef struct {
  Language language;
  Buffer predecessor; // omitted from the batch if empty
  Buffer source;
  bool reproduces; // if false, `source` mismatches only within its original batch
} Reproducer;

// Fills a zeroed `reproducer` from the `result` of `batch`, and updates `result` to match it.
Status shrink_batch(DifferentialTest *test, const Batch *batch, DifferentialResult *result,
                    Reproducer *reproducer, Message *message);

void reproducer_free(Reproducer *reproducer);
