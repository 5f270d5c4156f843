#include "base/utf8.h"

enum { ASCII_BLOCK_WORDS = 8, ASCII_BLOCK_BYTES = ASCII_BLOCK_WORDS * sizeof(uint64_t) };

static bool is_ascii_block(const uint8_t *bytes) {
  uint64_t union_bits = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < ASCII_BLOCK_WORDS; i++) {
    uint64_t word;
    memcpy(&word, bytes + i * sizeof word, sizeof word);
    union_bits |= word;
  }
  return !(union_bits & 0x8080808080808080U);
}

size_t utf8_encode(uint32_t character, uint8_t *bytes) {
  static const uint8_t LEAD_BITS[] = {0, 0, 0xC0, 0xE0, 0xF0};
  size_t length = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
  for (size_t i = length - 1; i > 0; i--, character >>= 6) bytes[i] = 0x80 | (character & 0x3F);
  bytes[0] = (uint8_t)(LEAD_BITS[length] | character);
  return length;
}

bool utf8_is_ascii(const uint8_t *bytes, size_t size) {
  uint64_t union_bits = 0, word;
  size_t offset = 0;
  for (; offset + sizeof word <= size; offset += sizeof word) {
    memcpy(&word, bytes + offset, sizeof word);
    union_bits |= word;
  }
  for (; offset < size; offset++) union_bits |= bytes[offset];
  return !(union_bits & 0x8080808080808080U);
}

size_t utf8_get_valid_length(const uint8_t *bytes, size_t size) {
  size_t offset = 0;
  while (offset < size) {
    while (size - offset >= ASCII_BLOCK_BYTES && is_ascii_block(bytes + offset))
      offset += ASCII_BLOCK_BYTES;
    for (size_t end = offset + ASCII_BLOCK_BYTES; offset < end && offset < size;) {
      uint32_t character;
      size_t length = utf8_decode(bytes + offset, size - offset, &character);
      if (length == 0) return offset;
      offset += length;
    }
  }
  return offset;
}

size_t utf8_get_invalid_length(const uint8_t *bytes, size_t size) {
  // Only the second byte can be out of range, so any continuation bytes complete a valid prefix.
  uint8_t completed[4] = {bytes[0], size > 1 ? bytes[1] : 0, 0x80, 0x80};
  uint32_t character;
  size_t full_length = utf8_decode(completed, sizeof completed, &character);
  if (full_length < 3) return 1;
  return full_length == 4 && size > 2 && (bytes[2] & 0xC0) == 0x80 ? 3 : 2;
}

void utf8_append_repaired(Buffer *text, const uint8_t *bytes, size_t size) {
  for (size_t offset = 0; offset < size;) {
    size_t valid = utf8_get_valid_length(bytes + offset, size - offset);
    buffer_append(text, bytes + offset, valid);
    offset += valid;
    if (offset == size) break;
    buffer_append(text, UTF8_REPLACEMENT, strlen(UTF8_REPLACEMENT));
    offset += utf8_get_invalid_length(bytes + offset, size - offset);
  }
}

bool is_terminal_control(uint32_t character) {
  return character < 0x20 || (character >= 0x7F && character < 0xA0) || character == 0x061C ||
         character == 0x200E || character == 0x200F ||
         (character >= 0x2028 && character <= 0x202E) ||
         (character >= 0x2066 && character <= 0x2069);
}
