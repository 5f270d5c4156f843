// A span of a source's tokens. In Rust it may begin or end inside a compound token such as >>.
#pragma once

#include "query/scan/segment_columns.h"

// The position before byte `byte` of token `seq`.
typedef struct {
  uint32_t seq, byte;
} TokenPosition;

typedef struct {
  TokenPosition begin, end;
} TokenSpan;

#define NO_POSITION ((TokenPosition){NO_TOKEN, 0})

// The token that contains the byte before `position`.
static inline uint32_t position_get_last_seq(TokenPosition position) {
  return position.seq - (position.byte == 0);
}

static inline bool position_equal(TokenPosition a, TokenPosition b) {
  return a.seq == b.seq && a.byte == b.byte;
}

static inline bool position_precedes(TokenPosition a, TokenPosition b) {
  return a.seq < b.seq || (a.seq == b.seq && a.byte < b.byte);
}

// Whether the token is trivia: a comment, shebang or frontmatter. Requires DECODE_IDS.
static inline bool token_is_trivia(const SourceView *source, uint32_t seq) {
  return token_get_entry(source, seq) >= source->columns->segment.group_starts[GROUP_COMMENTS];
}

// Whether the closing bracket at `seq` is } or %>.
static inline bool token_is_closing_brace(const SourceView *source, uint32_t seq) {
  uint8_t byte = *token_get_text(source, seq).bytes;
  return byte == '}' || byte == '%';
}

// The first non-trivia token at or after `seq`, or source->count.
static inline uint32_t skip_trivia(const SourceView *source, uint32_t seq) {
  while (seq < source->count && token_is_trivia(source, seq)) seq = token_get_next(source, seq);
  return seq < source->count ? seq : source->count;
}

// Moves back from `seq` over `count` non-trivia tokens, stopping at `min_seq`.
static inline uint32_t rewind_tokens(const SourceView *source, uint32_t seq, size_t count,
                                     uint32_t min_seq) {
  while (count && seq > min_seq) count -= !token_is_trivia(source, --seq);
  return seq;
}

// The text of token `begin.seq` from `begin` up to `end` or the token's end, whichever is first.
static inline Text token_get_fragment(const SourceView *source, TokenPosition begin,
                                      TokenPosition end) {
  Text text = token_get_text(source, begin.seq);
  return (Text){text.bytes + begin.byte,
                (begin.seq == end.seq ? end.byte : text.size) - begin.byte};
}
