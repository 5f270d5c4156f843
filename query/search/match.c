#include "query/search/match.h"

#include "base/json.h"
#include "query/structure/functions.h"

Status match_open_source(const PatternMatch *match, Database *database, unsigned flags,
                         SourceView *source, Message *message) {
  TRY(segment_columns_fetch(match->columns, database, match->columns->segment.id, flags, message));
  return source_open(source, match->columns, match->source, flags, message);
}

// segment_get_line and segment_get_column are several times faster than segment_get_positions,
// until the columns that they scan total the source's length.
Status locator_get(TokenLocator *locator, uint32_t seq, MatchLocation *location, Message *message) {
  const SourceView *source = locator->source;
  Segment *segment = &source->columns->segment;
  if (!locator->has_positions &&
      locator->column_total > segment_get_source_length(segment, source->index)) {
    TRY(segment_get_positions(segment, source->index, &locator->positions, message));
    locator->has_positions = true;
  }
  if (locator->has_positions) {
    SourcePosition position = segment_get_position(segment, source->index, locator->positions, seq);
    *location = (MatchLocation){position.line, position.col};
  } else {
    location->line = segment_get_line(segment, source->index, source->first + seq);
    location->col = segment_get_column(segment, source->index, source->first + seq);
  }
  locator->column_total += location->col;
  return STATUS_OK;
}

Status match_locate(const PatternMatch *match, Database *database, MatchLocation *location,
                    Message *message) {
  TokenPosition begin = match->span.begin;
  if (match->location) {
    *location = *match->location;
  } else {
    SourceView source;
    TRY(match_open_source(match, database, DECODE_POSITIONS, &source, message));
    SourcePosition position = token_get_position(&source, begin.seq);
    *location = (MatchLocation){position.line, position.col};
  }
  location->col += begin.byte;
  return STATUS_OK;
}

Status match_get_function(const PatternMatch *match, Database *database, Text *name,
                          Message *message) {
  SourceView source;
  TRY(match_open_source(match, database, DECODE_FUNCTIONS, &source, message));
  uint32_t seq = token_get_function(&source, match->span.begin.seq);
  *name = seq == NO_TOKEN ? (Text){} : token_get_text(&source, seq);
  return STATUS_OK;
}

static bool is_token_capture(const PatternMatch *match, int capture) {
  return !(match->sequence->run_captures >> capture & 1) &&
         match->captures[capture].end.seq == match->captures[capture].begin.seq + 1;
}

// Whether the token at `position` is in a capture. A comment counts only if it is a whole capture.
static bool is_captured(const PatternMatch *match, TokenPosition position, bool is_comment) {
  for (int capture = 0; capture < match->sequence->capture_count; capture++) {
    TokenSpan span = match->captures[capture];
    if (!position_precedes(position, span.begin) && position_precedes(position, span.end))
      return !is_comment || is_token_capture(match, capture);
  }
  return false;
}

static bool includes_comment(const PatternMatch *match, TokenPosition position) {
  const ElementSequence *sequence = match->sequence;
  return position.seq == match->span.begin.seq || is_captured(match, position, true) ||
         (position.seq + 1 == match->span.end.seq && sequence_get_end(sequence)[-1].matches_trivia);
}

Status match_append_span(const PatternMatch *match, Database *database, TokenSpan span,
                         const MatchStyle *style, Buffer *text, Message *message) {
  SourceView source;
  TRY(match_open_source(match, database, DECODE_NAMES | DECODE_SPACING, &source, message));
  bool is_first = true, was_highlighted = false;
  for (TokenPosition position = span.begin; position_precedes(position, span.end);
       position = (TokenPosition){position.seq + 1, 0}) {
    bool is_comment = token_is_trivia(&source, position.seq);
    if (is_comment && !includes_comment(match, position)) continue;
    unsigned flag = kind_get_flag(token_get_kind(&source, position.seq));
    if (flag & ~match->columns->decoded)
      TRY(match_open_source(match, database, flag, &source, message));
    bool is_highlighted = style->before && is_captured(match, position, is_comment);
    if (was_highlighted && !is_highlighted) buffer_append_string(text, style->after);
    if (!is_first && token_is_spaced(&source, position.seq)) buffer_append(text, " ", 1);
    if (is_highlighted && !was_highlighted) buffer_append_string(text, style->before);
    Text fragment = token_get_fragment(&source, position, span.end);
    style->append(text, fragment.bytes, fragment.size);
    is_first = false;
    was_highlighted = is_highlighted;
  }
  if (was_highlighted) buffer_append_string(text, style->after);
  return text->failed ? fail_no_memory(message) : STATUS_OK;
}

Status match_append_text(const PatternMatch *match, Database *database, const MatchStyle *style,
                         Buffer *text, Message *message) {
  return match_append_span(match, database, match->span, style, text, message);
}

Status match_append_captures(const PatternMatch *match, Database *database, Buffer *json,
                             Message *message) {
  static const MatchStyle JSON_STRING_STYLE = {.append = json_append_escaped};
  buffer_append_string(json, "{");
  for (int capture = 0; capture < match->sequence->capture_count; capture++) {
    buffer_printf(json, "%s\"%s\":\"", capture ? "," : "", match->sequence->capture_names[capture]);
    TRY(match_append_span(match, database, match->captures[capture], &JSON_STRING_STYLE, json,
                          message));
    buffer_append_string(json, "\"");
  }
  buffer_append_string(json, "}");
  return json->failed ? fail_no_memory(message) : STATUS_OK;
}
