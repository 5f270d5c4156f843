#include "query/scan/segment_columns.h"

#include "query/scan/bracket_matcher.h"
#include "query/structure/functions.h"
#include "query/structure/syntax_class.h"
#include "store/catalog/reader.h"

static unsigned add_implied_flags(unsigned flags) {
  if (flags & (DECODE_FUNCTIONS | DECODE_DEPTH)) flags |= DECODE_NESTING;
  if (flags & DECODE_NESTING) flags |= DECODE_SPACING | DECODE_BRACKETS;
  if (flags & DECODE_BRACKETS) flags |= DECODE_NAMES;
  if (flags & (DECODE_SPACING | DECODE_POSITIONS | DECODE_WHITESPACE)) flags |= DECODE_LINES;
  if (flags & (DECODE_LINES | DECODE_IDS)) flags |= DECODE_CODES;
  return flags ? flags | DECODE_ENTRIES : 0;
}

// Set in `fetched` and `decoded` by the first call, whatever its flags.
enum { INITIALIZED_FLAG = DECODE_BRACKETS << 1 };

Status segment_columns_fetch(SegmentColumns *columns, Database *database, int64_t segment_id,
                             unsigned flags, Message *message) {
  if (columns->segment.id != segment_id) columns->fetched = columns->decoded = 0;
  flags = add_implied_flags(flags) | INITIALIZED_FLAG;
  if (!(flags & ~columns->fetched)) return STATUS_OK;
  Status status =
      segment_fetch(database, segment_id, flags & DECODE_ALL, &columns->segment, message);
  columns->fetched |= flags;
  if (status != STATUS_OK) columns->fetched = columns->decoded = 0;
  return status;
}

// The bytes [cursor, end) contain only whitespace, line splices and possibly a leading BOM.
static uint8_t get_whitespace_traits(const uint8_t *cursor, const uint8_t *end) {
  uint8_t traits = 0;
  if (end - cursor >= 3 && memcmp(cursor, "\xEF\xBB\xBF", 3) == 0) cursor += 3;
  for (bool in_splice = false; cursor < end; cursor++) {
    bool ends_line =
        *cursor == '\n' || (*cursor == '\r' && (cursor + 1 == end || cursor[1] != '\n'));
    if (in_splice || *cursor == '\\')
      in_splice = !ends_line;
    else
      traits |= ends_line ? WHITESPACE_HAS_SPACE | WHITESPACE_ENDS_LINE : WHITESPACE_HAS_SPACE;
  }
  return traits;
}

static bool classify_whitespace(SegmentColumns *columns) {
  const Segment *segment = &columns->segment;
  if (!ARRAY_RESERVE(columns->whitespace_traits, columns->traits_capacity,
                     segment->whitespace_count))
    return false;
  for (uint32_t i = 0; i < segment->whitespace_count; i++) {
    const uint8_t *whitespace = segment->whitespace_bytes + segment->whitespace[i].offset;
    columns->whitespace_traits[i] =
        get_whitespace_traits(whitespace, whitespace + segment->whitespace[i].length);
  }
  return true;
}

static BracketRole get_bracket_role(Text punctuator) {
  static const char *const PAIRS[][2] = {
      {"(", ")"}, {"[", "]"}, {"{", "}"}, {"<:", ":>"}, {"<%", "%>"}};
  for (size_t i = 0; i < COUNT_OF(PAIRS); i++) {
    if (text_equal(punctuator, text_from_string(PAIRS[i][0]))) return BRACKET_OPENS;
    if (text_equal(punctuator, text_from_string(PAIRS[i][1]))) return BRACKET_CLOSES;
  }
  return BRACKET_NONE;
}

static bool classify_brackets(SegmentColumns *columns) {
  const Segment *segment = &columns->segment;
  if (!ARRAY_RESERVE(columns->brackets, columns->brackets_capacity, segment->entry_count))
    return false;
  if (!segment->entry_count) return true;
  memset(columns->brackets, BRACKET_NONE, segment->entry_count);
  const uint8_t *kind = segment->kinds, *end = kind + segment->entry_count;
  for (; (kind = memchr(kind, KIND_PUNCTUATOR, (size_t)(end - kind))); kind++) {
    uint32_t entry = (uint32_t)(kind - segment->kinds);
    columns->brackets[entry] = (uint8_t)get_bracket_role(entry_get_text(segment, entry));
  }
  return true;
}

static bool reset_sources(SegmentColumns *columns) {
  size_t count = columns->segment.source_count;
  if (!ARRAY_RESERVE(columns->derived, columns->derived_capacity, count + 1)) return false;
  memset(columns->derived, 0, count * sizeof *columns->derived);
  columns->comments_begin = columns->comments_end = 0;
  columns->run_count = 0;
  return true;
}

Status segment_columns_decode(SegmentColumns *columns, unsigned flags, Message *message) {
  unsigned missing = (add_implied_flags(flags) | INITIALIZED_FLAG) & ~columns->decoded;
  if (!missing) return STATUS_OK;
  TRY(segment_decode(&columns->segment, missing & DECODE_ALL, message));
  if (((missing & INITIALIZED_FLAG) && !reset_sources(columns)) ||
      ((missing & DECODE_SPACING) && !classify_whitespace(columns)) ||
      ((missing & DECODE_BRACKETS) && !classify_brackets(columns)) ||
      ((missing & DECODE_FUNCTIONS) && !classify_syntax(columns)))
    return fail_no_memory(message);
  columns->decoded |= missing;
  return STATUS_OK;
}

