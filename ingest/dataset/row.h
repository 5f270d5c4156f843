// One row of a data set, and the binary encoding in which the Python package pipes Arrow rows to
// the command. Both are built from the same sources, so the encoding is private and unversioned:
//
//   ROW_STREAM_MAGIC
//   for each row: a RowHeader, then the bytes of each field that is not null
//   a RowHeader whose first size is ROW_STREAM_END
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { ROW_PACKAGE, ROW_PATH, ROW_CONTENT, ROW_FIELD_COUNT };

typedef struct {
  const uint8_t *bytes; // null if the column is missing or null
  size_t size;
} RowField;

typedef struct {
  uint64_t sizes[ROW_FIELD_COUNT]; // in host byte order
} RowHeader;

#define ROW_STREAM_MAGIC "\0lexmill rows\0"
// The input name of a stream that the caller did not name.
#define UNNAMED_STREAM "<stream>"
#define ROW_FIELD_NULL UINT64_MAX
#define ROW_STREAM_END (UINT64_MAX - 1)
