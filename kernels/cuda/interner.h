// Interns the tokens that a CudaLexer holds in device memory, and downloads the result.
//
//    CudaInterner interner = {};
//    TRY(cuda_interner_run(&interner, &lexer, &batch, &segments, message));
//    cuda_interner_free(&interner, &lexer);
//
// The interner owns the results, which are valid until its next run.
#pragma once

#include "kernels/cuda/intern_job.h"
#include "kernels/cuda/lexer.h"

typedef struct {
  CudaKernel *gather, *insert, *mark, *number_entries, *encode;
  CudaBuffer scratch, layout, downloaded;
  InternedSegment *segments;
  size_t segment_capacity;
} CudaInterner;

// Enqueues the kernels for a non-empty batch. `job` receives the device addresses of the results.
Status cuda_interner_launch(CudaInterner *interner, const CudaLexer *lexer, const Batch *batch,
                            InternJob *job, Message *message);

Status cuda_interner_run(CudaInterner *interner, const CudaLexer *lexer, const Batch *batch,
                         const InternedSegment **segments, Message *message);
void cuda_interner_free(CudaInterner *interner, const CudaLexer *lexer);
