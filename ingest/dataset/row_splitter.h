// Splits a data set into rows without parsing them: the lines of JSON Lines, or the rows of row.h.
#pragma once

#include "ingest/unpack/quota.h"
#include "ingest/unpack/stream.h"

typedef struct {
  ByteStream *stream;
  UnpackQuota *quota;
  bool is_binary;
  uint64_t row_number; // of the last row; 1-based, and counts blank lines
  StreamBlock unread;
} RowSplitter;

typedef enum { SPLIT_ROW, SPLIT_OVERSIZED_ROW, SPLIT_END } SplitResult;

// Returns true if the content that starts with `head`, of the file `name`, is a data set.
bool is_dataset(StreamBlock head, const char *name, const IngestOptions *options);

Status row_splitter_open(RowSplitter *splitter, ByteStream *stream, UnpackQuota *quota,
                         Message *message);

// Appends the next row to `bytes`. An oversized row is skipped, and appends nothing.
Status row_splitter_next(RowSplitter *splitter, Buffer *bytes, SplitResult *result,
                         Message *message);
