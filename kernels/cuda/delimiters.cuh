// Computes the ContextMap of one block from its delimiters: quotes, comment delimiters and line
// ends. A two-byte delimiter is attributed to its first byte.
#pragma once

#include "kernels/cuda/bytes.cuh"
#include "kernels/cuda/context_map.cuh"

// A ContextMap is IDENTITY_MAP, XORed with one delta for each context that changes.
INLINE ContextMap flip(uint32_t from, uint32_t to) { return (from ^ to) << from * 4; }

// Composes the maps given by get_deltas(bit, index) for all `delimiters`, from last to first.
template <class GetDeltas>
INLINE WideContextMap fold_delimiters(Mask delimiters, GetDeltas get_deltas) {
  WideContextMap map;
  while (delimiters) {
    int index = find_last_set(delimiters);
    delimiters ^= make_bit(index);
    map = map.compose_after(IDENTITY_MAP ^ get_deltas(make_bit(index), index));
  }
  return map;
}

// The line state that one block passes to the next. Each field is 0 or 1.
struct LineCarry {
  uint32_t is_blank, may_be_comment;
};

// Selects the line ends that may end a comment. The others change no context in well-formed text.
INLINE Mask find_comment_ends(Mask line_ends, Mask openers, LineCarry *line) {
  Mask comments = extend_through(openers | line->may_be_comment, ~line_ends);
  line->may_be_comment = (comments & ~line_ends) >> LAST_INDEX;
  return comments & line_ends;
}

INLINE Mask find_escaped(const BytePlanes &bytes) {
  return match_at(bytes, -1, '\\') & ~match_within(bytes, -2, '\\');
}

// Selects the positions where a double quote would be a character literal: `'"'` and `'\"'`.
INLINE Mask find_char_bodies(const BytePlanes &bytes) {
  return (match_within(bytes, -1, '\'') | (find_escaped(bytes) & match_within(bytes, -2, '\''))) &
         match_within(bytes, 1, '\'');
}

struct CommentMasks {
  Mask line_openers, block_openers, closers;
};

INLINE CommentMasks find_comment_delimiters(const BytePlanes &bytes) {
  Mask slashes = match(bytes, '/') & ~match_within(bytes, -1, '*');
  Mask line_openers = slashes & match_at(bytes, 1, '/');
  line_openers &= ~(line_openers << 1);
  return {line_openers, slashes & match_at(bytes, 1, '*'),
          match(bytes, '*') & match_at(bytes, 1, '/')};
}

INLINE WideContextMap predict_c(const BytePlanes &bytes, LineCarry *line) {
  Mask newlines = match(bytes, '\r') | (match(bytes, '\n') & ~match_within(bytes, -1, '\r'));
  Mask line_ends = newlines & ~match_at(bytes, -1, '\\');
  Mask blanks = match(bytes, ' ') | match_bits(bytes, '\t', 3, 8);
  Mask line_starts = extend_through(line_ends | line->is_blank, blanks);
  line->is_blank = (line_starts & blanks) >> LAST_INDEX;

  CommentMasks comments = find_comment_delimiters(bytes);
  Mask quotes = match(bytes, '"') & ~find_escaped(bytes) & ~find_char_bodies(bytes);
  Mask delimiters = quotes | comments.closers | comments.block_openers | comments.line_openers |
                    find_comment_ends(line_ends, comments.line_openers, line);
  return fold_delimiters(delimiters, [=](Mask bit, uint32_t) {
    ContextMap deltas = flip(LINE_COMMENT, CODE) ^ flip(STRING, CODE);
    if (bit & quotes) deltas = flip(CODE, STRING) ^ flip(STRING, CODE);
    if (bit & comments.line_openers) deltas = flip(CODE, LINE_COMMENT);
    if (bit & comments.block_openers) deltas = flip(CODE, BLOCK_COMMENT);
    if (bit & comments.block_openers & line_starts) deltas = flip(CODE, LEADING_COMMENT);
    if (bit & comments.closers) deltas = flip(BLOCK_COMMENT, CODE) ^ flip(LEADING_COMMENT, CODE);
    return deltas;
  });
}

