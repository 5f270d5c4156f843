// Loads a segment from a blob in memory, without a database.
#pragma once

#include "store/decode/decoder.h"

static inline Status read_memory(void *blob, void *bytes, size_t offset, size_t size, Message *) {
  memcpy(bytes, (const uint8_t *)blob + offset, size);
  return STATUS_OK;
}

static inline Status segment_load_bytes(Segment *segment, int64_t id, uint64_t header_checksum,
                                        const Buffer *blob, Message *message) {
  SegmentBlob source = {id, header_checksum, blob->size, read_memory, blob->bytes};
  return segment_load(segment, &source, DECODE_ALL, message);
}
