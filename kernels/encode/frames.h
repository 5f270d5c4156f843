// The frames of an encoded segment, and the per-element logic that the CPU and GPU encoders share.
// store/format/format.h describes the bytes.
#pragma once

#include "base/chunks.h"
#include "base/columns.h"
#include "kernels/dfa/portability.h"

// Dictionary entries are ordered by group, and each group's text is stored in a separate frame.
typedef enum {
  GROUP_NAMES,    // identifiers, keywords, numbers, lifetimes, punctuators, unknown tokens
  GROUP_LITERALS, // strings, chars, header names
  GROUP_COMMENTS, // comments of both kinds, shebang, frontmatter
  GROUP_COUNT,
} TokenGroup;

HOST_DEVICE TokenGroup get_kind_group(TokenKind kind) {
  enum {
    LITERAL_KINDS = 1 << KIND_STRING | 1 << KIND_CHAR | 1 << KIND_HEADER_NAME,
    COMMENT_KINDS =
        1 << KIND_COMMENT | 1 << KIND_DOC_COMMENT | 1 << KIND_SHEBANG | 1 << KIND_FRONTMATTER
  };
  return (TokenGroup)((LITERAL_KINDS >> kind & 1) * GROUP_LITERALS +
                      (COMMENT_KINDS >> kind & 1) * GROUP_COMMENTS);
}

typedef enum {
  FRAME_LAYOUT,
  FRAME_KINDS,
  FRAME_LENGTHS,
  FRAME_LINE_BREAKS,
  FRAME_PREFIXES,
  FRAME_NAMES, // one frame per TokenGroup, in the same order
  FRAME_LITERALS,
  FRAME_COMMENTS,
  FRAME_PAIR_CODES,
  FRAME_BACK_REFS,
  FRAME_ESCAPES,
  FRAME_COUNT,
} SegmentFrame;

HOST_DEVICE SegmentFrame get_group_frame(TokenGroup group) {
  return (SegmentFrame)((int)FRAME_NAMES + (int)group);
}

// Every query that finds a token reads these two frames. They gain little from entropy coding, and
// LZ4 decodes them in 60% of zstd's time.
HOST_DEVICE bool frame_is_lz4(SegmentFrame frame) {
  return frame == FRAME_PAIR_CODES || frame == FRAME_BACK_REFS;
}

enum { PAIR_CODE_COUNT = 256, MAX_PREFIX_LENGTH = 255, MAX_VARINT_BYTES = 5 };

// Stored field by field, with no padding.
typedef struct {
  uint64_t checksums[FRAME_COUNT]; // of each compressed frame
  uint32_t frame_sizes[FRAME_COUNT];
  uint32_t language, source_count, token_count, whitespace_count;
  uint32_t group_entries[GROUP_COUNT], group_bytes[GROUP_COUNT];
  uint32_t chunk_bytes; // if nonzero, frames are compressed in independent chunks of this size
} SegmentHeader;
static_assert(sizeof(SegmentHeader) == 176, "the header is part of the format");

typedef struct {
  uint64_t digest; // of each token's kind, length and directive, and each whitespace length
  uint32_t line_breaks, token_count;
  // Set by the GPU encoder if the source has an unknown token, or a token whose text may differ
  // from its bytes. The host then records its problems and completes the Bloom filter.
  uint32_t needs_inspection;
} SourceStatistics;

typedef struct {
  uint32_t count;
  uint32_t tail_length; // bytes after the last line break
} LineBreaks;

// Returns a pointer past the last byte written.
HOST_DEVICE uint8_t *store_varint(uint8_t *bytes, uint32_t value) {
  for (; value >= 0x80; value >>= 7) *bytes++ = (uint8_t)(value | 0x80);
  *bytes = (uint8_t)value;
  return bytes + 1;
}

// An entry's contribution to SourceStatistics: a hash in the high 32 bits, `line_breaks` in the
// low. Digests are compared between databases, so this is part of the format. For sources with
// equal bytes, tags and lengths are sufficient to detect different tokens.
HOST_DEVICE uint64_t get_entry_weight(uint32_t tag, uint32_t length, uint32_t line_breaks) {
  uint64_t bits = ((uint64_t)tag << 32 | length) * 0x9E3779B97F4A7C15U;
  return (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9U >> 32 << 32 | line_breaks;
}
enum { WHITESPACE_TAG = 1 << 8 }; // distinguishes directives from kinds in a weight

// The digest is a polynomial in DIGEST_BASE, so ranges of tokens can be summed independently.
enum { DIGEST_BASE = 0x5DEECE6D };
HOST_DEVICE uint64_t update_digest(uint64_t digest, uint64_t weight) {
  return digest * DIGEST_BASE + weight;
}

// The front coding of `string` after `previous`. Reads up to 8 bytes past the end of both.
INLINE uint32_t get_prefix_length(const uint8_t *haystack, Span string, Span previous) {
  size_t limit = min_size(min_size(string.length, previous.length), MAX_PREFIX_LENGTH), offset = 0;
  const uint8_t *a = haystack + string.offset, *b = haystack + previous.offset;
  uint64_t difference;
  while (!(difference = load_u64(a + offset) ^ load_u64(b + offset)) && offset + 8 < limit)
    offset += 8;
  return (uint32_t)(difference ? min_size(offset + find_first_set(difference) / 8, limit) : limit);
}
