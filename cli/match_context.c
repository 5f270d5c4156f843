#include "cli/match_context.h"

#include "cli/terminal.h"

#include <inttypes.h>

bool is_context_specified;
static uint64_t after_count, before_count, context_count;

const Flag CONTEXT_FLAGS[] = {
    {"after-context", "N", "Print the source lines of each match, and N after it", .letter = 'A',
     .number = &after_count, .is_specified = &is_context_specified},
    {"before-context", "N", "Print the source lines of each match, and N before it", .letter = 'B',
     .number = &before_count, .is_specified = &is_context_specified},
    {"context", "N", "Print the source lines of each match, and N on each side", .letter = 'C',
     .number = &context_count, .is_specified = &is_context_specified},
    {0},
};

typedef struct {
  size_t begin, end;
} ByteRange;

typedef struct {
  Text text;
  bool cr_ends_lines;
  ByteRange highlights[PATTERN_MAX_CAPTURES];
  int highlight_count;
} Excerpt;

// Whether the byte at `offset` is the last one of a line terminator.
static bool ends_line(const Excerpt *excerpt, size_t offset) {
  Text text = excerpt->text;
  return text.bytes[offset] == '\n' ||
         (excerpt->cr_ends_lines && text.bytes[offset] == '\r' &&
          (offset + 1 == text.size || text.bytes[offset + 1] != '\n'));
}

static size_t find_line_start(const Excerpt *excerpt, size_t offset) {
  while (offset && !ends_line(excerpt, offset - 1)) offset--;
  return offset;
}

static size_t find_next_line(const Excerpt *excerpt, size_t offset) {
  while (offset < excerpt->text.size && !ends_line(excerpt, offset)) offset++;
  return min_size(offset + 1, excerpt->text.size);
}

// The bytes of `span`, without the comments at its start if `skips_comments`.
static ByteRange get_byte_range(const SourceView *source, TokenSpan span, bool skips_comments) {
  if (skips_comments) span.begin.seq = skip_trivia(source, span.begin.seq);
  if (!position_precedes(span.begin, span.end)) return (ByteRange){};
  uint32_t last = position_get_last_seq(span.end);
  return (ByteRange){token_get_position(source, span.begin.seq).start + span.begin.byte,
                     token_get_position(source, last).start +
                         (span.end.byte ? span.end.byte : token_get_length(source, last))};
}

static bool is_highlighted(const Excerpt *excerpt, size_t offset) {
  for (int i = 0; i < excerpt->highlight_count; i++)
    if (offset >= excerpt->highlights[i].begin && offset < excerpt->highlights[i].end) return true;
  return false;
}

static void append_line_text(const Excerpt *excerpt, ByteRange line, Buffer *lines) {
  const uint8_t *bytes = excerpt->text.bytes;
  if (line.begin == 0 && line.end >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0) line.begin = 3;
  if (line.end > line.begin && bytes[line.end - 1] == '\n') line.end--;
  if (line.end > line.begin && bytes[line.end - 1] == '\r') line.end--;
  for (size_t begin = line.begin, end; begin < line.end; begin = end) {
    bool is_capture = is_highlighted(excerpt, begin);
    end = begin + 1;
    if (bytes[begin] == '\t') {
      buffer_append_string(lines, "\t");
      continue;
    }
    while (end < line.end && bytes[end] != '\t' && is_highlighted(excerpt, end) == is_capture)
      end++;
    if (is_capture) buffer_append_string(lines, CAPTURE_COLOUR);
    append_escaped(lines, bytes + begin, end - begin);
    if (is_capture) buffer_append_string(lines, NO_COLOUR);
  }
  buffer_append_string(lines, "\n");
}

static Status load_source(MatchContext *context, Database *database, const PatternMatch *match,
                          SourceView *source, Message *message) {
  TRY(match_open_source(match, database, DECODE_ALL, source, message));
  const Segment *segment = &match->columns->segment;
  int64_t content_id = segment->id + match->source;
  if (context->source.size && context->content_id == content_id) return STATUS_OK;
  context->content_id = content_id;
  context->source.size = 0;
  TRY(segment_columns_decode(match->columns, DECODE_SOURCES, message));
  return segment_rebuild_source(segment, match->source, &context->source, message);
}

Status match_context_append(MatchContext *context, Database *database, const PatternMatch *match,
                            Buffer *lines, Message *message) {
  SourceView source;
  TRY(load_source(context, database, match, &source, message));
  Excerpt excerpt = {text_from_buffer(&context->source),
                     describe_language(match->columns->segment.language).cr_ends_lines,
                     .highlight_count = context->coloured ? match->sequence->capture_count : 0};
  for (int i = 0; i < excerpt.highlight_count; i++)
    excerpt.highlights[i] =
        get_byte_range(&source, match->captures[i], match->sequence->run_captures >> i & 1);

  ByteRange matched = get_byte_range(&source, match->span, false);
  size_t offset = find_line_start(&excerpt, matched.begin);
  uint32_t line = token_get_position(&source, match->span.begin.seq).line;
  for (uint64_t i = before_count ? before_count : context_count; i && offset; i--, line--)
    offset = find_line_start(&excerpt, offset - 1);
  for (uint64_t remaining = after_count ? after_count : context_count;
       offset < excerpt.text.size && (offset < matched.end || remaining--); line++) {
    size_t next = find_next_line(&excerpt, offset);
    buffer_printf(lines, "%s%" PRIu32 "%s%c", context->coloured ? NUMBER_COLOUR : "", line,
                  context->coloured ? NO_COLOUR : "",
                  next > matched.begin && offset < matched.end ? ':' : '-');
    append_line_text(&excerpt, (ByteRange){offset, next}, lines);
    offset = next;
  }
  return lines->failed ? fail_no_memory(message) : STATUS_OK;
}

void match_context_free(MatchContext *context) { buffer_free(&context->source); }
