#include "kernels/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

// The compiled kernels.cu. The build defines EMBEDDED_BYTES only if it found nvcc.
alignas(64) static const unsigned char kernel_image[] = {
#ifdef EMBEDDED_BYTES
#include EMBEDDED_BYTES
#else
    0
#endif
};

static CudaDriver global_driver;
static Status init_status;
static Message init_message;

Status driver_check(const CudaDriver *driver, int result, const char *call, Message *message) {
  if (result == 0) return STATUS_OK;
  const char *text = nullptr;
  driver->cuGetErrorString(result, &text);
  return fail(message, STATUS_ENGINE, "%s: %s (CUDA error %d)", call, text ? text : "failed",
              result);
}

static Status load_symbol(void *library, const char *name, void *pointer_address,
                          Message *message) {
  void *entry = dlsym(library, name);
  if (!entry) return fail(message, STATUS_ENGINE, "the CUDA driver is too old: it has no %s", name);
  memcpy(pointer_address, &entry, sizeof entry);
  return STATUS_OK;
}

#define CALL(name, ...) TRY(driver_check(driver, driver->name(__VA_ARGS__), #name, message))

static Status init_driver(CudaDriver *driver, Message *message) {
  if (sizeof kernel_image == 1)
    return fail(message, STATUS_ENGINE, "this build has no CUDA engine: it was made without nvcc");
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) return fail(message, STATUS_ENGINE, "no CUDA driver: %s", dlerror());
#define BIND(name, version, ...) TRY(load_symbol(library, #name #version, &driver->name, message));
  DRIVER_CALLS(BIND)
#undef BIND

  int device, version, major;
  char name[128];
  CALL(cuInit, 0);
  CALL(cuDriverGetVersion, &version);
  CALL(cuDeviceGet, &device, 0);
  CALL(cuDeviceGetName, name, sizeof name, device);
  CALL(cuDeviceGetAttribute, &driver->multiprocessors, CUDA_MULTIPROCESSOR_COUNT, device);
  CALL(cuDeviceGetAttribute, &driver->shared_bytes, CUDA_MAX_SHARED_BYTES, device);
  snprintf(driver->description, sizeof driver->description, "%s, driver %d.%d", name,
           version / 1000, version % 1000 / 10);
  CALL(cuDevicePrimaryCtxRetain, &driver->context, device);
  CALL(cuCtxPushCurrent, driver->context);
  int result = driver->cuModuleLoadData(&driver->module, kernel_image);
  CALL(cuCtxPopCurrent, nullptr);
  if (driver_check(driver, result, "cuModuleLoadData", message) == STATUS_OK) return STATUS_OK;
  CALL(cuDeviceGetAttribute, &major, CUDA_COMPUTE_CAPABILITY_MAJOR, device);
  message_prefix(message,
                 "cannot load the kernels on %s, of compute capability %d.x; they need 8.0 or "
                 "later, and a driver at least as new as the nvcc that built them",
                 driver->description, major);
  return STATUS_ENGINE;
}

static void init_global_driver() { init_status = init_driver(&global_driver, &init_message); }

Status driver_get(const CudaDriver **driver, Message *message) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, init_global_driver);
  *driver = &global_driver;
  if (init_status != STATUS_OK) *message = init_message;
  return init_status;
}
