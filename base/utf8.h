// Strict UTF-8: no overlong forms, no surrogates, nothing above U+10FFFF.
#pragma once

#include "base/memory.h"

// Decodes the first character of `bytes`. Returns its length, or 0 if it is invalid or truncated.
HOST_DEVICE size_t utf8_decode(const uint8_t *bytes, size_t size, uint32_t *character) {
  if (size == 0) return 0;
  uint32_t value = bytes[0];
  if (value < 0x80) {
    *character = value;
    return 1;
  }
  size_t length = value >= 0xF0 ? 4 : value >= 0xE0 ? 3 : 2;
  if (value < 0xC0 || value >= 0xF8 || length > size) return 0;
  value &= 0x7FU >> length;
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xC0) != 0x80) return 0;
    value = value << 6 | (bytes[i] & 0x3F);
  }
  uint32_t min_value = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  if (value < min_value || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF)) return 0;
  *character = value;
  return length;
}

// Writes a Unicode scalar value to `bytes`, and returns its length, which is at most 4.
size_t utf8_encode(uint32_t character, uint8_t *bytes);

// Faster than validation on strings as short as tokens.
bool utf8_is_ascii(const uint8_t *bytes, size_t size);

// Returns the length of the longest valid prefix, which is `size` for valid input.
size_t utf8_get_valid_length(const uint8_t *bytes, size_t size);

// Returns how many invalid bytes one U+FFFD replaces: the maximal subpart of a valid sequence, or
// one byte. Unicode recommends this count, and Python and Rust follow it.
size_t utf8_get_invalid_length(const uint8_t *bytes, size_t size);
#define UTF8_REPLACEMENT "\xEF\xBF\xBD"

// Appends `bytes`, replacing each invalid sequence with U+FFFD.
void utf8_append_repaired(Buffer *text, const uint8_t *bytes, size_t size);

// Whether `character` is a control, line separator or bidirectional formatting character.
bool is_terminal_control(uint32_t character);
