#include "base/json.h"

#include "base/utf8.h"

#include <stdio.h>

// Writes the JSON string form of a character outside printable ASCII, and returns the new end.
static uint8_t *write_character(uint8_t *cursor, uint32_t character, const uint8_t *bytes,
                                size_t length) {
  static const char SHORT_ESCAPES[128] = {
      ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
  if (character < 0x80 && SHORT_ESCAPES[character])
    return mempcpy(cursor, (char[]){'\\', SHORT_ESCAPES[character]}, 2);
  if (is_terminal_control(character)) return cursor + sprintf((char *)cursor, "\\u%04x", character);
  return mempcpy(cursor, bytes, length);
}

uint8_t *json_write_escaped(uint8_t *cursor, const void *text, size_t size) {
  const uint8_t *bytes = text;
  for (size_t i = 0; i < size;) {
    uint8_t byte = bytes[i];
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') {
      *cursor++ = bytes[i++];
      continue;
    }
    uint32_t character;
    size_t length = utf8_decode(bytes + i, size - i, &character);
    cursor = length ? write_character(cursor, character, bytes + i, length)
                    : mempcpy(cursor, UTF8_REPLACEMENT, strlen(UTF8_REPLACEMENT));
    i += length ? length : utf8_get_invalid_length(bytes + i, size - i);
  }
  return cursor;
}

void json_append_escaped(Buffer *json, const void *text, size_t size) {
  uint8_t *destination = buffer_reserve(json, json_get_max_escaped_size(size));
  if (destination)
    json->size += (size_t)(json_write_escaped(destination, text, size) - destination);
}
