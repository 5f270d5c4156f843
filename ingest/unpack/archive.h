// Reads tar, cpio, ar, zip and 7z with libarchive, adding the integrity checks that it omits.
#pragma once

#include "ingest/unpack/container.h"
#include "ingest/unpack/format.h"

typedef struct {
  ArchiveFormat format;
  ByteStream *stream;  // must outlive the container
  uint64_t start, end; // in `stream`, which must be at `start` unless format_needs_seeking
  bool is_compressed;  // so the codec detects truncation, and a tar needs no end marker
} ArchiveSource;

Status archive_container_open(ArchiveSource source, UnpackQuota *quota, Container **container,
                              Message *message);
