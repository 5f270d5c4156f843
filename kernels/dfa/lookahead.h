// Lookahead, speculation and byte classes, shared by the rules of all languages.
#pragma once

#include "kernels/dfa/prefix_trie.h"

// A source within a haystack. Positions are relative to the start of the haystack.
//
// A read between `lookahead_limit` and `end` returns END_OF_TEXT and sets `*lookahead_exceeded`,
// which bounds the work of a GPU thread that started from a mispredicted state. The DFA generator
// sets `no_lookahead`, and exposes only the current byte.
typedef struct {
  const uint8_t *bytes;
  const PrefixTrie *trie;
  uint32_t *lookahead_exceeded;
  uint32_t end, lookahead_limit;
  bool no_lookahead;
} LookaheadBuffer;

enum { END_OF_TEXT = -1 };

// Branch-free, to keep the nesting depth of the rules low on the GPU.
INLINE int peek_byte(const LookaheadBuffer *text, uint32_t pos) {
  bool in_range = pos < text->lookahead_limit;
  if (!in_range & (pos < text->end)) *text->lookahead_exceeded = 1;
  int byte = text->bytes[in_range ? pos : 0];
  return in_range ? byte : END_OF_TEXT;
}

// Evaluates a lookahead `condition` that is too frequent for the slow path and nearly always true.
// With `no_lookahead` it is assumed true, and the state is speculative until a later byte verifies
// the condition or signals a misspeculation.
#define SPECULATE(state, text, condition)                                                          \
  (((text)->no_lookahead || (condition)) && begin_speculation(state, text))

INLINE void signal_misspeculation(const LookaheadBuffer *text) {
  if (text->no_lookahead) *text->lookahead_exceeded = 1;
}

INLINE bool begin_speculation(DfaState *state, const LookaheadBuffer *text) {
  if (state->speculative) signal_misspeculation(text);
  return state->speculative = true;
}

// Ends any pending speculation, whose outcome is `is_correct`. Returns `is_correct`.
INLINE bool verify(DfaState *state, const LookaheadBuffer *text, bool is_correct) {
  if (state->speculative && !is_correct) signal_misspeculation(text);
  state->speculative = false;
  return is_correct;
}

INLINE uint64_t broadcast_byte(int byte) { return 0x0101010101010101U * (uint8_t)byte; }

// Sets the top bit of the first byte of `word` that is below `limit`, and possibly of later bytes.
INLINE uint64_t find_bytes_below(uint64_t word, int limit) {
  return (word - broadcast_byte(limit)) & ~word & broadcast_byte(0x80);
}

INLINE uint32_t skip_run(const LookaheadBuffer *text, uint32_t pos, int byte) {
  while (peek_byte(text, pos) == byte) pos++;
  return pos;
}

// Returns the position of the next `byte`, or of the first END_OF_TEXT.
INLINE uint32_t skip_to(const LookaheadBuffer *text, uint32_t pos, int byte) {
  for (; pos + 8 <= text->lookahead_limit; pos += 8) {
    uint64_t found = find_bytes_below(load_eight(text->bytes, pos) ^ broadcast_byte(byte), 1);
    if (found) return pos + find_first_set(found) / 8;
  }
  while (peek_byte(text, pos) != byte && peek_byte(text, pos) != END_OF_TEXT) pos++;
  return pos;
}

// Also consumes all bytes before position `end`.
INLINE bool consume_until(DfaState *state, uint32_t end) {
  state->skip_until = end;
  return true;
}

INLINE bool consume_bom(DfaState *state, const LookaheadBuffer *text, uint32_t pos) {
  return peek_byte(text, pos) == 0xEF && peek_byte(text, pos + 1) == 0xBB &&
         peek_byte(text, pos + 2) == 0xBF && consume_until(state, pos + 3);
}

INLINE bool is_digit(int byte) { return (unsigned)(byte - '0') < 10; }
INLINE bool is_hex_digit(int byte) { return is_digit(byte) || (unsigned)((byte | 0x20) - 'a') < 6; }
INLINE bool is_letter(int byte) { return (unsigned)((byte | 0x20) - 'a') < 26 || byte == '_'; }
INLINE bool is_word_byte(int byte) { return is_letter(byte) || is_digit(byte); }
INLINE bool is_space(int byte) { return byte == ' ' || (unsigned)(byte - '\t') <= '\r' - '\t'; }
INLINE bool is_sign(int byte) { return byte == '+' || byte == '-'; }
