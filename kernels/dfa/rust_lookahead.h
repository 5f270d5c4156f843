// Lookahead for Rust: non-ASCII whitespace, character literals, shebangs, frontmatter, and the raw
// strings and nested comments that exceed the DFA's counters.
#pragma once

#include "kernels/dfa/lookahead.h"

enum { RUST_FENCE_MIN = 3 };

// Returns the length of non-ASCII whitespace at `pos`, or 0. It is 0 with `no_lookahead`.
INLINE uint32_t rust_measure_unicode_space(const LookaheadBuffer *text, uint32_t pos) {
  int first = text->no_lookahead ? 0 : peek_byte(text, pos);
  if (first == 0xC2) return peek_byte(text, pos + 1) == 0x85 ? 2 : 0;
  if (first != 0xE2 || peek_byte(text, pos + 1) != 0x80) return 0;
  int pair = peek_byte(text, pos + 2) | 1;
  return pair == 0x8F || pair == 0xA9 ? 3 : 0;
}

NOINLINE bool rust_starts_name(const LookaheadBuffer *__restrict text, uint32_t pos) {
  int byte = peek_byte(text, pos);
  return is_letter(byte) || (byte > 0x7F && !rust_measure_unicode_space(text, pos));
}

INLINE bool rust_ends_line(const LookaheadBuffer *text, uint32_t pos) {
  int byte = peek_byte(text, pos);
  return byte == '\n' || byte == END_OF_TEXT || (byte == '\r' && peek_byte(text, pos + 1) == '\n');
}

NOINLINE uint32_t rust_find_line_end(const LookaheadBuffer *__restrict text, uint32_t pos) {
  while (!rust_ends_line(text, pos)) pos++;
  return pos;
}

INLINE uint32_t rust_get_max_continuations(int byte) { return byte > 0x7F ? 3 : 0; }
INLINE bool rust_is_continuation(int byte) { return (byte & 0xC0) == 0x80; }
INLINE bool rust_may_be_quoted(int byte) {
  return byte != '\'' && byte != '\n' && byte != END_OF_TEXT;
}

// Whether the quote before `pos` starts a character literal.
NOINLINE bool rust_starts_char(const LookaheadBuffer *__restrict text, uint32_t pos) {
  int byte = peek_byte(text, pos++);
  for (uint32_t remaining = rust_get_max_continuations(byte);
       remaining && rust_is_continuation(peek_byte(text, pos)); remaining--)
    pos++;
  return byte == '\\' || (rust_may_be_quoted(byte) && peek_byte(text, pos) == '\'');
}

// Returns the end of the raw string whose body starts at `pos`, or 0 if unterminated.
NOINLINE uint32_t rust_find_raw_string_end(const LookaheadBuffer *__restrict text, uint32_t pos,
                                           uint32_t hashes) {
  while (peek_byte(text, pos = skip_to(text, pos, '"')) != END_OF_TEXT) {
    uint32_t end = ++pos + hashes;
    while (pos < end && peek_byte(text, pos) == '#') pos++;
    if (pos == end) return end;
  }
  return 0;
}

// Returns the end of the block comment whose body starts at `pos`, or 0 if unterminated.
NOINLINE uint32_t rust_find_comment_end(const LookaheadBuffer *__restrict text, uint32_t pos) {
  for (uint32_t depth = 1; peek_byte(text, pos) != END_OF_TEXT;) {
    int byte = peek_byte(text, pos), next = peek_byte(text, pos + 1);
    bool opens = byte == '/' && next == '*', closes = byte == '*' && next == '/';
    pos += opens || closes ? 2 : 1;
    depth += (uint32_t)opens - closes;
    if (depth == 0) return pos;
  }
  return 0;
}

// `#!` starts an attribute instead of a shebang if only non-doc comments separate it from `[`.
NOINLINE bool rust_starts_shebang(const LookaheadBuffer *__restrict text, uint32_t hash) {
  if (peek_byte(text, hash + 1) != '!') return false;
  for (uint32_t pos = hash + 2; pos;) {
    int byte = peek_byte(text, pos), second = byte == '/' ? peek_byte(text, pos + 1) : 0;
    if (second == '/' || second == '*') {
      int third = peek_byte(text, pos + 2), fourth = peek_byte(text, pos + 3);
      if (third == '!' || (third == second && fourth != second && fourth != '/')) return true;
      pos = second == '/' ? rust_find_line_end(text, pos) : rust_find_comment_end(text, pos + 2);
    } else {
      uint32_t space = is_space(byte) ? 1 : rust_measure_unicode_space(text, pos);
      if (!space) return byte != '[';
      pos += space;
    }
  }
  return true;
}

// Returns the end of the frontmatter whose opening fence has `dashes` dashes, or 0 if unterminated.
NOINLINE uint32_t rust_find_frontmatter_end(const LookaheadBuffer *__restrict text, uint32_t pos,
                                            uint32_t dashes) {
  for (; peek_byte(text, pos = skip_to(text, pos, '\n')) != END_OF_TEXT; pos++)
    if (skip_run(text, pos + 1, '-') - pos > dashes) return rust_find_line_end(text, pos + 1);
  return 0;
}
