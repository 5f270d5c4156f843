// The serialized format of a segment, and helpers shared by its encoder and decoder.
//
// A segment's blob is a SegmentHeader followed by its frames in order. An empty frame occupies no
// bytes. PAIR_CODES and BACK_REFS are stored as a 4-byte size and one LZ4 block, the others as one
// zstd frame. If the header has `chunk_bytes`, which format 2 added, each frame is instead its
// 4-byte size and, for every `chunk_bytes` of it, a 4-byte compressed size and an LZ4 block or a
// zstd frame. The header contains each frame's checksum; the header checksum is stored in
// `segments.seal`. Integers are little-endian; a varint is LEB128 of up to 32 bits.
//
// Token strings and whitespace are the dictionaries of base/columns.h, in first-occurrence order.
//
//   LAYOUT      Varints. Per source: token count, byte length, trailing whitespace entry. Per
//               whitespace entry: directive, length, bytes. Then the code table: a count W and
//               W - 1 whitespace entries; a count P and P (token string, whitespace) pairs.
//   KINDS       One byte per token string.
//   LENGTHS     One varint per token string.
//   LINE_BREAKS Per token string that contains a line break, varints: the number of entries skipped
//               since the previous one, its line break count, and the length of its last line.
//   PREFIXES    Front coding: one byte per token string, the length of its common prefix with the
//               previous entry of the same kind.
//   NAMES, LITERALS, COMMENTS   The suffixes of that group's token strings.
//   PAIR_CODES  One byte c per token, which encodes its token string and preceding whitespace:
//                 c < W        the next entry in BACK_REFS, with table whitespace c
//                 c < 2W       the next entry's first occurrence, with table whitespace c - W
//                 c < 2W + P   table pair c - 2W
//               Table whitespace 0 is an escape: it denotes the next entry in ESCAPES.
//   BACK_REFS   Token string ids, each get_id_width(token string count) bytes wide.
//   ESCAPES     Whitespace ids, each get_id_width(whitespace entry count) bytes wide.
//
// Compression time is proportional to the number of matches, not of bytes. On the Linux sources,
// one stream of pair codes takes half the time and 70% of the space of separate token string and
// whitespace streams, and front coding gives NAMES a similar gain.
#pragma once

#include "store/format/segment.h"

#include <endian.h>
#include <string.h>

enum { SIZE_PREFIX_BYTES = 4 };
static_assert((int)SEGMENT_PADDING >= STRING_CHUNK_BYTES, "texts are read in whole chunks");

// Converts between little-endian and host byte order, in either direction.
void swap_header_bytes(SegmentHeader *header);

// XXH3, 64 bits.
uint64_t compute_checksum(const void *bytes, size_t size, uint64_t seed);

// A filter or an original is a separate blob that ends in its checksum. `seed` identifies the
// blob's owner, so that a valid blob in the wrong row is also detected.
void append_checksum(Buffer *blob, size_t start, uint64_t seed);
// Subtracts the trailing checksum from `*size`. Returns false if it does not match.
bool strip_checksum(const uint8_t *blob, size_t *size, uint64_t seed);

// Decompresses one zstd frame and appends it to `bytes`, followed by SEGMENT_PADDING readable
// bytes. `*context` is created on first use; the caller frees it.
struct ZSTD_DCtx_s;
Status decompress_zstd(struct ZSTD_DCtx_s **context, const uint8_t *frame, size_t size,
                       Buffer *bytes, Message *message);

// Replaces `bytes` with the contents of a segment's stored `frame`, followed by the same padding.
Status decompress_frame(struct ZSTD_DCtx_s **context, const SegmentHeader *header,
                        SegmentFrame frame, const uint8_t *stored, Buffer *bytes, Message *message);

// Counts the line breaks in a token string or whitespace. Needs no context, because in a language
// where CR is a line break no token boundary splits a CRLF.
LineBreaks count_line_breaks(Language language, const uint8_t *bytes, size_t size);

// Returns false if no entry built from these bytes of the group's frame needs normalization.
bool may_need_normalization(TokenGroup group, const uint8_t *bytes, size_t size);

static inline uint32_t load_id(const uint8_t *bytes, size_t width) {
  if (width == 1) return *bytes;
  uint16_t narrow;
  uint32_t wide;
  memcpy(width == 2 ? (void *)&narrow : (void *)&wide, bytes, width == 2 ? 2 : 4);
  return width == 2 ? le16toh(narrow) : le32toh(wide);
}

// Always writes four bytes; a narrower id occupies the first of them.
static inline void store_id(uint8_t *bytes, uint32_t id) {
  id = htole32(id);
  memcpy(bytes, &id, sizeof id);
}

void append_varint(Buffer *frame, size_t value);

// A read past `end` returns 0 and sets `failed`, so a sequence of reads needs only one check.
typedef struct {
  const uint8_t *cursor, *end;
  bool failed;
} ByteReader;

static inline uint32_t read_varint(ByteReader *reader) {
  uint32_t value = 0;
  for (int shift = 0; shift < 32 && reader->cursor < reader->end; shift += 7) {
    uint32_t byte = *reader->cursor++;
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  reader->failed = true;
  return 0;
}

// Clears `buffer` and returns its storage as a padded array of `count` items, or null.
void *buffer_as_array(Buffer *buffer, size_t count, size_t item_size);
