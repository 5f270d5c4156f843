// The DFA rules for Rust: see state.h. The PrefixTrie starts each lexeme, and these rules end it.
#pragma once

#include "kernels/dfa/rust_lookahead.h"

enum {
  RUST_RAW_HASHES_MAX = 255,
  // The largest hash count and comment depth that a DfaState stores. Larger ones use lookahead.
  RUST_COUNTED_HASHES = 7,
  RUST_COUNTED_DEPTH = 15,
  RUST_MISSING_HASH = RUST_COUNTED_HASHES + 1, // unit in the payload of IN_RAW_CLOSER
};

// Each rust_consume function returns whether the lexeme consumes the byte, and updates `state`.

INLINE bool rust_consume_space(DfaState *state, const LookaheadBuffer *text, uint32_t pos,
                               int byte) {
  uint32_t length = rust_measure_unicode_space(text, pos);
  if (!is_space(byte) && !length) return false;
  if (state->line != MID_LINE) state->line = byte == '\n' ? LINE_START : BLANK_PREFIX;
  return consume_until(state, pos + length);
}

INLINE bool rust_is_name_byte(const LookaheadBuffer *text, uint32_t pos, int byte) {
  return is_digit(byte) || rust_starts_name(text, pos);
}

INLINE bool rust_consume_name(DfaState *state, const LookaheadBuffer *text, uint32_t pos,
                              int byte) {
  return rust_is_name_byte(text, pos, byte) && set_lexeme(state, LEXEME_IDENTIFIER, IN_NAME, 0);
}

INLINE bool rust_consume_suffix(DfaState *state, const LookaheadBuffer *text, uint32_t pos) {
  return rust_starts_name(text, pos) && set_mode(state, IN_SUFFIX, 0);
}

INLINE bool rust_consume_number(DfaState *state, const LookaheadBuffer *text, uint32_t pos,
                                int byte) {
  LexerMode mode = (LexerMode)state->mode;
  if (byte == '_') return true;
  if (state->payload ? is_hex_digit(byte) : is_digit(byte))
    return mode != AFTER_BASE || set_mode(state, IN_NUMBER, state->payload);
  if (mode == IN_NUMBER && byte == '.')
    return !SPECULATE(state, text,
                      peek_byte(text, pos + 1) == '.' || rust_starts_name(text, pos + 1)) &&
           set_mode(state, IN_FRACTION, 0);
  if (mode != AFTER_BASE && (byte | 0x20) == 'e') return set_mode(state, IN_EXPONENT, 0);
  return rust_consume_suffix(state, text, pos);
}

// After `r`, `br` or `cr`. The lexeme remains an identifier only while it can be a raw identifier.
INLINE bool rust_consume_raw_prefix(DfaState *state, const LookaheadBuffer *text, uint32_t pos,
                                    int byte) {
  if (byte != '#') return rust_consume_name(state, text, pos, byte);
  bool is_single_r = state->payload;
  return SPECULATE(state, text,
                   peek_byte(text, skip_run(text, pos, '#')) == '"' ||
                       (is_single_r && rust_starts_name(text, pos + 1))) &&
         set_lexeme(state, is_single_r ? LEXEME_IDENTIFIER : LEXEME_STRING, IN_HASHES, 1);
}

INLINE bool rust_consume_hashes(DfaState *state, const LookaheadBuffer *text, uint32_t pos,
                                int byte) {
  uint32_t hashes = state->payload;
  if (byte == '#' && hashes < RUST_COUNTED_HASHES)
    return set_lexeme(state, LEXEME_STRING, IN_HASHES, hashes + 1);
  bool is_name = state->lexeme == LEXEME_IDENTIFIER && rust_consume_suffix(state, text, pos);
  if (!verify(state, text, is_name || byte == '"' || byte == '#') || is_name) return is_name;
  if (byte == '"') return set_lexeme(state, LEXEME_STRING, IN_RAW_STRING, hashes);
  uint32_t quote = skip_run(text, pos, '#');
  hashes += quote - pos;
  uint32_t end = rust_find_raw_string_end(text, quote + 1, hashes);
  consume_until(state, end ? end : text->end);
  return set_lexeme(state, end && hashes <= RUST_RAW_HASHES_MAX ? LEXEME_STRING : LEXEME_UNKNOWN,
                    AFTER_LITERAL, 0);
}

INLINE bool rust_consume_raw_string(DfaState *state, int byte) {
  uint32_t hashes = state->payload % RUST_MISSING_HASH,
           missing = state->payload / RUST_MISSING_HASH;
  if (byte != '"' && (byte != '#' || !missing)) return set_mode(state, IN_RAW_STRING, hashes);
  missing = byte == '"' ? hashes : missing - 1;
  return missing ? set_mode(state, IN_RAW_CLOSER, hashes + missing * RUST_MISSING_HASH)
                 : set_mode(state, AFTER_LITERAL, 0);
}

