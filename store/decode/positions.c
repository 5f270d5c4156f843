// Computes the data that is not stored: each token's offset, line and column, and the source text.
#include "store/decode/decoder.h"

#include <inttypes.h>

Status decode_line_breaks(Segment *segment, Message *message) {
  SegmentDecoder *decoder = segment->decoder;
  LineBreaks *strings =
      ALLOCATE_ARRAY(segment, ARRAY_STRING_BREAKS, segment->entry_count, LineBreaks);
  LineBreaks *whitespace =
      ALLOCATE_ARRAY(segment, ARRAY_WHITESPACE_BREAKS, segment->whitespace_count, LineBreaks);
  if (!strings || !whitespace) return fail_no_memory(message);
  for (uint32_t i = 0; i < segment->whitespace_count; i++)
    whitespace[i] = count_line_breaks(segment->language,
                                      segment->whitespace_bytes + segment->whitespace[i].offset,
                                      segment->whitespace[i].length);

  memset(strings, 0, segment->entry_count * sizeof *strings);
  const uint32_t *entry_ids = get_array(decoder, ARRAY_ENTRY_IDS);
  ByteReader reader = get_frame_reader(decoder, FRAME_LINE_BREAKS);
  for (uint64_t stored_id = 0; reader.cursor < reader.end; stored_id++) {
    stored_id += read_varint(&reader);
    if (stored_id >= segment->entry_count) return fail_malformed(message, "line breaks");
    strings[entry_ids[stored_id]].count = read_varint(&reader);
    strings[entry_ids[stored_id]].tail_length = read_varint(&reader);
  }
  return reader.failed ? fail_malformed(message, "line breaks") : STATUS_OK;
}

// The arrays that locate the tokens of one source. A local copy stays in registers.
typedef struct {
  IdColumn ids, whitespace_ids;
  const Span *strings, *whitespace;
  const LineBreaks *string_breaks, *whitespace_breaks;
} SourceLayout;

static inline SourceLayout get_source_layout(const Segment *segment, uint32_t source) {
  size_t first = segment->token_offsets[source];
  return (SourceLayout){id_column_skip(segment->ids, first),
                        id_column_skip(segment->whitespace_ids, first + source),
                        segment->token_strings,
                        segment->whitespace,
                        get_array(segment->decoder, ARRAY_STRING_BREAKS),
                        get_array(segment->decoder, ARRAY_WHITESPACE_BREAKS)};
}

static inline SourceLayout assume_wide_ids(SourceLayout layout) {
  layout.ids = id_column_assume_wide(layout.ids);
  layout.whitespace_ids = id_column_assume_wide(layout.whitespace_ids);
  return layout;
}

// Calls the inlined `function` with `layout` first, in a form that is specialized for wide ids.
#define CALL_WITH_LAYOUT(function, layout, ...)                                                    \
  (id_column_is_wide((layout).ids) && id_column_is_wide((layout).whitespace_ids)                   \
       ? function(assume_wide_ids(layout), __VA_ARGS__)                                            \
       : function(layout, __VA_ARGS__))

// Counts the line breaks in the tokens [begin, end), and in the whitespace before each.
WIDTH_SPECIALIZED uint32_t count_token_breaks(SourceLayout layout, size_t begin, size_t end) {
  uint32_t count = 0;
  for (size_t seq = begin; seq < end; seq++)
    count += layout.whitespace_breaks[id_column_get(layout.whitespace_ids, seq)].count +
             layout.string_breaks[id_column_get(layout.ids, seq)].count;
  return count;
}

uint32_t segment_get_line(Segment *segment, uint32_t source, uint32_t token) {
  SegmentDecoder *decoder = segment->decoder;
  if (decoder->line_cursor.source != source || decoder->line_cursor.token > token) {
    segment_expand_ids(segment, source);
    segment_expand_whitespace(segment, source);
    decoder->line_cursor.source = source;
    decoder->line_cursor.token = segment->token_offsets[source];
    decoder->line_cursor.line = 1;
  }
  const SourceLayout layout = get_source_layout(segment, source);
  uint32_t first = segment->token_offsets[source], seq = token - first;
  decoder->line_cursor.line +=
      CALL_WITH_LAYOUT(count_token_breaks, layout, decoder->line_cursor.token - first, seq);
  decoder->line_cursor.token = token;
  return decoder->line_cursor.line +
         layout.whitespace_breaks[id_column_get(layout.whitespace_ids, seq)].count;
}

