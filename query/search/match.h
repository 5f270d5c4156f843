// One match and its columns. Text is built on demand, since the total text of nested matches can
// far exceed the size of their source.
//
// These functions may fetch more of the segment, so call them on the connection's thread. If
// everything has been fetched, any thread may call them, and `database` may be null.
#pragma once

#include "query/search/sequence.h"
#include "query/search/token_span.h"

typedef struct {
  uint32_t line, col;
} MatchLocation;

typedef struct {
  const ElementSequence *sequence;
  SegmentColumns *columns;
  uint32_t source; // index in the segment
  TokenSpan span;
  const TokenSpan *captures;     // one per capture of `sequence`
  const MatchLocation *location; // of its first token; null unless precomputed
} PatternMatch;

static inline uint32_t match_get_last_seq(const PatternMatch *match) {
  return position_get_last_seq(match->span.end);
}

// Opens the match's source, and fetches and decodes `flags`.
Status match_open_source(const PatternMatch *match, Database *database, unsigned flags,
                         SourceView *source, Message *message);

// Sets `name` to that of the function in which the match starts, or to an empty text. Decoding more
// text invalidates it.
Status match_get_function(const PatternMatch *match, Database *database, Text *name,
                          Message *message);

// Computes the locations of ascending tokens of one source, in time linear in its length.
typedef struct {
  SourceView *source; // with DECODE_SPACING
  size_t column_total;
  bool has_positions;
  const SourcePosition *positions;
} TokenLocator;

Status locator_get(TokenLocator *locator, uint32_t seq, MatchLocation *location, Message *message);

Status match_locate(const PatternMatch *match, Database *database, MatchLocation *location,
                    Message *message);

typedef struct {
  void (*append)(Buffer *text, const void *bytes, size_t size); // called for each token
  const char *before, *after; // delimiters around captures, such as color codes; may be null
} MatchStyle;

#define PLAIN_STYLE (&(const MatchStyle){.append = buffer_append})

// Appends the match's tokens, with one space between tokens that are separated in the source. A
// comment is included only if a single-token capture matched it, or it is the first or last token.
Status match_append_text(const PatternMatch *match, Database *database, const MatchStyle *style,
                         Buffer *text, Message *message);

// Like match_append_text, for `span`, which is usually one of the captures.
Status match_append_span(const PatternMatch *match, Database *database, TokenSpan span,
                         const MatchStyle *style, Buffer *text, Message *message);

// Appends a JSON object that maps each capture name to its text.
Status match_append_captures(const PatternMatch *match, Database *database, Buffer *json,
                             Message *message);
