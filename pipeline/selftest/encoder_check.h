// Compares the GPU's hashes and encoded segments with the CPU's.
#pragma once

#include "pipeline/selftest/mismatch.h"
#include "store/encode/encoder.h"

// Runs `batch` through `gpu`, and sets `*differs` and `mismatch` unless each digest, decompressed
// frame, Bloom filter, content record and problem equals the CPU encoder's for `interned`.
Status find_encoder_mismatch(CudaEncoder *gpu, const Batch *batch, const InternedSegment *interned,
                             bool *differs, Mismatch *mismatch, Message *message);
