// A CUDA stream, for use by one thread at a time.
//
//    stream_begin(stream);
//    STREAM_SUBALLOCATE(stream, &buffer, SLICE(job.in, count), SLICE(job.out, count));
//    stream_upload(stream, job.in, values, count * sizeof *values);
//    stream_launch(stream, stream_get_kernel(stream, "square"), blocks, 256, &job);
//    stream_download(stream, values, job.out, count * sizeof *values);
//    TRY(stream_wait(stream, message));
//
// After the first error, later calls do nothing, and stream_wait reports it. Any error except out
// of memory disables the GPU for this process, since CUDA errors are sticky. Every call restores
// the calling thread's CUDA context.
#pragma once

#include "base/memory.h"
#include "base/status.h"

typedef struct CudaStream CudaStream;

// Fails with STATUS_ENGINE if there is no usable GPU.
Status stream_open(CudaStream **opened, Message *message);
void stream_destroy(CudaStream *stream);

// Returns the GPU name and the driver version.
const char *stream_get_description(const CudaStream *stream);
size_t stream_get_free_bytes(CudaStream *stream);
unsigned stream_get_sm_count(const CudaStream *stream);

// For tests. With `poison`, suballocated memory is filled with POISON. With `graph`, the work
// between stream_begin_capture and stream_launch_capture is captured as a CUDA graph and run twice.
void stream_set_checks(CudaStream *stream, bool poison, bool graph);

// Makes stream_wait sleep instead of spin, which frees the core but adds latency.
void stream_enable_blocking_wait(CudaStream *stream);

// Clears an earlier out-of-memory error.
void stream_begin(CudaStream *stream);
Status stream_wait(CudaStream *stream, Message *message);
bool stream_is_out_of_memory(const CudaStream *stream);

// These enclose calls to a CUDA library. The first makes the context current and returns the
// CUstream; the second records a nonzero `error` from that library.
void *stream_enter_library(CudaStream *stream);
void stream_leave_library(CudaStream *stream, const char *name, int error);

// A reusable allocation: device memory, or if `pinned`, host memory that kernels can also access.
typedef struct {
  bool pinned;
  void *memory;
  size_t size;
} CudaBuffer;

typedef struct {
  void *pointer_address;
  size_t size;
} CudaSlice;
#define SLICE(pointer, count) {&(pointer), (count) * sizeof *(pointer)}

// Points each slice into `buffer`, discarding its contents. Returns false if the stream has failed.
bool stream_suballocate(CudaStream *stream, CudaBuffer *buffer, const CudaSlice slices[],
                        size_t count);
#define STREAM_SUBALLOCATE(stream, buffer, ...)                                                    \
  stream_suballocate(stream, buffer, (CudaSlice[]){__VA_ARGS__},                                   \
                     COUNT_OF(((CudaSlice[]){__VA_ARGS__})))
void stream_free_buffer(CudaStream *stream, CudaBuffer *buffer);

// Page-locks host memory, so that transfers from it use the full bus bandwidth. Returns false,
// without failing the stream, if that is not possible.
bool stream_pin(CudaStream *stream, void *host, size_t size);
void stream_unpin(CudaStream *stream, void *host);

void stream_upload(CudaStream *stream, const void *device, const void *host, size_t size);
void stream_download(CudaStream *stream, void *host, const void *device, size_t size);
void stream_fill(CudaStream *stream, void *device, uint8_t value, size_t size);

// Kernels take one struct, by value.
typedef struct CudaKernel CudaKernel;
CudaKernel *stream_get_kernel(CudaStream *stream, const char *name);
void stream_launch(CudaStream *stream, CudaKernel *kernel, size_t blocks, unsigned threads,
                   const void *job);

// A kernel can be launched with dynamic shared memory after stream_enable_shared, which returns the
// maximum size per thread block in bytes.
size_t stream_enable_shared(CudaStream *stream, CudaKernel *kernel);
void stream_launch_shared(CudaStream *stream, CudaKernel *kernel, size_t blocks, unsigned threads,
                          size_t shared_bytes, const void *job);

// Loads a module from a binary image, or JIT-compiles it from PTX text. The module is valid for all
// streams until the process exits. Returns null if the stream has failed.
typedef struct CudaModule CudaModule;
CudaModule *stream_load_module(CudaStream *stream, const void *image);
CudaKernel *stream_get_module_kernel(CudaStream *stream, CudaModule *module, const char *name);

// The work between these calls must be idempotent, and must not suballocate.
void stream_begin_capture(CudaStream *stream);
void stream_launch_capture(CudaStream *stream);
