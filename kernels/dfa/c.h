// The DFA rules for C: see state.h. The PrefixTrie starts each lexeme, and these rules end it.
#pragma once

#include "kernels/dfa/c_lookahead.h"

// Each c_consume function returns whether the lexeme consumes the input, and updates `state`.

INLINE bool c_consume_space(DfaState *state, const LookaheadBuffer *text, int byte) {
  bool is_whitespace = is_space(byte) || byte == 0;
  if (!verify(state, text, is_whitespace)) return false;
  if (c_is_newline(byte)) {
    state->lexeme = LEXEME_LINE_BREAK;
    state->line = LINE_START;
  }
  return set_mode(state, IN_WHITESPACE, 0);
}

INLINE bool c_consume_spelling(DfaState *state, const LookaheadBuffer *text, SplicedChar c) {
  const PrefixTrie *trie = text->trie;
  uint32_t node = get_child(trie, state->payload, c.byte);
  if (!verify(state, text, node != NO_EDGE)) return false;
  if (!trie->nodes[node].is_fragment) return enter_node(state, trie, node);
  return SPECULATE(state, text, get_child(trie, node, c_read_char(text, c.end).byte)) &&
         set_mode(state, IN_TRIE, node);
}

INLINE bool c_consume_ucn(DfaState *state, const LookaheadBuffer *text, SplicedChar c) {
  uint32_t end = c.byte == '\\' ? c_find_ucn_end(text, c) : 0;
  return end && consume_until(state, end);
}

INLINE bool c_consume_name(DfaState *state, const LookaheadBuffer *text, SplicedChar c) {
  if (!c_is_name_byte(c.byte) && !c_consume_ucn(state, text, c)) return false;
  state->line = MID_LINE;
  return set_lexeme(state, LEXEME_IDENTIFIER, IN_NAME, 0);
}

INLINE bool c_consume_number(DfaState *state, const LookaheadBuffer *text, SplicedChar c) {
  if (c.byte == '\'')
    return SPECULATE(state, text, is_word_byte(c_read_char(text, c.end).byte)) &&
           set_mode(state, AFTER_SEPARATOR, 0);
  if ((c.byte | 0x20) == 'e' || (c.byte | 0x20) == 'p') return set_mode(state, IN_EXPONENT, 0);
  return (is_word_byte(c.byte) || c.byte > 0x7F || c.byte == '.' ||
          (state->mode == IN_EXPONENT && is_sign(c.byte)) || c_consume_ucn(state, text, c)) &&
         set_mode(state, IN_NUMBER, 0);
}

INLINE bool c_consume_raw_prefix(DfaState *state, const LookaheadBuffer *text, SplicedChar c) {
  int length = c.byte == '"' ? c_measure_raw_delimiter(text, c.end) : -1;
  if (length < 0) return c_consume_name(state, text, c);
  uint32_t end = c_find_raw_string_end(text, c.end, (uint32_t)length);
  consume_until(state, end ? end : text->end);
  return set_lexeme(state, end ? LEXEME_STRING : LEXEME_UNKNOWN, AFTER_TOKEN, 0);
}

INLINE bool c_consume_comment(DfaState *state, const LookaheadBuffer *text, SplicedChar c) {
  if (c.byte == '/' && state->mode == AFTER_STAR) return set_mode(state, AFTER_TOKEN, 0);
  if (c.byte == '\\' && state->mode != IN_COMMENT) {
    uint32_t end = c_skip_star_splices(text, c.end - 1, state->mode == AFTER_OPENER);
    if (end > c.end) return consume_until(state, end) && set_mode(state, AFTER_STAR, 0);
  }
  return c.byte != END_OF_TEXT && set_mode(state, c.byte == '*' ? AFTER_STAR : IN_COMMENT, 0);
}

// A character constant is LEXEME_UNKNOWN until it contains a character.
INLINE bool c_consume_quoted(DfaState *state, const LookaheadBuffer *text, int byte) {
  bool escaped = state->mode == AFTER_ESCAPE;
  if (c_ends_line(byte)) return verify(state, text, false);
  if (byte == state->payload && !escaped)
    return verify(state, text, true) && set_mode(state, AFTER_TOKEN, 0);
  if (state->payload == '\'') state->lexeme = LEXEME_CHAR;
  return set_mode(state, byte == '\\' && !escaped ? AFTER_ESCAPE : IN_QUOTES, state->payload);
}

NOINLINE bool c_consume_char(DfaState *state, const LookaheadBuffer *text, SplicedChar c) {
  if (state->mode == IN_TRIE && c_consume_spelling(state, text, c)) return true;
  leave_trie(state, text->trie);
  switch (state->mode) {
  case IN_WHITESPACE: return c_consume_space(state, text, c.byte);
  case IN_NAME: return c_consume_name(state, text, c);
  case IN_NUMBER:
  case IN_EXPONENT: return c_consume_number(state, text, c);
  case AFTER_SEPARATOR:
    return verify(state, text, is_word_byte(c.byte)) && set_mode(state, IN_NUMBER, 0);
  case IN_RAW_PREFIX: return c_consume_raw_prefix(state, text, c);
  case IN_LINE_COMMENT: return !c_ends_line(c.byte);
  case IN_COMMENT:
  case AFTER_STAR:
  case AFTER_OPENER: return c_consume_comment(state, text, c);
  case IN_QUOTES:
  case AFTER_ESCAPE: return c_consume_quoted(state, text, c.byte);
  default: return false;
  }
}

