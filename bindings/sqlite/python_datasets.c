// The functions behind lexmill.files and lexmill.ingest; see python.c.
#include "base/parallel.h"
#include "bindings/sqlite/python.h"
#include "query/arrow/file_stream.h"
#include "query/arrow/row_pipe.h"

#include <stdlib.h>

// Wrap `stream` in a capsule with lexmill_python_destroy.
EXPORTED int lexmill_python_files(const char *path, const char *condition,
                                  ArrowArrayStream **stream, Message *message) {
  *stream = malloc(sizeof **stream);
  if (!*stream) return status_to_errno(fail_no_memory(message));
  Status status = file_stream_open(path, condition, get_core_count(), *stream, message);
  if (status != STATUS_OK) free(*stream);
  return status_to_errno(status);
}

EXPORTED int lexmill_python_open_rows(ArrowArrayStream *stream, const char *const *names,
                                      const char *default_package, RowPipe **pipe,
                                      Message *message) {
  return status_to_errno(row_pipe_open(stream, names, default_package, pipe, message));
}

// If the command has closed the pipe, its exit status and messages give the cause.
EXPORTED int lexmill_python_write_rows(RowPipe *pipe, int descriptor, bool *has_more,
                                       Message *message) {
  Status status = row_pipe_write(pipe, descriptor, has_more, message);
  if (status != STATUS_INTERRUPTED) return status_to_errno(status);
  *has_more = false;
  return 0;
}

EXPORTED int lexmill_python_close_rows(RowPipe *pipe, Message *) {
  row_pipe_close(pipe);
  return 0;
}