// A misprediction at a Rust quote swaps code and string until the next misprediction. So a quote
// adjacent to an `r`, a hash or several backslashes is examined exactly.
NOINLINE ContextMap get_rust_quote_deltas(const uint8_t *haystack, uint32_t pos) {
  auto look_back = [=](uint32_t distance) {
    return pos >= distance ? haystack[pos - distance] : 0;
  };
  uint32_t hashes = 0, backslashes = 0;
  while (hashes < 3 && look_back(hashes + 1) == '#') hashes++;
  while (backslashes < BLOCK_BYTES && look_back(backslashes + 1) == '\\') backslashes++;
  int before_r = look_back(hashes + 2);
  bool raw = hashes == 3 ||
             (look_back(hashes + 1) == 'r' &&
              !is_word_byte(before_r == 'b' || before_r == 'c' ? look_back(hashes + 3) : before_r));
  ContextMap deltas =
      flip(CODE, raw ? RAW_STRING + min(hashes, 2) : STRING) ^ flip(RAW_STRING, CODE);
  if (backslashes % 2 == 0) deltas ^= flip(STRING, CODE);
  if (haystack[pos + 1] != '#') return deltas;
  return deltas ^ flip(RAW_STRING + 1, CODE) ^
         (haystack[pos + 2] == '#' ? flip(RAW_STRING + 2, CODE) : 0);
}

INLINE WideContextMap predict_rust(const BytePlanes &bytes, LineCarry *line,
                                   const uint8_t *haystack, uint32_t position) {
  Mask quotes = match(bytes, '"') & ~find_char_bodies(bytes) &
                (~find_escaped(bytes) | match_at(bytes, 1, '#'));
  Mask letters = bytes.planes[6]; // roughly
  Mask unusual = (match_at(bytes, -1, 'r') & ~(letters << 2 & letters << 3)) |
                 match_at(bytes, -1, '#') | match_at(bytes, 1, '#') | match_at(bytes, -1, '\\');
  CommentMasks comments = find_comment_delimiters(bytes);
  Mask docs = (match_at(bytes, 2, '/') & ~match_within(bytes, 3, '/')) | match_at(bytes, 2, '!');
  Mask rare = (quotes & unusual) | comments.block_openers | comments.closers;
  Mask delimiters = quotes | rare | comments.line_openers |
                    find_comment_ends(match(bytes, '\n'), comments.line_openers, line);
  return fold_delimiters(delimiters, [=](Mask bit, uint32_t index) {
    ContextMap deltas = flip(LINE_COMMENT, CODE) ^ flip(DOC_COMMENT, CODE);
    if (bit & quotes) deltas = flip(CODE, STRING) ^ flip(STRING, CODE) ^ flip(RAW_STRING, CODE);
    if (bit & comments.line_openers) deltas = flip(CODE, LINE_COMMENT);
    if (bit & comments.line_openers & docs) deltas = flip(CODE, DOC_COMMENT);
    if (UNLIKELY(bit & rare))
      deltas = bit & quotes             ? get_rust_quote_deltas(haystack, position + index)
               : bit & comments.closers ? flip(BLOCK_COMMENT, CODE)
                                        : flip(CODE, BLOCK_COMMENT);
    return deltas;
  });
}

INLINE WideContextMap predict_block(Language language, const BytePlanes &bytes, LineCarry *line,
                                    const uint8_t *haystack, uint32_t position) {
  switch (language) {
  case LANGUAGE_C: return predict_c(bytes, line);
  case LANGUAGE_RUST: return predict_rust(bytes, line, haystack, position);
  case LANGUAGE_COUNT: break;
  }
  __builtin_unreachable();
}