// Continues a possible splice. If it is not one, its bytes are consumed as ordinary characters.
INLINE bool c_consume_splice_byte(DfaState *state, const LookaheadBuffer *text, int byte) {
  SpliceState splice = (SpliceState)state->splice;
  state->splice = NO_SPLICE;
  if (splice == SPLICE_CR) return byte == '\n';
  if (is_space(byte)) {
    state->splice = byte == '\n' ? NO_SPLICE : byte == '\r' ? SPLICE_CR : SPLICE_BLANKS;
    if (state->mode == IN_WHITESPACE && c_is_newline(byte)) state->speculative = state->payload;
    return true;
  }
  if (state->mode == IN_WHITESPACE) {
    verify(state, text, splice == SPLICE_BACKSLASH && !c_may_be_ucn(byte));
    set_lexeme(state, LEXEME_UNKNOWN, AFTER_TOKEN, 0);
    state->line = MID_LINE;
  }
  if (state->mode != IN_QUOTES && state->mode != AFTER_ESCAPE) return false;
  c_consume_quoted(state, text, '\\');
  if (splice == SPLICE_BLANKS) c_consume_quoted(state, text, ' ');
  return false;
}

// Consumes the splices at `pos` if the current token continues after them.
INLINE bool c_consume_splices(DfaState *state, const LookaheadBuffer *text, uint32_t pos) {
  uint32_t end = c_skip_splices(text, pos, false);
  DfaState copy = *state;
  return end > pos && c_consume_char(&copy, text, c_read_char(text, end)) &&
         consume_until(state, end);
}

// A backslash in code starts a lexeme: whitespace if it starts a splice, otherwise a stray byte.
// After a token that a splice could extend, `payload` is 1, and the speculation that this one
// does not is pending until whitespace follows. A stray backslash is such a token: `u` may follow.
INLINE LexemeClass c_start_backslash(DfaState *state, const LookaheadBuffer *text) {
  bool is_extensible =
      state->mode == AFTER_TOKEN ? state->lexeme == LEXEME_UNKNOWN : state->mode != IN_WHITESPACE;
  leave_trie(state, text->trie);
  LexemeClass closed = get_current_lexeme(state);
  set_lexeme(state, LEXEME_WHITESPACE, IN_WHITESPACE, is_extensible);
  state->splice = SPLICE_BACKSLASH;
  state->speculative = true;
  return closed;
}

INLINE void c_start_lexeme(DfaState *state, const LookaheadBuffer *text, SplicedChar c) {
  bool expects_header = state->line == BEFORE_HEADER;
  enter_trie(state, text->trie, c.byte);
  if (c.byte == '\\') c_consume_name(state, text, c);
  if (c.byte != '<' || !expects_header) return;
  if (SPECULATE(state, text, c_closes_header(text, c.end)))
    set_lexeme(state, LEXEME_HEADER_NAME, IN_QUOTES, '>');
  else
    set_lexeme(state, LEXEME_PUNCTUATOR, AFTER_TOKEN, 0);
}

// Consumes the byte at `pos`, which may be END_OF_TEXT. Returns the lexeme that ends before it.
INLINE LexemeClass c_advance(DfaState *state, const LookaheadBuffer *text, uint32_t pos) {
  SplicedChar c = {peek_byte(text, pos), pos + 1};
  if (state->mode == IN_NEW_SOURCE) {
    *state = (DfaState){IN_WHITESPACE, LEXEME_LINE_BREAK, LINE_START, NO_SPLICE, false, 0, 0};
    if (consume_bom(state, text, pos)) return LEXEME_NONE;
  }
  if (state->splice && c_consume_splice_byte(state, text, c.byte)) return LEXEME_NONE;

  // In a line comment or between quotes, no lexeme ends here, whether or not this is a splice.
  LexerMode mode = (LexerMode)state->mode;
  if (c.byte == '\\' && (mode == IN_LINE_COMMENT || mode == IN_QUOTES || mode == AFTER_ESCAPE)) {
    state->splice = SPLICE_BACKSLASH;
    return LEXEME_NONE;
  }
  if (c.byte == '\\' && mode < FIRST_UNCLOSED) {
    if (mode != IN_WHITESPACE && !text->no_lookahead && c_consume_splices(state, text, pos))
      return LEXEME_NONE;
    if (SPECULATE(state, text,
                  is_space(peek_byte(text, c.end)) ? c_find_splice_end(text, pos, false)
                                                   : !c_find_ucn_end(text, c)))
      return c_start_backslash(state, text);
  }

  if (c_consume_char(state, text, c)) return LEXEME_NONE;
  LexemeClass closed = get_current_lexeme(state);
  if (c.byte != END_OF_TEXT) c_start_lexeme(state, text, c);
  return closed;
}