// lines[0] is the line of token `seq`.
WIDTH_SPECIALIZED void extend_lines(SourceLayout layout, size_t seq, size_t count,
                                    uint32_t *restrict lines) {
  for (uint32_t i = 1, line = lines[0]; i < count; i++)
    lines[i] = line +=
        layout.string_breaks[id_column_get(layout.ids, seq + i - 1)].count +
        layout.whitespace_breaks[id_column_get(layout.whitespace_ids, seq + i)].count;
}

void segment_fill_lines(Segment *segment, uint32_t source, uint32_t token, size_t count,
                        uint32_t *restrict lines) {
  lines[0] = segment_get_line(segment, source, token);
  const SourceLayout layout = get_source_layout(segment, source);
  size_t seq = token - segment->token_offsets[source];
  CALL_WITH_LAYOUT(extend_lines, layout, seq, count, lines);
  uint32_t last_whitespace = id_column_get(layout.whitespace_ids, seq + count - 1);
  segment->decoder->line_cursor.token = token + (uint32_t)count - 1;
  segment->decoder->line_cursor.line =
      lines[count - 1] - layout.whitespace_breaks[last_whitespace].count;
}

// A BOM does not occupy a column.
static uint32_t get_bom_length(const Segment *segment, uint32_t source) {
  uint32_t first = id_column_get(segment->whitespace_ids, segment->token_offsets[source] + source);
  Span space = segment->whitespace[first];
  const uint8_t *bytes = segment->whitespace_bytes + space.offset;
  return space.length >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

uint32_t segment_get_column(Segment *segment, uint32_t source, uint32_t token) {
  segment_expand_ids(segment, source);
  segment_expand_whitespace(segment, source);
  const LineBreaks *strings = get_array(segment->decoder, ARRAY_STRING_BREAKS);
  const LineBreaks *whitespace = get_array(segment->decoder, ARRAY_WHITESPACE_BREAKS);
  for (uint32_t column = 1;;) {
    uint32_t space = id_column_get(segment->whitespace_ids, token + source);
    if (whitespace[space].count) return column + whitespace[space].tail_length;
    column += segment->whitespace[space].length;
    if (token == segment->token_offsets[source]) return column - get_bom_length(segment, source);
    uint32_t string = id_column_get(segment->ids, --token);
    if (strings[string].count) return column + strings[string].tail_length;
    column += segment->token_strings[string].length;
  }
}

static Status fail_length_mismatch(const Segment *segment, Message *message) {
  return fail(message, STATUS_CORRUPT,
              "segment %" PRId64 " is corrupt: token and source lengths differ", segment->id);
}

static inline void advance_text_cursor(TextCursor *cursor, uint32_t length, LineBreaks breaks) {
  cursor->offset += length;
  cursor->line += breaks.count;
  uint32_t has_breaks = -(uint32_t)(breaks.count != 0); // a branch here is often mispredicted
  cursor->line_start += (cursor->offset - breaks.tail_length - cursor->line_start) & has_breaks;
}

// Moves `cursor` from the end of token `seq` - 1 to the end of token `seq`, and returns its
// position.
WIDTH_SPECIALIZED SourcePosition step_token(const SourceLayout *layout, TextCursor *cursor,
                                            size_t seq) {
  uint32_t space = id_column_get(layout->whitespace_ids, seq),
           string = id_column_get(layout->ids, seq);
  advance_text_cursor(cursor, layout->whitespace[space].length, layout->whitespace_breaks[space]);
  SourcePosition position = {cursor->offset, cursor->line, cursor->offset - cursor->line_start + 1};
  advance_text_cursor(cursor, layout->strings[string].length, layout->string_breaks[string]);
  return position;
}

WIDTH_SPECIALIZED TextCursor fill_positions(SourceLayout layout, TextCursor cursor,
                                            SourcePosition *positions, size_t count) {
  for (size_t i = 0; i < count; i++) positions[i] = step_token(&layout, &cursor, i);
  return cursor;
}

enum { CHECKPOINT_TOKENS = 64 };

static TextCursor *get_checkpoints(const Segment *segment, uint32_t source) {
  TextCursor *all = get_array(segment->decoder, ARRAY_CHECKPOINTS);
  return all + segment->token_offsets[source] / CHECKPOINT_TOKENS + source;
}

Status segment_get_positions(Segment *segment, uint32_t source, const SourcePosition **positions,
                             Message *message) {
  SegmentDecoder *decoder = segment->decoder;
  DecodedSource *state = (DecodedSource *)get_array(decoder, ARRAY_SOURCES) + source;
  size_t count = segment->token_offsets[source + 1] - segment->token_offsets[source];
  bool is_large = count > LARGE_SOURCE_TOKENS;
  segment_expand_ids(segment, source);
  segment_expand_whitespace(segment, source);
  *positions = is_large ? nullptr : get_array(decoder, ARRAY_POSITIONS);
  if (is_large ? state->has_checkpoints : decoder->positions_source == source) return STATUS_OK;

  const SourceLayout layout = get_source_layout(segment, source);
  TextCursor cursor = {.line = 1, .line_start = get_bom_length(segment, source)};
  if (is_large) {
    // The size is the same for each source of the segment, so earlier checkpoints are retained.
    size_t capacity = segment->token_count / CHECKPOINT_TOKENS + segment->source_count;
    if (!ALLOCATE_ARRAY(segment, ARRAY_CHECKPOINTS, capacity, TextCursor))
      return fail_no_memory(message);
    TextCursor *checkpoints = get_checkpoints(segment, source);
    for (size_t i = 0; i < count; i++) {
      if (i % CHECKPOINT_TOKENS == 0) checkpoints[i / CHECKPOINT_TOKENS] = cursor;
      step_token(&layout, &cursor, i);
    }
  } else {
    decoder->positions_source = NO_SOURCE;
    SourcePosition *result = ALLOCATE_ARRAY(segment, ARRAY_POSITIONS, count, SourcePosition);
    if (!result) return fail_no_memory(message);
    cursor = CALL_WITH_LAYOUT(fill_positions, layout, cursor, result, count);
    *positions = result;
  }
  if (cursor.offset + layout.whitespace[id_column_get(layout.whitespace_ids, count)].length !=
      segment_get_source_length(segment, source))
    return fail_length_mismatch(segment, message);
  state->has_checkpoints = is_large;
  if (!is_large) decoder->positions_source = source;
  return STATUS_OK;
}

SourcePosition segment_compute_position(Segment *segment, uint32_t source, uint32_t seq) {
  auto cursor = &segment->decoder->position_cursor;
  uint32_t checkpoint_seq = seq - seq % CHECKPOINT_TOKENS;
  if (cursor->source != source || cursor->seq > seq || cursor->seq < checkpoint_seq) {
    cursor->source = source;
    cursor->seq = checkpoint_seq;
    cursor->text = get_checkpoints(segment, source)[seq / CHECKPOINT_TOKENS];
  }
  const SourceLayout layout = get_source_layout(segment, source);
  TextCursor text = cursor->text;
  for (uint32_t i = cursor->seq; i < seq; i++) step_token(&layout, &text, i);
  cursor->seq = seq;
  cursor->text = text;
  return step_token(&layout, &text, seq);
}

// Returns false unless the source's text has exactly `length` bytes.
WIDTH_SPECIALIZED bool copy_source_text(SourceLayout layout, const Segment *segment,
                                        size_t token_count, uint8_t *output, size_t length) {
  const uint8_t *string_bytes = segment->bytes, *whitespace_bytes = segment->whitespace_bytes;
  size_t offset = 0;
  for (size_t i = 0; i < token_count; i++) {
    Span space = layout.whitespace[id_column_get(layout.whitespace_ids, i)];
    Span string = layout.strings[id_column_get(layout.ids, i)];
    if (offset + space.length + string.length > length) return false;
    copy_in_chunks(output + offset, whitespace_bytes + space.offset, space.length);
    offset += space.length;
    copy_in_chunks(output + offset, string_bytes + string.offset, string.length);
    offset += string.length;
  }
  Span last = layout.whitespace[id_column_get(layout.whitespace_ids, token_count)];
  if (offset + last.length != length) return false;
  copy_in_chunks(output + offset, whitespace_bytes + last.offset, last.length);
  return true;
}

Status segment_rebuild_source(const Segment *segment, uint32_t source, Buffer *text,
                              Message *message) {
  size_t length = segment_get_source_length(segment, source);
  uint8_t *output = buffer_reserve(text, length + SEGMENT_PADDING);
  if (!output) return fail_no_memory(message);
  const SourceLayout layout = get_source_layout(segment, source);
  size_t token_count = segment->token_offsets[source + 1] - segment->token_offsets[source];
  if (!CALL_WITH_LAYOUT(copy_source_text, layout, segment, token_count, output, length))
    return fail_length_mismatch(segment, message);
  text->size += length;
  return STATUS_OK;
}
