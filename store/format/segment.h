// A decoded segment: the tokens and exact text of consecutive sources. Uses no database.
//
//   SCOPED(segment_free) Segment segment = {};
//   TRY(segment_fetch(database, id, DECODE_NAMES | DECODE_IDS, &segment, message));
//   TRY(segment_decode(&segment, DECODE_NAMES, message)); // on any thread
//   if (... some entry matches ...) TRY(segment_decode(&segment, DECODE_IDS, message));
//
// Decoding validates every checksum, length and id, so every index below is in bounds. A field is
// valid once the decode flag named above it has been passed to segment_decode. Fetch the next
// segment into the same Segment to reuse its memory. Not thread-safe.
#pragma once

#include "kernels/encode/frames.h"
#include "store/format/id_column.h"

enum {
  DECODE_NAMES = 1 << GROUP_NAMES,
  DECODE_LITERALS = 1 << GROUP_LITERALS,
  DECODE_COMMENTS = 1 << GROUP_COMMENTS,
  DECODE_ENTRIES = 1 << 3, // kinds and lengths; implied by every other flag
  DECODE_IDS = 1 << 4,
  DECODE_WHITESPACE = 1 << 5,
  DECODE_LINES = 1 << 6,     // for segment_get_line, segment_get_column and segment_get_positions
  DECODE_POSITIONS = 1 << 7, // DECODE_LINES, DECODE_IDS and DECODE_WHITESPACE
  DECODE_CODES = 1 << 8,     // for segment_expand_ids; implied by the four flags above
  DECODE_TEXT = DECODE_NAMES | DECODE_LITERALS | DECODE_COMMENTS,
  DECODE_SOURCES = DECODE_TEXT | DECODE_IDS | DECODE_WHITESPACE, // for segment_rebuild_source
  DECODE_ALL = (1 << 9) - 1,
};

// The number of readable bytes past the end of any token string, text or whitespace.
enum { SEGMENT_PADDING = 32 };

typedef struct SegmentDecoder SegmentDecoder;

typedef struct {
  // Valid once fetched.
  int64_t id; // source i is content id + i
  Language language;
  uint32_t source_count, token_count, entry_count, whitespace_count;
  uint32_t group_starts[GROUP_COUNT + 1]; // group g is [group_starts[g], group_starts[g + 1])

  // Valid after any segment_decode. Source i has tokens [token_offsets[i], token_offsets[i + 1]).
  const uint32_t *token_offsets;

  // DECODE_ENTRIES: one element per entry. token_strings[].length is the `len` column.
  const uint8_t *kinds;
  const Span *token_strings; // spans of `bytes`, whose groups are filled on demand

  // Valid with the decode flag of the entry's group. texts[] is the `text` column: valid UTF-8, and
  // without line splices in C's names, numbers and punctuators, so two entries can have equal
  // texts. The next segment_decode may invalidate both pointers.
  const uint8_t *bytes;
  const Span *texts;

  // DECODE_IDS: the entry of each token.
  IdColumn ids;

  // DECODE_WHITESPACE. A source of n tokens has n + 1 whitespace ids, so the whitespace before
  // segment token t, in source i, has index t + i. A BOM is part of the first one.
  IdColumn whitespace_ids;
  const Span *whitespace;    // per whitespace entry, a span of `whitespace_bytes`
  const uint8_t *directives; // per whitespace entry, the Directive of the following token
  const uint8_t *whitespace_bytes;

  // DECODE_LINES. Token t can be in a directive only if directive_codes[codes[t]] is set. That test
  // needs no expansion.
  const uint8_t *codes;
  const bool *directive_codes;

  SegmentDecoder *decoder;
} Segment;

// Decodes the parts in `flags` that are not decoded yet. They must have been fetched.
Status segment_decode(Segment *segment, unsigned flags, Message *message);
// Gives `target` the fetched frames of `source`, none of them decoded. `source` must be fetched
// again before it is decoded. Returns false when out of memory.
bool segment_move_frames(Segment *target, Segment *source);
void segment_free(Segment *segment);

// How often each entry occurs. `counts` has an element for each entry, and `entries` one more.
typedef struct {
  uint32_t *counts;
  uint32_t *entries; // those whose count is not 0
  size_t entry_count;
} EntryHistogram;

// Adds the tokens of `source` to `histogram`, without expanding them. Requires DECODE_CODES.
void segment_count_entries(const Segment *segment, uint32_t source, EntryHistogram *histogram);

// Returns the flags of every group that could contain `text`: DECODE_NAMES for an identifier.
unsigned get_text_decode_flags(const uint8_t *text, size_t size);

// To find a few entries, decode with DECODE_CODES instead of DECODE_IDS, skip the sources that
// cannot contain them, and expand the others, which fills each source's range of `ids`.
bool segment_source_may_contain(const Segment *segment, uint32_t source, uint32_t entry);
void segment_expand_ids(Segment *segment, uint32_t source);
// Fills the source's range of `whitespace_ids`. Requires only DECODE_LINES.
void segment_expand_whitespace(Segment *segment, uint32_t source);

// Returns the source that contains `token`, an index within the segment.
uint32_t segment_find_source(const Segment *segment, uint32_t token);

// Returns the length of the text that segment_rebuild_source appends.
uint32_t segment_get_source_length(const Segment *segment, uint32_t source);

// Appends the lexer's input to `text`: the file's bytes, unless it was transcoded.
Status segment_rebuild_source(const Segment *segment, uint32_t source, Buffer *text,
                              Message *message);

// Returns the line of `token`, an index within the segment. Fastest for ascending tokens.
uint32_t segment_get_line(Segment *segment, uint32_t source, uint32_t token);
// Writes segment_get_line of the `count` tokens from `token`, at least one, to `lines`.
void segment_fill_lines(Segment *segment, uint32_t source, uint32_t token, size_t count,
                        uint32_t *restrict lines);

// Takes time linear in the preceding tokens on the line; for many, use segment_get_positions.
uint32_t segment_get_column(Segment *segment, uint32_t source, uint32_t token);

typedef struct {
  uint32_t start, line, col;
} SourcePosition;

// The derived columns of a source with more tokens are computed on demand, to save memory.
enum { LARGE_SOURCE_TOKENS = 1 << 20 };

// Sets `positions` to those of all tokens of `source`, indexed by `seq`, or to null for a large
// source. They are cached, and valid until a call with another source. Expands the source, so
// DECODE_LINES is sufficient.
Status segment_get_positions(Segment *segment, uint32_t source, const SourcePosition **positions,
                             Message *message);

// For a large source, after segment_get_positions. Constant time, and fastest for ascending `seq`.
SourcePosition segment_compute_position(Segment *segment, uint32_t source, uint32_t seq);

// `positions` is the result of segment_get_positions for `source`.
static inline SourcePosition segment_get_position(Segment *segment, uint32_t source,
                                                  const SourcePosition *positions, uint32_t seq) {
  return positions ? positions[seq] : segment_compute_position(segment, source, seq);
}