// In a string, or in a character literal that starts with an escape (limited to one line).
INLINE bool rust_consume_quoted(DfaState *state, const LookaheadBuffer *text, uint32_t pos,
                                int byte) {
  bool escaped = state->mode == AFTER_ESCAPE;
  if (state->payload == '\'' && rust_ends_line(text, pos)) return false;
  if (byte == state->payload && !escaped) return set_mode(state, AFTER_LITERAL, 0);
  return set_mode(state, byte == '\\' && !escaped ? AFTER_ESCAPE : IN_QUOTES, state->payload);
}

INLINE bool rust_consume_char_start(DfaState *state, const LookaheadBuffer *text, int byte) {
  if (byte == '\\')
    return verify(state, text, true) && set_lexeme(state, LEXEME_CHAR, AFTER_ESCAPE, '\'');
  if (!rust_may_be_quoted(byte)) return verify(state, text, false);
  return set_lexeme(state, LEXEME_CHAR, IN_CHAR, rust_get_max_continuations(byte));
}

INLINE bool rust_consume_char(DfaState *state, const LookaheadBuffer *text, int byte) {
  if (state->payload && rust_is_continuation(byte))
    return set_mode(state, IN_CHAR, state->payload - 1U);
  return verify(state, text, byte == '\'') && set_mode(state, AFTER_LITERAL, 0);
}

// After a single quote. The trie has already consumed any ASCII letter.
INLINE bool rust_consume_after_quote(DfaState *state, const LookaheadBuffer *text, uint32_t pos,
                                     int byte) {
  if (rust_may_be_quoted(byte) && SPECULATE(state, text, rust_starts_char(text, pos)))
    return rust_consume_char_start(state, text, byte);
  return rust_starts_name(text, pos) && set_lexeme(state, LEXEME_LIFETIME, IN_SUFFIX, 0);
}

INLINE bool rust_consume_comment(DfaState *state, const LookaheadBuffer *text, uint32_t pos,
                                 int byte) {
  uint32_t depth = state->payload;
  if (state->mode == AFTER_STAR && byte == '/')
    return depth ? set_mode(state, IN_COMMENT, depth - 1) : set_mode(state, AFTER_TOKEN, 0);
  if (state->mode != AFTER_OPENER || byte != '*')
    return set_mode(state,
                    byte == '*'   ? AFTER_STAR
                    : byte == '/' ? AFTER_OPENER
                                  : IN_COMMENT,
                    depth);
  if (depth < RUST_COUNTED_DEPTH) return set_mode(state, IN_COMMENT, depth + 1);
  uint32_t end = rust_find_comment_end(text, pos + 1);
  return consume_until(state, end ? end : text->end) && set_mode(state, IN_COMMENT, depth);
}

INLINE bool rust_consume_byte(DfaState *state, const LookaheadBuffer *text, uint32_t pos,
                              int byte) {
  uint32_t node = state->mode == IN_TRIE ? get_child(text->trie, state->payload, byte) : NO_EDGE;
  if (node) return enter_node(state, text->trie, node);
  leave_trie(state, text->trie);
  if (byte == END_OF_TEXT) return false;
  switch (state->mode) {
  case IN_WHITESPACE: return rust_consume_space(state, text, pos, byte);
  case AFTER_BYTE_PREFIX:
    if (byte != '\'') return rust_consume_name(state, text, pos, byte);
    return SPECULATE(state, text, rust_starts_char(text, pos + 1)) &&
           set_mode(state, BEFORE_CHAR, 0);
  case IN_NAME: return rust_consume_name(state, text, pos, byte);
  case IN_NUMBER:
  case AFTER_BASE:
  case IN_FRACTION: return rust_consume_number(state, text, pos, byte);
  case IN_EXPONENT:
    return (is_sign(byte) || rust_is_name_byte(text, pos, byte)) && set_mode(state, IN_SUFFIX, 0);
  case AFTER_QUOTE_R:
    return (byte == '#' ? rust_starts_name(text, pos + 1) : rust_is_name_byte(text, pos, byte)) &&
           set_mode(state, IN_SUFFIX, 0);
  case IN_SUFFIX: return rust_is_name_byte(text, pos, byte);
  case AFTER_LITERAL: return rust_consume_suffix(state, text, pos);
  case IN_RAW_PREFIX: return rust_consume_raw_prefix(state, text, pos, byte);
  case IN_HASHES: return rust_consume_hashes(state, text, pos, byte);
  case IN_RAW_STRING:
  case IN_RAW_CLOSER: return rust_consume_raw_string(state, byte);
  case IN_QUOTES:
  case AFTER_ESCAPE: return rust_consume_quoted(state, text, pos, byte);
  case AFTER_QUOTE: return rust_consume_after_quote(state, text, pos, byte);
  case BEFORE_CHAR: return rust_consume_char_start(state, text, byte);
  case IN_CHAR: return rust_consume_char(state, text, byte);
  case IN_LINE_COMMENT:
    return byte == '\r' ? !SPECULATE(state, text, rust_ends_line(text, pos)) : byte != '\n';
  case IN_COMMENT:
  case AFTER_STAR:
  case AFTER_OPENER: return rust_consume_comment(state, text, pos, byte);
  default: return false;
  }
}

