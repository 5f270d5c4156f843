#include "kernels/cuda/stream.h"

#include "base/columns.h"
#include "kernels/cuda/driver.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { SLICE_ALIGNMENT = 256 };

struct CudaStream {
  const CudaDriver *driver;
  void *handle;
  void *wait_event; // null unless waits block
  bool poison, graph;
  bool capturing, is_out_of_memory;
  Status status;
  Message message;
};

// The first error that made the GPU unusable.
static atomic_int sticky_error;

static void record_result(CudaStream *stream, int result, const char *call) {
  int none = 0;
  if (result != CUDA_OUT_OF_MEMORY) atomic_compare_exchange_strong(&sticky_error, &none, result);
  if (stream->status != STATUS_OK) return;
  stream->status = driver_check(stream->driver, result, call, &stream->message);
  stream->is_out_of_memory = result == CUDA_OUT_OF_MEMORY;
}

static bool is_usable(CudaStream *stream) {
  if (sticky_error) record_result(stream, sticky_error, "the GPU has failed");
  return stream->status == STATUS_OK;
}

static void push_context(CudaStream *stream) {
  record_result(stream, stream->driver->cuCtxPushCurrent(stream->driver->context),
                "cuCtxPushCurrent");
}

static int pop_context(const CudaStream *stream, int result) {
  stream->driver->cuCtxPopCurrent(nullptr);
  return result;
}

#define IN_CONTEXT(name, ...)                                                                      \
  (push_context(stream), pop_context(stream, stream->driver->name(__VA_ARGS__)))
#define CHECKED(name, ...) record_result(stream, IN_CONTEXT(name, __VA_ARGS__), #name)
#define CALL(...) (is_usable(stream) ? CHECKED(__VA_ARGS__) : (void)0)
// Cleanup calls still run after an out-of-memory error.
#define CLEANUP(...) (sticky_error ? (void)0 : CHECKED(__VA_ARGS__))

Status stream_open(CudaStream **opened, Message *message) {
  *opened = nullptr;
  const CudaDriver *driver;
  TRY(driver_get(&driver, message));
  CudaStream *stream = *opened = calloc(1, sizeof *stream);
  if (!stream) return fail_no_memory(message);
  stream->driver = driver;
  CALL(cuStreamCreate, &stream->handle, CUDA_STREAM_NON_BLOCKING);
  return stream_wait(stream, message);
}

void stream_destroy(CudaStream *stream) {
  if (stream && stream->wait_event) CLEANUP(cuEventDestroy, stream->wait_event);
  if (stream && stream->handle) CLEANUP(cuStreamDestroy, stream->handle);
  free(stream);
}

const char *stream_get_description(const CudaStream *stream) { return stream->driver->description; }

size_t stream_get_free_bytes(CudaStream *stream) {
  size_t free_bytes = 0, total_bytes;
  CALL(cuMemGetInfo, &free_bytes, &total_bytes);
  return free_bytes;
}

unsigned stream_get_sm_count(const CudaStream *stream) {
  return (unsigned)stream->driver->multiprocessors;
}

void stream_set_checks(CudaStream *stream, bool poison, bool graph) {
  stream->poison = poison;
  stream->graph = graph;
}

void stream_begin(CudaStream *stream) {
  stream->status = STATUS_OK;
  stream->is_out_of_memory = false;
}

bool stream_is_out_of_memory(const CudaStream *stream) { return stream->is_out_of_memory; }

void stream_enable_blocking_wait(CudaStream *stream) {
  CALL(cuEventCreate, &stream->wait_event, CUDA_EVENT_BLOCKING_SYNC | CUDA_EVENT_DISABLE_TIMING);
}

void *stream_enter_library(CudaStream *stream) {
  push_context(stream);
  return stream->handle;
}

void stream_leave_library(CudaStream *stream, const char *name, int error) {
  if (pop_context(stream, error) && is_usable(stream))
    stream->status = fail(&stream->message, STATUS_ENGINE, "%s failed with status %d", name, error);
}

Status stream_wait(CudaStream *stream, Message *message) {
  if (stream->wait_event) {
    CLEANUP(cuEventRecord, stream->wait_event, stream->handle);
    CLEANUP(cuEventSynchronize, stream->wait_event);
  } else if (stream->handle) {
    CLEANUP(cuStreamSynchronize, stream->handle);
  }
  if (!is_usable(stream)) *message = stream->message;
  return stream->status;
}

void stream_free_buffer(CudaStream *stream, CudaBuffer *buffer) {
  if (buffer->memory && buffer->pinned) CLEANUP(cuMemFreeHost, buffer->memory);
  if (buffer->memory && !buffer->pinned) CLEANUP(cuMemFree, buffer->memory);
  *buffer = (CudaBuffer){.pinned = buffer->pinned};
}

