#include "store/format/format.h"

#include <lz4.h>
#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zstd.h>

// A 128 KB zstd block takes at least 4 bytes, and one LZ4 byte extends a match by at most 255.
enum { MAX_ZSTD_RATIO = 1 << 15, MAX_LZ4_RATIO = 255 };
enum { MAX_SPARE_BYTES = 1 << 20 };

void swap_header_bytes(SegmentHeader *header) {
  for (int i = 0; i < FRAME_COUNT; i++) header->checksums[i] = htole64(header->checksums[i]);
  uint8_t *bytes = (uint8_t *)header;
  for (size_t offset = offsetof(SegmentHeader, frame_sizes); offset < sizeof *header; offset += 4) {
    uint32_t field = load_id(bytes + offset, sizeof field);
    memcpy(bytes + offset, &field, sizeof field);
  }
}

uint64_t compute_checksum(const void *bytes, size_t size, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}

void append_varint(Buffer *frame, size_t value) {
  uint8_t *tail = buffer_reserve(frame, MAX_VARINT_BYTES);
  if (tail) frame->size += (size_t)(store_varint(tail, (uint32_t)value) - tail);
}

void append_checksum(Buffer *blob, size_t start, uint64_t seed) {
  uint8_t *output = buffer_reserve(blob, sizeof(uint64_t));
  if (!output) return;
  store_u64(output, compute_checksum(blob->bytes + start, blob->size - start, seed));
  blob->size += sizeof(uint64_t);
}

bool strip_checksum(const uint8_t *blob, size_t *size, uint64_t seed) {
  if (*size < sizeof(uint64_t)) return false;
  *size -= sizeof(uint64_t);
  return load_u64(blob + *size) == compute_checksum(blob, *size, seed);
}

// Reallocation would copy the old bytes, and so fault in pages that may never be used. Spare
// capacity is free until it is touched, and lets later segments reuse the same pages.
void *buffer_as_array(Buffer *buffer, size_t count, size_t item_size) {
  size_t size = count * item_size + SEGMENT_PADDING;
  buffer->size = 0;
  buffer->failed = false;
  if (size < buffer->capacity) return buffer->bytes;
  buffer_free(buffer);
  return buffer_reserve(buffer, size + min_size(size, MAX_SPARE_BYTES));
}

Status decompress_zstd(ZSTD_DCtx **context, const uint8_t *frame, size_t size, Buffer *bytes,
                       Message *message) {
  unsigned long long content_size = size ? ZSTD_getFrameContentSize(frame, size) : 0;
  if (content_size > UINT32_MAX || content_size / MAX_ZSTD_RATIO > size)
    return fail(message, STATUS_CORRUPT, "invalid zstd frame content size");
  if (!*context) *context = ZSTD_createDCtx();
  uint8_t *output = bytes->size ? buffer_reserve(bytes, content_size + SEGMENT_PADDING)
                                : buffer_as_array(bytes, content_size, 1);
  if (!output || !*context) return fail_no_memory(message);
  if (size && ZSTD_decompressDCtx(*context, output, content_size, frame, size) != content_size)
    return fail(message, STATUS_CORRUPT, "zstd frame decompression failed");
  bytes->size += content_size;
  return STATUS_OK;
}

// Returns true if `block` decompresses to exactly `size` bytes.
static bool decompress_block(ZSTD_DCtx *context, bool is_lz4, ByteReader block, uint8_t *output,
                             size_t size) {
  size_t block_size = (size_t)(block.end - block.cursor);
  if (!is_lz4) return ZSTD_decompressDCtx(context, output, size, block.cursor, block_size) == size;
  return block_size <= INT32_MAX && size <= LZ4_MAX_INPUT_SIZE &&
         LZ4_decompress_safe((const char *)block.cursor, (char *)output, (int)block_size,
                             (int)size) == (int)size;
}