bool segment_columns_move(SegmentColumns *target, SegmentColumns *source) {
  if (!segment_move_frames(&target->segment, &source->segment)) return false;
  target->fetched = source->fetched;
  target->decoded = source->fetched = source->decoded = 0;
  return true;
}

void segment_columns_free(SegmentColumns *columns) {
  segment_free(&columns->segment);
  free(columns->whitespace_traits);
  free(columns->brackets);
  free(columns->derived);
  free(columns->positions);
  free(columns->depths);
  free(columns->nesting);
  free(columns->syntax_classes);
  free(columns->functions);
  free(columns->function_runs);
  free(columns->nesting_blocks);
  free(columns->branch_margins);
  *columns = (SegmentColumns){};
}

static Status derive_columns(const SourceView *source, unsigned flags, Message *message) {
  SegmentColumns *columns = source->columns;
  size_t token_count = columns->segment.token_count;
  if (flags & ~(unsigned)DECODE_WHITESPACE) segment_expand_ids(&columns->segment, source->index);
  bool has_directives = describe_language(columns->segment.language).has_preprocessor;
  if (flags & ~(unsigned)(DECODE_IDS | (has_directives ? 0 : DECODE_DEPTH)))
    segment_expand_whitespace(&columns->segment, source->index);
  if (flags & DECODE_DEPTH && source->count <= LARGE_SOURCE_TOKENS) {
    if (!ARRAY_REPLACE(columns->depths, columns->depths_capacity, token_count))
      return fail_no_memory(message);
    TRY(brackets_compute_depths(source, columns->depths + source->first, message));
  }
  if (flags & DECODE_POSITIONS) {
    const SourcePosition *positions;
    TRY(segment_get_positions(&columns->segment, source->index, &positions, message));
    if (positions && !ARRAY_REPLACE(columns->positions, columns->positions_capacity, token_count))
      return fail_no_memory(message);
    if (positions)
      memcpy(columns->positions + source->first, positions, source->count * sizeof *positions);
  }
  if (flags & DECODE_NESTING) {
    size_t block_count = source->count > LARGE_SOURCE_TOKENS
                             ? token_count / NESTING_BLOCK_TOKENS + columns->segment.source_count
                             : 0;
    if (!ARRAY_RESERVE(columns->nesting_blocks, columns->blocks_capacity, block_count) ||
        !ARRAY_REPLACE(columns->nesting, columns->nesting_capacity, token_count) ||
        !ARRAY_RESERVE(columns->branch_margins, columns->margins_capacity,
                       columns->segment.source_count))
      return fail_no_memory(message);
    TRY(brackets_compute_nesting(source, source_get_nesting_table(source),
                                 &columns->branch_margins[source->index], message));
  }
  if (flags & DECODE_FUNCTIONS) {
    if (!ARRAY_RESERVE(columns->functions, columns->functions_capacity,
                       columns->segment.source_count))
      return fail_no_memory(message);
    TRY(functions_compute(source, message));
  }
  columns->derived[source->index] |= (uint16_t)flags;
  return STATUS_OK;
}

Status source_open(SourceView *source, SegmentColumns *columns, uint32_t index, unsigned flags,
                   Message *message) {
  // segment_columns_decode would apply these to every source.
  enum { PER_SOURCE = DECODE_IDS | DECODE_WHITESPACE | DECODE_POSITIONS };
  unsigned segment_flags = add_implied_flags(flags) & ~(unsigned)PER_SOURCE;
  if ((segment_flags | INITIALIZED_FLAG) & ~columns->decoded)
    TRY(segment_columns_decode(columns, segment_flags, message));
  const uint32_t *token_offsets = columns->segment.token_offsets;
  *source = (SourceView){columns, index, token_offsets[index],
                         token_offsets[index + 1] - token_offsets[index]};
  if (flags & DECODE_FUNCTIONS || (flags & DECODE_DEPTH && source->count > LARGE_SOURCE_TOKENS))
    flags |= DECODE_NESTING;
  unsigned missing =
      flags & (PER_SOURCE | ~(unsigned)DECODE_ALL) & ~(unsigned)columns->derived[index];
  return missing && source->count ? derive_columns(source, missing, message) : STATUS_OK;
}

// Caches the run, to avoid quadratic time on a long one.
uint32_t skip_comment_run(SourceView source, uint32_t seq, bool forward) {
  SegmentColumns *columns = source.columns;
  uint32_t token = source.first + seq, begin = seq, end = seq + 1;
  if (token < columns->comments_begin || token >= columns->comments_end) {
    while (begin && kind_is_comment(token_get_kind(&source, begin - 1))) begin--;
    while (end < source.count && kind_is_comment(token_get_kind(&source, end))) end++;
    columns->comments_begin = source.first + begin;
    columns->comments_end = source.first + end;
  }
  seq = (forward ? columns->comments_end : columns->comments_begin - 1) - source.first;
  return seq < source.count ? seq : NO_TOKEN;
}

void source_append_code(const SourceView *source, uint32_t begin, uint32_t end, Buffer *text) {
  size_t start = text->size;
  for (uint32_t seq = begin; seq < end; seq++) {
    if (get_kind_group(token_get_kind(source, seq)) == GROUP_COMMENTS) continue;
    if (text->size > start && token_is_spaced(source, seq)) buffer_append(text, " ", 1);
    Text token = token_get_text(source, seq);
    buffer_append(text, token.bytes, token.size);
  }
}
