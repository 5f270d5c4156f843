// Primitives with which the classifiers scan source text.
#pragma once

#include "base/text_set.h"

enum { BYTE_VECTOR_SIZE = 16 };
typedef int8_t ByteVector [[gnu::vector_size(BYTE_VECTOR_SIZE)]];

static inline ByteVector load_byte_vector(const uint8_t *bytes) {
  ByteVector vector;
  memcpy(&vector, bytes, sizeof vector);
  return vector;
}

// The number of bytes that vectors at offsets 0 to 3 cover.
enum { SCAN_WINDOW_BYTES = BYTE_VECTOR_SIZE + 3 };

// Returns SCAN_WINDOW_BYTES of `text` from `offset`. Near the end they are a zero-padded copy.
static inline const uint8_t *get_scan_window(Text text, size_t offset,
                                             uint8_t copy[SCAN_WINDOW_BYTES]) {
  if (text.size - offset >= SCAN_WINDOW_BYTES) return text.bytes + offset;
  return memcpy(memset(copy, 0, SCAN_WINDOW_BYTES), text.bytes + offset, text.size - offset);
}

static inline bool has_set_lane(ByteVector mask) {
  uint64_t halves[2];
  memcpy(halves, &mask, sizeof halves);
  return (halves[0] | halves[1]) != 0;
}

static inline bool is_alphabetic_byte(uint8_t byte) { return (uint8_t)((byte | 0x20) - 'a') < 26; }
static inline bool is_digit_byte(uint8_t byte) { return (uint8_t)(byte - '0') < 10; }
static inline bool is_identifier_byte(uint8_t byte) {
  return is_alphabetic_byte(byte) || byte == '_' || is_digit_byte(byte);
}

// Returns true if `text` has `literal` at `offset`, which may be out of range.
static inline bool has_text_at(Text text, size_t offset, const char *literal) {
  size_t length = strlen(literal);
  return offset <= text.size && length <= text.size - offset &&
         memcmp(text.bytes + offset, literal, length) == 0;
}

// Returns the offset of the first `byte` from `offset` on, or the size.
static inline size_t find_byte(Text text, size_t offset, uint8_t byte) {
  const uint8_t *found =
      offset < text.size ? memchr(text.bytes + offset, byte, text.size - offset) : nullptr;
  return found ? (size_t)(found - text.bytes) : text.size;
}

// Returns the end of the comment that starts at `offset`, or `offset` if none does.
static inline size_t skip_comment(Text text, size_t offset) {
  if (has_text_at(text, offset, "//")) return find_byte(text, offset, '\n');
  if (!has_text_at(text, offset, "/*")) return offset;
  for (offset += 3; (offset = find_byte(text, offset, '/')) < text.size; offset++)
    if (text.bytes[offset - 1] == '*') return offset + 1;
  return text.size;
}

// Returns true if `word` is in the null-terminated list of lowercase `words`, ignoring ASCII case.
static inline bool is_listed_word(Text word, const char *const *words) {
  for (; word.size && *words; words++) {
    const char *candidate = *words;
    size_t i = 0;
    while (i < word.size && candidate[i] && (word.bytes[i] | 0x20) == (candidate[i] | 0x20)) i++;
    if (i == word.size && !candidate[i]) return true;
  }
  return false;
}

#define WORD_LIST(...) ((const char *const[]){__VA_ARGS__, nullptr})
