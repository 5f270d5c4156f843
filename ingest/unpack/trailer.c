#include "ingest/unpack/trailer.h"

#include "base/cleanup.h"

enum {
  END_MARKER_BYTES = 2 * TAR_BLOCK_BYTES,
  DEFAULT_RECORD_BYTES = 20 * TAR_BLOCK_BYTES,
  MAX_RECORD_BYTES = 1 << 20,
};

static Status skip_zeros(ByteStream *stream, uint64_t *offset, Message *message) {
  for (StreamBlock block;;) {
    TRY(stream_read(stream, &block, message));
    size_t count = block_is_all_zeros(block) ? block.size : 0;
    while (count < block.size && block.bytes[count] == 0) count++;
    *offset += count;
    if (count > 0 && count == block.size) continue;
    stream_unread(stream, block_skip(block, count));
    return STATUS_OK;
  }
}

static bool ends_with_marker(StreamBlock tail) {
  return tail.size > END_MARKER_BYTES &&
         block_is_all_zeros(block_skip(tail, tail.size - END_MARKER_BYTES));
}

static bool contains_tar_header(StreamBlock tail, uint64_t offset) {
  for (size_t i = round_up(offset, TAR_BLOCK_BYTES) - offset; i < tail.size; i += TAR_BLOCK_BYTES)
    if (BLOCK_HAS(tail, i + 257, "ustar")) return true;
  return false;
}

// POSIX leaves the rest of a tar's last record undefined, and old writers leave stale members in
// it. Sectors that were overwritten with zeros also look like an end marker, but are followed by
// further members and the real marker.
Status trailer_find_next_archive(ArchiveFormat format, ByteStream *stream, uint64_t *offset,
                                 Buffer *lookahead, bool *has_next, Message *message) {
  uint64_t record_end = round_up(*offset, DEFAULT_RECORD_BYTES);
  TRY(skip_zeros(stream, offset, message));
  SCOPED(buffer_free) Buffer bytes = {};
  TRY(stream_read_up_to(stream, DEFAULT_RECORD_BYTES + 1, &bytes, message));
  StreamBlock tail = {bytes.bytes, bytes.size};
  bool is_stale =
      format == FORMAT_TAR && *offset + tail.size == record_end && !ends_with_marker(tail);
  *has_next = !is_stale && detect_archive_format(tail) == format;
  if (*has_next) {
    buffer_free(lookahead);
    *lookahead = bytes;
    bytes = (Buffer){};
    stream_unread(stream, tail);
    return STATUS_OK;
  }
  if (tail.size == 0 || is_stale) return STATUS_OK;
  TRY(stream_read_up_to(stream, MAX_RECORD_BYTES, &bytes, message));
  tail = (StreamBlock){bytes.bytes, bytes.size};
  bool has_members = contains_tar_header(tail, *offset);
  bool exceeds_record = *offset + tail.size > record_end;
  if (format == FORMAT_TAR && tail.size < MAX_RECORD_BYTES &&
      !(ends_with_marker(tail) && (has_members || exceeds_record)))
    return STATUS_OK;
  return fail(message, STATUS_CORRUPT, "the archive is corrupt: other bytes follow its end marker");
}
