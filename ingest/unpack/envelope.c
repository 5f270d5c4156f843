#include "ingest/unpack/envelope.h"

#include "base/chunks.h"
#include "base/cleanup.h"

#include <endian.h>

enum {
  ZIP64_RECORD_BYTES = 56,
  ZIP64_LOCATOR_BYTES = 20,
  ZIP64_BYTES = ZIP64_RECORD_BYTES + ZIP64_LOCATOR_BYTES,
  MAX_TAIL_BYTES = ZIP64_BYTES + ZIP_END_RECORD_BYTES + UINT16_MAX,
};

// Evaluates the end record at `index` of `tail`, which starts at `tail_offset` of the stream. The
// size of the prefix is the difference between a structure's actual and recorded offsets.
static ZipExtent parse_end_record(StreamBlock tail, uint64_t tail_offset, size_t index) {
  const uint8_t *record = tail.bytes + index;
  uint64_t size_and_offset = load_u64(record + 12); // of the central directory
  uint64_t actual = tail_offset + index;
  uint64_t recorded = (size_and_offset & UINT32_MAX) + (size_and_offset >> 32);
  size_t comment_end = index + ZIP_END_RECORD_BYTES + record[20] + ((size_t)record[21] << 8);
  if (index >= ZIP64_BYTES && BLOCK_HAS(tail, index - ZIP64_LOCATOR_BYTES, "PK\6\7")) {
    recorded = load_u64(record - ZIP64_LOCATOR_BYTES + 8);
    actual = BLOCK_HAS(tail, index - ZIP64_BYTES, "PK\6\6") ? actual - ZIP64_BYTES : recorded;
  }
  if (recorded > actual || comment_end > tail.size) return (ZipExtent){};
  return (ZipExtent){actual - recorded, tail_offset + index + ZIP_END_RECORD_BYTES,
                     comment_end == tail.size};
}

Status find_zip_extent(ByteStream *stream, ZipExtent *extent, Message *message) {
  *extent = (ZipExtent){};
  SCOPED(buffer_free) Buffer bytes = {};
  uint64_t tail_offset = stream->size - min_size(stream->size, MAX_TAIL_BYTES);
  stream_seek(stream, tail_offset);
  TRY(stream_read_up_to(stream, MAX_TAIL_BYTES, &bytes, message));
  stream_seek(stream, 0);
  StreamBlock tail = {bytes.bytes, bytes.size};
  for (size_t end = tail.size; end >= ZIP_END_RECORD_BYTES && !extent->end; end--)
    if (BLOCK_HAS(tail, end - ZIP_END_RECORD_BYTES, "PK\5\6"))
      *extent = parse_end_record(tail, tail_offset, end - ZIP_END_RECORD_BYTES);
  return STATUS_OK;
}

// A header is 16 bytes, an index of 16-byte entries, and their data, padded to `alignment`.
static Status skip_rpm_header(ByteStream *stream, size_t alignment, Message *message) {
  StreamBlock head;
  TRY(stream_peek(stream, &head, message));
  if (head.size < 16 || !BLOCK_HAS(head, 0, "\x8E\xAD\xE8\1"))
    return fail(message, STATUS_CORRUPT, "an RPM header is truncated or malformed");
  uint32_t counts[2];
  memcpy(counts, head.bytes + 8, sizeof counts);
  uint64_t size = 16 + 16 * (uint64_t)be32toh(counts[0]) + be32toh(counts[1]);
  return stream_skip(stream, round_up(size, alignment), message);
}

Status skip_rpm_headers(ByteStream *stream, Message *message) {
  enum { LEAD_BYTES = 96, SIGNATURE_ALIGNMENT = 8 };
  TRY(stream_skip(stream, LEAD_BYTES, message));
  TRY(skip_rpm_header(stream, SIGNATURE_ALIGNMENT, message));
  return skip_rpm_header(stream, 1, message);
}
