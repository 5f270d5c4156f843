// A decoded segment with the columns derived from it, such as `spaced` and `depth`.
//
//    TRY(segment_columns_fetch(columns, database, segment_id, DECODE_NESTING, message));
//    SourceView source;
//    TRY(source_open(&source, columns, 0, DECODE_NESTING, message)); // on any thread
//    for (uint32_t seq = 0; seq < source.count; seq++) use(token_get_nesting(&source, seq).depth);
//
// The decode flags are those of segment.h plus those below. Columns are computed lazily and
// cached, so only one thread at a time may use a SegmentColumns. A zeroed one is empty and valid.
#pragma once

#include "base/text_set.h"
#include "query/scan/nesting_table.h"
#include "store/catalog/database.h"
#include "store/format/segment.h"

enum {
  DECODE_SPACING = (DECODE_ALL + 1) << 0,   // implies entries, and a source's ids and whitespace
  DECODE_NESTING = (DECODE_ALL + 1) << 1,   // implies spacing and names
  DECODE_FUNCTIONS = (DECODE_ALL + 1) << 2, // implies nesting; see query/structure/functions.h
  DECODE_DEPTH = (DECODE_ALL + 1) << 3,     // implies nesting on the segment, but not on a source
  DECODE_BRACKETS = (DECODE_ALL + 1) << 4,  // implies names; the part of nesting that is per entry
};

// Consecutive tokens [begin, end) of one source with the same innermost function definition.
typedef struct {
  uint32_t begin, end;
  uint32_t name, last_seq; // of the definition; `name` is NO_TOKEN outside any
} FunctionRun;

// The runs of one source, which cover all its tokens, as a range of SegmentColumns.function_runs.
typedef struct {
  size_t first, end;
  size_t last_found; // makes sequential lookups constant-time
} SourceFunctions;

enum { WHITESPACE_HAS_SPACE = 1, WHITESPACE_ENDS_LINE = 2 }; // a line splice sets neither
typedef enum { BRACKET_NONE, BRACKET_OPENS, BRACKET_CLOSES } BracketRole;

typedef struct {
  Segment segment;
  unsigned fetched, decoded;
  uint8_t *whitespace_traits; // per whitespace entry
  uint8_t *brackets;          // a BracketRole per dictionary entry
  uint16_t *derived;          // per source, the decode flags already satisfied
  SourcePosition *positions;  // per token, except those of large sources
  uint32_t *depths;           // likewise
  size_t depths_capacity;
  TokenNesting *nesting;
  NestingBlock *nesting_blocks; // of large sources
  size_t blocks_capacity;
  uint32_t *branch_margins;   // per source; see brackets_compute_nesting
  uint8_t *syntax_classes;    // a SyntaxClass per dictionary entry
  SourceFunctions *functions; // per source
  FunctionRun *function_runs;
  size_t run_count, run_capacity;
  size_t margins_capacity, syntax_capacity, functions_capacity;
  size_t traits_capacity, brackets_capacity, derived_capacity, positions_capacity, nesting_capacity;
  uint32_t comments_begin, comments_end; // the last comment run skipped, as segment token indices
} SegmentColumns;

// Call on the connection's thread. Retains the fetched data if `segment_id` is unchanged.
Status segment_columns_fetch(SegmentColumns *columns, Database *database, int64_t segment_id,
                             unsigned flags, Message *message);
// Decodes segment-wide data that has been fetched. DECODE_IDS, DECODE_WHITESPACE and
// DECODE_POSITIONS expand every source here, but only one source in source_open.
Status segment_columns_decode(SegmentColumns *columns, unsigned flags, Message *message);
// Applies segment_move_frames. `source` must have been fetched.
bool segment_columns_move(SegmentColumns *target, SegmentColumns *source);
void segment_columns_free(SegmentColumns *columns);

static inline Text entry_get_text(const Segment *segment, uint32_t entry) {
  return (Text){segment->bytes + segment->texts[entry].offset, segment->texts[entry].length};
}

// The decode flag for the text of tokens of `kind`.
static inline unsigned kind_get_flag(TokenKind kind) { return 1U << get_kind_group(kind); }

static inline bool kind_is_comment(TokenKind kind) {
  return kind == KIND_COMMENT || kind == KIND_DOC_COMMENT;
}

// A non-owning view of one source of a SegmentColumns.
typedef struct {
  SegmentColumns *columns;
  uint32_t index, first, count; // it has the segment's tokens [first, first + count)
} SourceView;

// Opens source `index`, and decodes and derives any of `flags` that it lacks.
Status source_open(SourceView *source, SegmentColumns *columns, uint32_t index, unsigned flags,
                   Message *message);

static inline Status source_decode(SourceView *source, unsigned flags, Message *message) {
  return source_open(source, source->columns, source->index, flags, message);
}

// Column accessors for token `seq`. Each requires the decode flags listed above it.

// DECODE_IDS
static inline uint32_t token_get_entry(const SourceView *source, uint32_t seq) {
  return id_column_get(source->columns->segment.ids, source->first + seq);
}