// Removes a size prefix and that many bytes from `reader`. Returns no bytes if they are missing.
static ByteReader read_chunk(ByteReader *reader) {
  size_t available = (size_t)(reader->end - reader->cursor);
  if (available < SIZE_PREFIX_BYTES ||
      load_id(reader->cursor, SIZE_PREFIX_BYTES) > available - SIZE_PREFIX_BYTES)
    return (ByteReader){reader->end, reader->end, .failed = true};
  const uint8_t *start = reader->cursor + SIZE_PREFIX_BYTES;
  reader->cursor = start + load_id(reader->cursor, SIZE_PREFIX_BYTES);
  return (ByteReader){start, reader->cursor, .failed = false};
}

Status decompress_frame(ZSTD_DCtx **context, const SegmentHeader *header, SegmentFrame frame,
                        const uint8_t *stored, Buffer *bytes, Message *message) {
  size_t stored_size = header->frame_sizes[frame];
  bool is_lz4 = frame_is_lz4(frame);
  bytes->size = 0;
  if (stored_size == 0 || (!is_lz4 && !header->chunk_bytes))
    return decompress_zstd(context, stored, stored_size, bytes, message);

  const char *codec = is_lz4 ? "LZ4" : "zstd";
  size_t size = stored_size > SIZE_PREFIX_BYTES ? load_id(stored, SIZE_PREFIX_BYTES) : 0;
  if (size == 0 || size > stored_size * (is_lz4 ? MAX_LZ4_RATIO : MAX_ZSTD_RATIO))
    return fail(message, STATUS_CORRUPT, "invalid %s frame content size", codec);
  if (!is_lz4 && !*context) *context = ZSTD_createDCtx();
  uint8_t *output = buffer_as_array(bytes, size, 1);
  if (!output || (!is_lz4 && !*context)) return fail_no_memory(message);

  ByteReader reader = {stored + SIZE_PREFIX_BYTES, stored + stored_size, .failed = false};
  size_t chunk_bytes = header->chunk_bytes ? header->chunk_bytes : size;
  for (size_t offset = 0; offset < size; offset += chunk_bytes)
    if (!decompress_block(*context, is_lz4, header->chunk_bytes ? read_chunk(&reader) : reader,
                          output + offset, min_size(size - offset, chunk_bytes)))
      return fail(message, STATUS_CORRUPT, "%s frame decompression failed", codec);
  bytes->size = size;
  return STATUS_OK;
}

LineBreaks count_line_breaks(Language language, const uint8_t *bytes, size_t size) {
  const uint8_t *end = bytes + size, *line = bytes;
  uint32_t count = 0;
  for (const uint8_t *line_feed; (line_feed = memchr(line, '\n', (size_t)(end - line)));
       line = line_feed + 1)
    count++;
  if (describe_language(language).cr_ends_lines)
    for (const uint8_t *cursor = bytes; (cursor = memchr(cursor, '\r', (size_t)(end - cursor)));) {
      cursor++;
      if (cursor < end && *cursor == '\n') continue;
      count++;
      if (cursor > line) line = cursor;
    }
  return (LineBreaks){count, (uint32_t)(end - line)};
}

bool may_need_normalization(TokenGroup group, const uint8_t *bytes, size_t size) {
  uint8_t bit_union = 0;
  for (size_t i = 0; i < size; i++) bit_union |= bytes[i];
  return bit_union >= 0x80 || (group == GROUP_NAMES && memchr(bytes, '\\', size));
}

unsigned get_text_decode_flags(const uint8_t *text, size_t size) {
  unsigned flags = DECODE_NAMES;
  if (size < 2) return flags;
  if (text[0] == '<' || memchr(text, '"', size) || memchr(text, '\'', size))
    flags |= DECODE_LITERALS;
  if (text[0] == '/' || memcmp(text, "#!", 2) == 0 || (size > 2 && memcmp(text, "---", 3) == 0))
    flags |= DECODE_COMMENTS;
  return flags;
}
