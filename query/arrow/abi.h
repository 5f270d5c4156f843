// The three structures of Apache Arrow's C data and C stream interfaces, whose layout is fixed by
// https://arrow.apache.org/docs/format/CStreamInterface.html. No Arrow library is needed.
//
// The owner of a structure calls its `release` once, which sets that field to null. The owner may
// move a structure, or any child of it, by copying the bytes and clearing the original's `release`.
#pragma once

#include <stdint.h>

enum { ARROW_FLAG_NULLABLE = 2 };

typedef struct ArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, n_children;
  struct ArrowSchema **children, *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
} ArrowSchema;

typedef struct ArrowArray {
  int64_t length, null_count, offset, n_buffers, n_children;
  const void **buffers;
  struct ArrowArray **children, *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
} ArrowArray;

// The callbacks return 0 or an errno value. get_next returns a released array at end of stream.
typedef struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream *, ArrowSchema *);
  int (*get_next)(struct ArrowArrayStream *, ArrowArray *);
  const char *(*get_last_error)(struct ArrowArrayStream *);
  void (*release)(struct ArrowArrayStream *);
  void *private_data;
} ArrowArrayStream;

#define ARROW_RELEASE(object) ((object)->release ? (object)->release(object) : (void)0)
