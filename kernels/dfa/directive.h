// Identifies the C directive after a `#`. The DFA cannot, as the name may be arbitrarily far away.
#pragma once

#include "kernels/dfa/c_lookahead.h"

// Returns the end of the block comment whose opening star ends at `pos`, or 0 if unterminated.
INLINE uint32_t c_find_comment_end(const LookaheadBuffer *text, uint32_t pos) {
  uint32_t after_opener = c_skip_star_splices(text, pos, true);
  if (after_opener > pos && peek_byte(text, after_opener) == '/') return after_opener + 1;
  while (peek_byte(text, pos = skip_to(text, pos, '*')) != END_OF_TEXT) {
    pos = c_skip_star_splices(text, pos + 1, false);
    if (peek_byte(text, pos) == '/') return pos + 1;
  }
  return 0;
}

// Returns the first character from `pos` on, skipping blanks and terminated block comments.
INLINE SplicedChar c_skip_blanks(const LookaheadBuffer *text, uint32_t pos) {
  for (;;) {
    SplicedChar c = c_read_char(text, pos);
    pos = c.end;
    if (c_is_blank(c.byte) || c.byte == 0) continue;
    SplicedChar star = c.byte == '/' ? c_read_char(text, pos) : c;
    pos = c.byte == '/' && star.byte == '*' ? c_find_comment_end(text, star.end) : 0;
    if (!pos) return c;
  }
}

INLINE Directive look_up_directive(const PrefixTrie *trie, DirectiveName word) {
  uint32_t slot = hash_directive_name(trie, word);
  DirectiveName name = trie->names[slot];
  Directive directive = (Directive)trie->directives[slot];
  return name.head == word.head && name.tail == word.tail ? directive : DIRECTIVE_UNKNOWN;
}

NOINLINE Directive c_parse_directive(const LookaheadBuffer *text, uint32_t pos) {
  SplicedChar c = c_skip_blanks(text, pos);
  int second = c_read_char(text, c.end).byte;
  if (c_ends_line(c.byte) || (c.byte == '/' && second == '/')) return DIRECTIVE_NULL;
  if (is_digit(c.byte == '.' ? second : c.byte)) return DIRECTIVE_LINEMARKER;
  DirectiveName word = {0, 0};
  for (uint32_t length = 0; c_is_name_byte(c.byte); length++, c = c_read_char(text, c.end)) {
    if (length == sizeof word) return DIRECTIVE_UNKNOWN;
    uint64_t shifted = (uint64_t)c.byte << length % sizeof word.head * 8;
    word.head |= length < sizeof word.head ? shifted : 0;
    word.tail |= length < sizeof word.head ? 0 : shifted;
  }
  return c_find_ucn_end(text, c) ? DIRECTIVE_UNKNOWN : look_up_directive(text->trie, word);
}

// Fast path for a short name that follows the `#` and a few spaces, and is followed by whitespace.
// Otherwise returns DIRECTIVE_UNKNOWN, and the caller must use c_parse_directive.
INLINE Directive c_match_directive(const PrefixTrie *trie, const uint8_t *bytes, uint32_t pos) {
  uint64_t prefix = load_eight(bytes, pos);
  if ((uint8_t)prefix == ' ')
    prefix = load_eight(
        bytes, pos + find_first_set((prefix ^ broadcast_byte(' ')) | (uint64_t)1 << 63) / 8);
  uint64_t spaces = find_bytes_below(prefix, ' ' + 1);
  DirectiveName word = {prefix & (spaces ^ (spaces - 1)) >> 8, 0};
  return spaces ? look_up_directive(trie, word) : DIRECTIVE_UNKNOWN;
}
