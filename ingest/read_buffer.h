// The private half of ReadBuffer: sources are queued during unpacking, and loaded on any thread.
#pragma once

#include "ingest/manifest.h"
#include "ingest/unpack/container.h"

struct PendingSource {
  size_t entry; // index in the manifest
  const char *path;
  Language language;
  size_t offset, size;    // in ReadBuffer.bytes
  const char *fetch_name; // the member's name, if its space is reserved but not yet filled
};

void read_buffer_clear(ReadBuffer *buffer);
Status read_buffer_add(ReadBuffer *buffer, PendingSource pending, Message *message);

// Converts each PendingSource to a Source or to a problem in `manifest`.
Status read_buffer_load(ReadBuffer *buffer, const Container *root, const IngestOptions *options,
                        Manifest *manifest, Message *message);
