// The functions that the Python package calls through ctypes once the extension is loaded.
//
// They are in the extension so that they use Python's SQLite. With a second copy in the process,
// either copy could close a database file and thereby release the other's POSIX locks on it.
#include "bindings/sqlite/python.h"

#include "base/parallel.h"
#include "query/arrow/stream.h"
#include "store/catalog/open.h"

// Part of Python's stable ABI. Weak, since other programs load the extension too.
[[gnu::weak]] void *PyCapsule_GetPointer(void *capsule, const char *name);

int status_to_errno(Status status) {
  switch (status) {
  case STATUS_OK: return 0;
  case STATUS_USAGE: return EINVAL;
  case STATUS_NOT_FOUND: return ENOENT;
  case STATUS_NO_MEMORY: return ENOMEM;
  default: return EIO;
  }
}

// Rejects a file that is not a lexmill database, and rolls back a killed writer's transaction.
EXPORTED int lexmill_python_check(const char *path, Message *message) {
  Database database;
  Status status = store_open(path, &database, message);
  if (status == STATUS_OK) store_close(&database);
  return status_to_errno(status);
}

// A `jobs` of 0 means one per core. Wrap `stream` in a capsule with lexmill_python_destroy.
EXPORTED int lexmill_python_stream(const char *path, const char *const *columns,
                                   size_t column_count, size_t jobs, ArrowArrayStream **stream,
                                   Message *message) {
  *stream = malloc(sizeof **stream);
  if (!*stream) return status_to_errno(fail_no_memory(message));
  Status status = token_stream_open(path, columns, column_count, jobs ? jobs : get_core_count(),
                                    *stream, message);
  if (status != STATUS_OK) free(*stream);
  return status_to_errno(status);
}

// In C because a capsule may be destroyed while an exception propagates, when Python cannot run.
EXPORTED void lexmill_python_destroy(void *capsule) {
  ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
  ARROW_RELEASE(stream);
  free(stream);
}
