// Scope-based cleanup: a SCOPED variable is released on every exit from its block, so TRY can
// return at any point after its declaration.
//
//   SCOPED(buffer_free) Buffer text = {};       // calls buffer_free(&text)
//   SCOPED_FREE char *path = strdup(name);      // calls free(path)
//   SCOPED_CLOSE int descriptor = open(path, O_RDONLY);
//   SCOPED_LOCK(&mutex);                        // locks now, and unlocks on exit
//   SCOPED_POINTER(writer_close) Writer *writer = nullptr; // needs DEFINE_POINTER_CLEANUP
//   TRY(writer_open(path, &writer, message));
//
// Always initialize a scoped variable. Variables are released in reverse order of declaration,
// after the return value has been computed.
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// `release` receives the variable's address.
#ifdef __clang_analyzer__ // which does not model the cleanup attribute, and would report a leak
#define SCOPED(release) [[gnu::cleanup(release), clang::suppress]]
#else
#define SCOPED(release) [[gnu::cleanup(release)]]
#endif

// For a pointer variable: calls `release` with its value, unless that is null.
#define SCOPED_POINTER(release) SCOPED(release##_cleanup)
#define DEFINE_POINTER_CLEANUP(Type, release)                                                      \
  [[maybe_unused]] static inline void release##_cleanup(typeof(Type) **pointer) {                  \
    if (*pointer) (void)release(*pointer);                                                         \
  }

// Returns the pointer stored at `address` and sets it to null, which transfers ownership out of a
// scoped variable.
static inline void *take_pointer(void *address) {
  void *pointer;
  memcpy(&pointer, address, sizeof pointer);
  memset(address, 0, sizeof pointer);
  return pointer;
}

static inline void free_indirect(void *address) { free(take_pointer(address)); }
#define SCOPED_FREE SCOPED(free_indirect)

static inline void close_descriptor(const int *descriptor) {
  if (*descriptor >= 0) close(*descriptor);
}
#define SCOPED_CLOSE SCOPED(close_descriptor)

static inline void unlock_indirect(pthread_mutex_t **mutex) { pthread_mutex_unlock(*mutex); }
#define SCOPED_LOCK(mutex)                                                                         \
  SCOPED(unlock_indirect) pthread_mutex_t *scoped_mutex = (mutex);                                 \
  pthread_mutex_lock(scoped_mutex)
