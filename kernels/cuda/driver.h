// The CUDA driver, loaded with dlopen so that the program starts without it. The process has one
// context and one copy of the kernels. Only stream.c calls the driver.
//
// The entry points are declared here with their version suffixes, so that the project builds
// without the CUDA toolkit. Handles and device addresses are all pointer-sized.
#pragma once

#include "base/status.h"

#include <stddef.h>

#define DRIVER_CALLS(X)                                                                            \
  X(cuInit, , unsigned flags)                                                                      \
  X(cuGetErrorString, , int result, const char **text)                                             \
  X(cuDriverGetVersion, , int *version)                                                            \
  X(cuDeviceGet, , int *device, int ordinal)                                                       \
  X(cuDeviceGetName, , char *name, int size, int device)                                           \
  X(cuDeviceGetAttribute, , int *value, int attribute, int device)                                 \
  X(cuDevicePrimaryCtxRetain, , void **context, int device)                                        \
  X(cuCtxPushCurrent, _v2, void *context)                                                          \
  X(cuCtxPopCurrent, _v2, void **context)                                                          \
  X(cuMemGetInfo, _v2, size_t *free_bytes, size_t *total_bytes)                                    \
  X(cuEventCreate, , void **event, unsigned flags)                                                 \
  X(cuEventDestroy, _v2, void *event)                                                              \
  X(cuEventRecord, , void *event, void *stream)                                                    \
  X(cuEventSynchronize, , void *event)                                                             \
  X(cuModuleLoadData, , void **module, const void *image)                                          \
  X(cuModuleLoadDataEx, , void **module, const void *image, unsigned count, int *options,          \
    void **values)                                                                                 \
  X(cuModuleGetFunction, , void **function, void *module, const char *name)                        \
  X(cuFuncSetAttribute, , void *function, int attribute, int value)                                \
  X(cuMemAlloc, _v2, void **device, size_t size)                                                   \
  X(cuMemFree, _v2, void *device)                                                                  \
  X(cuMemAllocHost, _v2, void **host, size_t size)                                                 \
  X(cuMemFreeHost, , void *host)                                                                   \
  X(cuMemHostRegister, _v2, void *host, size_t size, unsigned flags)                               \
  X(cuMemHostUnregister, , void *host)                                                             \
  X(cuMemcpyHtoDAsync, _v2, void *device, const void *host, size_t size, void *stream)             \
  X(cuMemcpyDtoHAsync, _v2, void *host, const void *device, size_t size, void *stream)             \
  X(cuMemsetD8Async, , void *device, unsigned char value, size_t size, void *stream)               \
  X(cuStreamCreate, , void **stream, unsigned flags)                                               \
  X(cuStreamDestroy, _v2, void *stream)                                                            \
  X(cuStreamSynchronize, , void *stream)                                                           \
  X(cuLaunchKernel, , void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,           \
    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,     \
    void **parameters, void **extra)                                                               \
  X(cuStreamBeginCapture, _v2, void *stream, int mode)                                             \
  X(cuStreamEndCapture, , void *stream, void **graph)                                              \
  X(cuGraphInstantiateWithFlags, , void **executable, void *graph, unsigned long long flags)       \
  X(cuGraphLaunch, , void *executable, void *stream)                                               \
  X(cuGraphExecDestroy, , void *executable)                                                        \
  X(cuGraphDestroy, , void *graph)

enum {
  CUDA_OUT_OF_MEMORY = 2,
  CUDA_MULTIPROCESSOR_COUNT = 16,
  CUDA_COMPUTE_CAPABILITY_MAJOR = 75,
  CUDA_MAX_SHARED_BYTES = 97,    // device attribute, per thread block
  CUDA_ALLOWED_SHARED_BYTES = 8, // kernel attribute
  CUDA_EVENT_BLOCKING_SYNC = 1,
  CUDA_EVENT_DISABLE_TIMING = 2,
  CUDA_STREAM_NON_BLOCKING = 1,
  CUDA_CAPTURE_RELAXED = 2,
  CUDA_JIT_ERROR_LOG = 5,
  CUDA_JIT_ERROR_LOG_SIZE = 6,
};

typedef struct {
#define AS_POINTER(name, version, ...) int (*(name))(__VA_ARGS__);
  DRIVER_CALLS(AS_POINTER)
#undef AS_POINTER
  void *context;
  void *module; // the kernels of kernels.cu
  int multiprocessors, shared_bytes;
  char description[160];
} CudaDriver;

// Initializes the driver on the first call. Every call returns the status of that initialization.
Status driver_get(const CudaDriver **driver, Message *message);

// Converts the CUresult `result` of the function named `call` to a Status.
Status driver_check(const CudaDriver *driver, int result, const char *call, Message *message);