// Allocation stalls every stream, so the buffer is over-allocated.
static void grow_buffer(CudaStream *stream, CudaBuffer *buffer, size_t size) {
  stream_free_buffer(stream, buffer);
  size += min_size(size / 2, 512 << 20);
  void *memory = nullptr;
  if (buffer->pinned)
    CALL(cuMemAllocHost, &memory, size);
  else
    CALL(cuMemAlloc, &memory, size);
  if (is_usable(stream)) *buffer = (CudaBuffer){buffer->pinned, memory, size};
}

bool stream_suballocate(CudaStream *stream, CudaBuffer *buffer, const CudaSlice slices[],
                        size_t count) {
  size_t size = SLICE_ALIGNMENT;
  for (size_t i = 0; i < count; i++) size += round_up(slices[i].size, SLICE_ALIGNMENT);
  if (size > buffer->size) grow_buffer(stream, buffer, size);
  if (!is_usable(stream)) return false;
  if (stream->poison && buffer->pinned) memset(buffer->memory, POISON, size);
  if (stream->poison && !buffer->pinned) stream_fill(stream, buffer->memory, POISON, size);
  uint8_t *address = buffer->memory;
  for (size_t i = 0; i < count; i++) {
    memcpy(slices[i].pointer_address, &address, sizeof address);
    address += round_up(slices[i].size, SLICE_ALIGNMENT);
  }
  return true;
}

bool stream_pin(CudaStream *stream, void *host, size_t size) {
  return is_usable(stream) && IN_CONTEXT(cuMemHostRegister, host, size, 0) == 0;
}

void stream_unpin(CudaStream *stream, void *host) { CLEANUP(cuMemHostUnregister, host); }

void stream_upload(CudaStream *stream, const void *device, const void *host, size_t size) {
  if (size) CALL(cuMemcpyHtoDAsync, (void *)device, host, size, stream->handle);
}

void stream_download(CudaStream *stream, void *host, const void *device, size_t size) {
  if (size) CALL(cuMemcpyDtoHAsync, host, device, size, stream->handle);
}

void stream_fill(CudaStream *stream, void *device, uint8_t value, size_t size) {
  if (size) CALL(cuMemsetD8Async, device, value, size, stream->handle);
}

CudaModule *stream_load_module(CudaStream *stream, const void *image) {
  char log[512] = "";
  int options[] = {CUDA_JIT_ERROR_LOG, CUDA_JIT_ERROR_LOG_SIZE};
  uintptr_t values[] = {(uintptr_t)log, sizeof log - 1};
  void *module = nullptr;
  CALL(cuModuleLoadDataEx, &module, image, COUNT_OF(options), options, (void **)values);
  if (is_usable(stream)) return module;
  if (*log) message_prefix(&stream->message, "%s", log);
  return nullptr;
}

CudaKernel *stream_get_module_kernel(CudaStream *stream, CudaModule *module, const char *name) {
  void *kernel = nullptr;
  CALL(cuModuleGetFunction, &kernel, module, name);
  return kernel;
}

CudaKernel *stream_get_kernel(CudaStream *stream, const char *name) {
  return stream_get_module_kernel(stream, stream->driver->module, name);
}

void stream_launch(CudaStream *stream, CudaKernel *kernel, size_t blocks, unsigned threads,
                   const void *job) {
  stream_launch_shared(stream, kernel, blocks, threads, 0, job);
}

size_t stream_enable_shared(CudaStream *stream, CudaKernel *kernel) {
  CALL(cuFuncSetAttribute, kernel, CUDA_ALLOWED_SHARED_BYTES, stream->driver->shared_bytes);
  return (size_t)stream->driver->shared_bytes;
}

void stream_launch_shared(CudaStream *stream, CudaKernel *kernel, size_t blocks, unsigned threads,
                          size_t shared_bytes, const void *job) {
  void *parameters[] = {(void *)job};
  if (blocks)
    CALL(cuLaunchKernel, kernel, (unsigned)blocks, 1, 1, threads, 1, 1, (unsigned)shared_bytes,
         stream->handle, parameters, nullptr);
}

void stream_begin_capture(CudaStream *stream) {
  if (!stream->graph) return;
  CALL(cuStreamBeginCapture, stream->handle, CUDA_CAPTURE_RELAXED);
  stream->capturing = is_usable(stream);
}

void stream_launch_capture(CudaStream *stream) {
  if (!stream->capturing) return;
  stream->capturing = false;
  void *graph = nullptr, *executable = nullptr;
  CLEANUP(cuStreamEndCapture, stream->handle, &graph);
  CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
  CALL(cuGraphLaunch, executable, stream->handle);
  CALL(cuGraphLaunch, executable, stream->handle);
  if (executable) CLEANUP(cuGraphExecDestroy, executable);
  if (graph) CLEANUP(cuGraphDestroy, graph);
}
