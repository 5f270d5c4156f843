// Computes line and column numbers directly from the text, as an oracle for the stored ones.
//
//    LineCursor cursor = line_cursor_create(text, size, LANGUAGE_C);
//    line_cursor_advance(&cursor, offset); // offsets must not decrease
//    ... cursor.line, line_cursor_get_column(&cursor, offset) ...
//
// Both are 1-based. Columns count bytes after any BOM. A line ends at LF, or in C at a lone CR.
#pragma once

#include "base/token.h"

#include <stdint.h>
#include <string.h>

typedef struct {
  const uint8_t *text;
  uint32_t size;
  bool cr_ends_lines;
  uint32_t line, line_start;
  uint32_t line_end; // the offset of the line's last byte, or `size` if it is unterminated
} LineCursor;

static inline uint32_t line_cursor_find_end(const LineCursor *cursor) {
  const uint8_t *text = cursor->text;
  uint32_t pos = cursor->line_start;
  if (!cursor->cr_ends_lines) {
    const uint8_t *newline = memchr(text + pos, '\n', cursor->size - pos);
    return newline ? (uint32_t)(newline - text) : cursor->size;
  }
  while (pos < cursor->size && text[pos] != '\n' && text[pos] != '\r') pos++;
  return pos + (pos + 1 < cursor->size && text[pos] == '\r' && text[pos + 1] == '\n');
}

static inline LineCursor line_cursor_create(const uint8_t *text, uint32_t size, Language language) {
  LineCursor cursor = {.text = text, .size = size, .line = 1};
  cursor.cr_ends_lines = describe_language(language).cr_ends_lines && memchr(text, '\r', size);
  if (size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0) cursor.line_start = 3;
  cursor.line_end = line_cursor_find_end(&cursor);
  return cursor;
}

static inline void line_cursor_advance(LineCursor *cursor, uint32_t offset) {
  while (offset > cursor->line_end) {
    cursor->line++;
    cursor->line_start = cursor->line_end + 1;
    cursor->line_end = line_cursor_find_end(cursor);
  }
}

static inline uint32_t line_cursor_get_column(const LineCursor *cursor, uint32_t offset) {
  return offset - cursor->line_start + 1;
}
