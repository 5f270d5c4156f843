// Lookahead for C: line splices, universal character names (UCNs), header names and raw strings.
#pragma once

#include "kernels/dfa/lookahead.h"

enum { C_RAW_DELIMITER_MAX = 16 };

INLINE bool c_is_newline(int byte) { return byte == '\n' || byte == '\r'; }
INLINE bool c_is_blank(int byte) { return is_space(byte) && !c_is_newline(byte); }
INLINE bool c_ends_line(int byte) { return c_is_newline(byte) || byte == END_OF_TEXT; }
INLINE bool c_is_name_byte(int byte) { return is_word_byte(byte) || byte == '$' || byte > 0x7F; }

// Returns the end of the splice at `pos`, or 0 if there is none. With `in_comment`, NUL counts as a
// blank, as it does when clang searches for the end of a comment.
INLINE uint32_t c_find_splice_end(const LookaheadBuffer *text, uint32_t pos, bool in_comment) {
  if (peek_byte(text, pos++) != '\\') return 0;
  while (c_is_blank(peek_byte(text, pos)) || (in_comment && peek_byte(text, pos) == 0)) pos++;
  if (!c_is_newline(peek_byte(text, pos))) return 0;
  return pos + (peek_byte(text, pos) == '\r' && peek_byte(text, pos + 1) == '\n' ? 2 : 1);
}

NOINLINE uint32_t c_skip_splices(const LookaheadBuffer *__restrict text, uint32_t pos,
                                 bool in_comment) {
  for (uint32_t end; (end = c_find_splice_end(text, pos, in_comment));) pos = end;
  return pos;
}

// A character of the text after line splicing.
typedef struct {
  int byte;
  uint32_t end;
} SplicedChar;

INLINE SplicedChar c_read_char(const LookaheadBuffer *text, uint32_t pos) {
  if (UNLIKELY(peek_byte(text, pos) == '\\')) pos = c_skip_splices(text, pos, false);
  return (SplicedChar){peek_byte(text, pos), pos + 1};
}

// Tests the byte after a backslash. Accepts `L` so that it can share a DFA column with `U`.
INLINE bool c_may_be_ucn(int byte) {
  return byte == 'u' || byte == 'U' || byte == 'N' || byte == 'L';
}

// Returns the end of the UCN that starts with `first`, or 0 if there is none.
NOINLINE uint32_t c_find_ucn_end(const LookaheadBuffer *__restrict text, SplicedChar first) {
  if (first.byte != '\\') return 0;
  SplicedChar form = c_read_char(text, first.end);
  SplicedChar c = c_read_char(text, form.end);
  if (c.byte == '{' && (form.byte == 'u' || form.byte == 'N')) {
    uint32_t count = 0, significant = 0;
    for (c = c_read_char(text, c.end); c.byte != '}'; c = c_read_char(text, c.end), count++) {
      bool in_name =
          (c.byte >= 'A' && c.byte <= 'Z') || is_digit(c.byte) || c.byte == ' ' || c.byte == '-';
      significant += significant || c.byte != '0';
      if (form.byte == 'u' ? !is_hex_digit(c.byte) || significant > 8 : !in_name) return 0;
    }
    return count ? c.end : 0;
  }
  if (form.byte != 'u' && form.byte != 'U') return 0;
  for (int remaining = form.byte == 'u' ? 4 : 8; is_hex_digit(c.byte); c = c_read_char(text, c.end))
    if (--remaining == 0) return c.end;
  return 0;
}

// Whether an unescaped `>` occurs between `pos` and the end of the line.
NOINLINE bool c_closes_header(const LookaheadBuffer *__restrict text, uint32_t pos) {
  bool escaped = false;
  for (SplicedChar c = c_read_char(text, pos); !c_ends_line(c.byte); c = c_read_char(text, c.end)) {
    if (c.byte == '>' && !escaped) return true;
    escaped = c.byte == '\\' && !escaped;
  }
  return false;
}

// Returns the length of the raw string delimiter at `pos`, or -1 if no `(` follows it.
INLINE int c_measure_raw_delimiter(const LookaheadBuffer *text, uint32_t pos) {
  for (uint32_t length = 0; length <= C_RAW_DELIMITER_MAX; length++) {
    int byte = peek_byte(text, pos + length);
    if (byte == '(') return (int)length;
    if (byte <= ' ' || byte >= 0x7F || byte == ')' || byte == '\\') break;
  }
  return -1;
}

// Returns the end of the raw string whose delimiter is at `delimiter`, or 0 if unterminated.
NOINLINE uint32_t c_find_raw_string_end(const LookaheadBuffer *__restrict text, uint32_t delimiter,
                                        uint32_t length) {
  uint32_t pos = delimiter + length + 1;
  while (peek_byte(text, pos = skip_to(text, pos, ')')) != END_OF_TEXT) {
    pos++;
    uint32_t matched = 0;
    while (matched < length && peek_byte(text, pos + matched) == text->bytes[delimiter + matched])
      matched++;
    if (matched == length && peek_byte(text, pos + length) == '"') return pos + length + 1;
  }
  return 0;
}

// Skips the splices at `pos` that separate a star from a comment's closing slash. After the opening
// star (`star_opened`) they count only if one contains a NUL: `/*/` is not a complete comment.
INLINE uint32_t c_skip_star_splices(const LookaheadBuffer *text, uint32_t pos, bool star_opened) {
  uint32_t end = c_skip_splices(text, pos, true);
  return star_opened && end == c_skip_splices(text, pos, false) ? pos : end;
}