// A shebang or frontmatter can occur only at the start of a source.
INLINE bool rust_start_preamble(DfaState *state, const LookaheadBuffer *text, uint32_t pos,
                                int byte) {
  if (state->line == SOURCE_START && byte == '#' &&
      !SPECULATE(state, text, !rust_starts_shebang(text, pos))) {
    state->line = BLANK_PREFIX;
    consume_until(state, rust_find_line_end(text, pos));
    return set_lexeme(state, LEXEME_SHEBANG, AFTER_TOKEN, 0);
  }
  if (byte != '-' || (state->line != SOURCE_START && state->line != LINE_START)) return false;
  uint32_t dashes = skip_run(text, pos, '-') - pos;
  if (dashes < RUST_FENCE_MIN) return false;
  uint32_t end = rust_find_frontmatter_end(text, pos, dashes);
  state->line = MID_LINE;
  consume_until(state, end ? end : text->end);
  return set_lexeme(state, end ? LEXEME_FRONTMATTER : LEXEME_UNKNOWN, AFTER_TOKEN, 0);
}

// Speculation carries over; in the trie, `state->lexeme` then holds the previous class, `closed`.
INLINE void rust_start_lexeme(DfaState *state, const LookaheadBuffer *text, uint32_t pos, int byte,
                              LexemeClass closed) {
  if (rust_start_preamble(state, text, pos, byte)) return;
  bool speculative = state->speculative;
  set_lexeme(state, LEXEME_WHITESPACE, IN_WHITESPACE, 0);
  if (!rust_consume_space(state, text, pos, byte)) enter_trie(state, text->trie, byte);
  if (speculative && state->mode == IN_TRIE) state->lexeme = (uint8_t)closed;
  state->speculative = speculative;
}

INLINE bool rust_in_name(const DfaState *state) {
  return state->mode == IN_NAME || state->mode == IN_SUFFIX;
}

// Verifies the speculations that one byte resolves: the last byte of a name does not start
// whitespace; a CR after a comment starts a CRLF; the first `#` of a source does not start a
// shebang; a point after a number is not part of it. Floats are too frequent for the slow path, so
// in the last case the number's end is retracted and the result is true: see apply_retractions.
INLINE bool rust_resolve_speculation(DfaState *state, const LookaheadBuffer *text, int byte) {
  if (rust_in_name(state)) verify(state, text, byte != 0x80 && byte != 0x85);
  if (state->mode == IN_WHITESPACE) verify(state, text, byte == '\n');
  if (state->mode == AFTER_TOKEN) state->speculative = byte == '!';
  if (state->mode != IN_TRIE) return false;
  bool after_number = state->lexeme == LEXEME_NUMBER;
  if (!verify(state, text, after_number ? byte <= 0x7F : byte == '[') || !after_number)
    return false;
  return byte != '.' && !is_letter(byte) && set_mode(state, IN_FRACTION, 0) && is_digit(byte);
}

// Consumes the byte at `pos`, which may be END_OF_TEXT. Returns the lexeme that ends before it.
INLINE LexemeClass rust_advance(DfaState *state, const LookaheadBuffer *text, uint32_t pos) {
  int byte = peek_byte(text, pos);
  if (state->mode == IN_NEW_SOURCE) {
    *state = (DfaState){IN_WHITESPACE, LEXEME_WHITESPACE, SOURCE_START, NO_SPLICE, false, 0, 0};
    if (consume_bom(state, text, pos)) return LEXEME_NONE;
  }
  if (state->speculative && rust_resolve_speculation(state, text, byte)) return LEXEME_RETRACT;
  LexemeClass closed =
      rust_consume_byte(state, text, pos, byte) ? LEXEME_NONE : get_current_lexeme(state);
  if (closed && byte != END_OF_TEXT) rust_start_lexeme(state, text, pos, byte, closed);
  if (rust_in_name(state) && (byte == 0xC2 || byte == 0xE2)) begin_speculation(state, text);
  return closed;
}
