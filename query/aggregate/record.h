// The serialized form of a row: a varint for the size of its key, the key, and a varint for each of
// its totals. A key is a sequence of fields, and keys compare bytewise as their rows do in SQL.
//
//   code   Its size in bytes, then its bytes, big-endian. Code 0 is NULL. Any other is one more
//          than a number, the alphabetical rank of a name, or a file's value (see file_values.h).
//   text   0 for NULL, or else 1, its bytes and 0. The bytes 0 and 1 are written as 1 1 and 1 2.
//
// Each put_ function writes at `output`, which needs RECORD_PADDING spare bytes, and returns the
// end of what it wrote. A buffer that is read needs the same padding.
#pragma once

#include "query/aggregate/request.h"

#include <endian.h>

enum { RECORD_PADDING = 32, MAX_VARINT_SIZE = 10, MAX_CODE_SIZE = 9 };
enum { MAX_TOTALS = MAX_MEASURES + 1, TEXT_MARKER = 1, TEXT_ESCAPE = 1 };
// An upper bound on the size of a record, less that of its key.
enum { MAX_RECORD_OVERHEAD = (MAX_TOTALS + 1) * MAX_VARINT_SIZE + RECORD_PADDING };

static inline uint8_t *put_varint(uint8_t *output, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *output++ = (uint8_t)(value | 0x80);
  *output = (uint8_t)value;
  return output + 1;
}

static inline uint64_t take_varint(const uint8_t **cursor) {
  uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    uint64_t byte = *(*cursor)++;
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
}

// Most keys are short, and a copy of fixed size has no branch to mispredict.
static inline uint8_t *put_padded_bytes(uint8_t *output, Text bytes) {
  memcpy(output, bytes.bytes, RECORD_PADDING);
  if (bytes.size > RECORD_PADDING) memcpy(output, bytes.bytes, bytes.size);
  return output + bytes.size;
}

static inline uint8_t *put_code(uint8_t *output, uint64_t code) {
  size_t size = code ? 8 - (size_t)__builtin_clzll(code) / 8 : 0;
  uint64_t bytes = htobe64(code << (64 - 8 * size) % 64);
  *output = (uint8_t)size;
  memcpy(output + 1, &bytes, sizeof bytes);
  return output + 1 + size;
}

// `inversion` is 0xFF if the field's bytes are inverted, as those of a descending key are, or 0.
static inline uint64_t take_code(const uint8_t **cursor, uint8_t inversion) {
  uint64_t code = 0;
  for (size_t size = *(*cursor)++ ^ inversion; size; size--)
    code = code << 8 | (*(*cursor)++ ^ inversion);
  return code;
}

static inline size_t get_max_text_size(size_t text_size) { return 2 * text_size + 2; }

// Reads up to 7 bytes past the end of `text`.
static inline uint8_t *put_text(uint8_t *output, Text text) {
  constexpr uint64_t ONES = UINT64_MAX / 255;
  *output++ = TEXT_MARKER;
  size_t offset = 0;
  for (uint64_t word; offset < text.size; offset += sizeof word) {
    memcpy(&word, text.bytes + offset, sizeof word);
    memcpy(output + offset, &word, sizeof word);
    word = le64toh(word);
    uint64_t low_bytes = (word - 2 * ONES) & ~word & ONES << 7;
    if (low_bytes && offset + (size_t)__builtin_ctzll(low_bytes) / 8 < text.size) break;
  }
  for (output += min_size(offset, text.size); offset < text.size; offset++) {
    bool is_escaped = text.bytes[offset] <= TEXT_ESCAPE;
    if (is_escaped) *output++ = TEXT_ESCAPE;
    *output++ = (uint8_t)(text.bytes[offset] + is_escaped);
  }
  *output = 0;
  return output + 1;
}

static inline Text take_key(const uint8_t **cursor) {
  size_t size = take_varint(cursor);
  *cursor += size;
  return (Text){*cursor - size, size};
}

// How the totals of two partial rows combine.
typedef struct {
  size_t count;
  MeasureKind kinds[MAX_TOTALS];
} TotalLayout;

// A minimum is stored plus 1, so that 0 is the identity of every kind.
static inline uint64_t combine_totals(MeasureKind kind, uint64_t a, uint64_t b) {
  if (kind == MEASURE_MIN) return a - 1 < b - 1 ? a : b;
  if (kind == MEASURE_MAX) return a > b ? a : b;
  return a + b;
}

// Appends a record to `records`. Returns false when out of memory.
static inline bool append_record(Buffer *records, Text key, const uint64_t totals[], size_t count) {
  uint8_t *output = buffer_reserve(records, key.size + MAX_RECORD_OVERHEAD);
  if (!output) return false;
  output = put_padded_bytes(put_varint(output, key.size), key);
  for (size_t i = 0; i < count; i++) output = put_varint(output, totals[i]);
  records->size = (size_t)(output - records->bytes);
  return true;
}

// Returns the key of the record at `*cursor`, which has `total_count` totals, and skips the record.
static inline Text skip_record(const uint8_t **cursor, size_t total_count) {
  Text key = take_key(cursor);
  for (; total_count; total_count--) take_varint(cursor);
  return key;
}
