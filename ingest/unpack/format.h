// Detects an archive's format from its first bytes.
#pragma once

#include "ingest/unpack/stream.h"

typedef enum {
  FORMAT_NONE,
  FORMAT_TAR,
  FORMAT_CPIO,
  FORMAT_AR,
  FORMAT_ZIP,
  FORMAT_7Z,
} ArchiveFormat;

enum { TAR_BLOCK_BYTES = 512 };

ArchiveFormat detect_archive_format(StreamBlock head);

// These formats store the authoritative member list at the end.
static inline bool format_needs_seeking(ArchiveFormat format) {
  return format == FORMAT_ZIP || format == FORMAT_7Z;
}