// The entry of each token, indexed by `seq`.
static inline IdColumn source_get_entries(const SourceView *source) {
  return id_column_skip(source->columns->segment.ids, source->first);
}

// DECODE_IDS and DECODE_ENTRIES
static inline TokenKind token_get_kind(const SourceView *source, uint32_t seq) {
  return source->columns->segment.kinds[token_get_entry(source, seq)];
}
static inline uint32_t token_get_length(const SourceView *source, uint32_t seq) {
  return source->columns->segment.token_strings[token_get_entry(source, seq)].length;
}
// The token after or before the run of comments that contains `seq`, or NO_TOKEN.
uint32_t skip_comment_run(SourceView source, uint32_t seq, bool forward);
// The nearest non-comment token before or after `seq`, or NO_TOKEN.
static inline uint32_t token_get_previous(const SourceView *source, uint32_t seq) {
  if (seq-- == 0) return NO_TOKEN;
  return kind_is_comment(token_get_kind(source, seq)) ? skip_comment_run(*source, seq, false) : seq;
}
static inline uint32_t token_get_next(const SourceView *source, uint32_t seq) {
  if (++seq >= source->count) return NO_TOKEN;
  return kind_is_comment(token_get_kind(source, seq)) ? skip_comment_run(*source, seq, true) : seq;
}

// DECODE_IDS and the flag of the token's kind. Decoding more text invalidates the result.
static inline Text token_get_text(const SourceView *source, uint32_t seq) {
  return entry_get_text(&source->columns->segment, token_get_entry(source, seq));
}

// DECODE_WHITESPACE
static inline uint32_t token_get_whitespace(const SourceView *source, uint32_t seq) {
  return id_column_get(source->columns->segment.whitespace_ids,
                       source->first + seq + source->index);
}
static inline Directive token_get_directive(const SourceView *source, uint32_t seq) {
  return source->columns->segment.directives[token_get_whitespace(source, seq)];
}

// DECODE_SPACING
static inline bool token_is_spaced(const SourceView *source, uint32_t seq) {
  return (source->columns->whitespace_traits[token_get_whitespace(source, seq)] &
          WHITESPACE_HAS_SPACE) ||
         (seq && kind_is_comment(token_get_kind(source, seq - 1)));
}
// Whether the token is the # that begins a directive.
static inline bool token_opens_directive(const SourceView *source, uint32_t seq) {
  return token_get_directive(source, seq) != DIRECTIVE_NONE &&
         (seq == 0 || token_get_directive(source, seq - 1) == DIRECTIVE_NONE ||
          (source->columns->whitespace_traits[token_get_whitespace(source, seq)] &
           WHITESPACE_ENDS_LINE));
}
// The token after the directive that contains token `seq`.
static inline uint32_t directive_find_end(const SourceView *source, uint32_t seq) {
  do seq++;
  while (seq < source->count && token_get_directive(source, seq) != DIRECTIVE_NONE &&
         !token_opens_directive(source, seq));
  return seq;
}

// DECODE_IDS and DECODE_BRACKETS
static inline BracketRole token_get_bracket(const SourceView *source, uint32_t seq) {
  return source->columns->brackets[token_get_entry(source, seq)];
}

// DECODE_NESTING
static inline NestingTable source_get_nesting_table(const SourceView *source) {
  NestingTable table = {.entries = source->columns->nesting + source->first};
  if (source->count > LARGE_SOURCE_TOKENS)
    table.blocks =
        source->columns->nesting_blocks + source->first / NESTING_BLOCK_TOKENS + source->index;
  return table;
}
static inline TokenNesting token_get_nesting(const SourceView *source, uint32_t seq) {
  if (source->count <= LARGE_SOURCE_TOKENS) return source->columns->nesting[source->first + seq];
  return sparse_nesting_get(source_get_nesting_table(source), seq);
}

// DECODE_DEPTH
static inline uint32_t token_get_depth(const SourceView *source, uint32_t seq) {
  if (source->count <= LARGE_SOURCE_TOKENS) return source->columns->depths[source->first + seq];
  return token_get_nesting(source, seq).depth;
}

// DECODE_POSITIONS
static inline SourcePosition token_get_position(const SourceView *source, uint32_t seq) {
  if (source->count <= LARGE_SOURCE_TOKENS) return source->columns->positions[source->first + seq];
  return segment_compute_position(&source->columns->segment, source->index, seq);
}

// DECODE_LINES, which is fastest for ascending `seq`, or DECODE_POSITIONS
static inline uint32_t token_get_line(const SourceView *source, uint32_t seq) {
  if (source->columns->derived[source->index] & DECODE_POSITIONS)
    return token_get_position(source, seq).line;
  return segment_get_line(&source->columns->segment, source->index, source->first + seq);
}

// Appends tokens [begin, end) to `text`, omitting comments, with one space between tokens that are
// separated in the source. Requires DECODE_SPACING | DECODE_NAMES | DECODE_LITERALS.
void source_append_code(const SourceView *source, uint32_t begin, uint32_t end, Buffer *text);
