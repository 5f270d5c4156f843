// Locates an archive inside a file that has other bytes around it.
#pragma once

#include "ingest/unpack/stream.h"

enum { ZIP_END_RECORD_BYTES = 22 };

typedef struct {
  uint64_t start, end; // `end` excludes the comment, and is 0 if there is no central directory
  bool ends_stream;    // nothing follows the comment
} ZipExtent;

// Finds the zip in the seekable `stream`, which may start with a program or a script, and rewinds
// the stream.
Status find_zip_extent(ByteStream *stream, ZipExtent *extent, Message *message);

static inline bool is_rpm(StreamBlock head) { return BLOCK_HAS(head, 0, "\xED\xAB\xEE\xDB"); }

// Advances `stream` from the start of an RPM package to its payload, a compressed cpio.
Status skip_rpm_headers(ByteStream *stream, Message *message);
