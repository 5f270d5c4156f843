#include "pipeline/rules/statement.h"

#include <ctype.h>
#include <inttypes.h>

constexpr char IGNORE_MARKER[] = "lexmill-ignore:";

// A statement is taken to start at most this many tokens before a match, which keeps the time
// linear for a table with a match in every row.
enum { MAX_STATEMENT_TOKENS = 4096 };

// Whether the } at `seq` is followed by more of the same statement.
static bool is_continued(PatternMatcher *matcher, uint32_t seq) {
  uint32_t next = skip_trivia(&matcher->source, seq + 1);
  if (next == matcher->source.count) return false;
  const Symbol *symbol = expressions_get_symbol(&matcher->expressions, next);
  return (symbol->infix && !symbol->prefix) || symbol->role == SYMBOL_COMMA ||
         symbol->role == SYMBOL_QUESTION || symbol->role == SYMBOL_ELSE ||
         symbol->role == SYMBOL_ARM;
}

uint32_t statement_find_start(PatternMatcher *matcher, uint32_t seq) {
  const SourceView *source = &matcher->source;
  const BracketMatcher *brackets = &matcher->brackets;
  bool within_directive = is_in_directive(brackets, seq), is_in_arm = false;
  uint32_t min_seq = seq - (uint32_t)min_size(seq, MAX_STATEMENT_TOKENS);
  for (size_t depth = 0; seq > min_seq; seq--, matcher->steps++) {
    if (token_is_trivia(source, seq - 1) && !is_in_directive(brackets, seq - 1)) continue;
    if (within_directive ? !continues_directive(brackets, seq)
                         : is_in_directive(brackets, seq - 1)) {
      if (within_directive || !depth) break;
      continue;
    }
    const Symbol *symbol = expressions_get_symbol(&matcher->expressions, seq - 1);
    if (symbol->role == SYMBOL_CLOSER) {
      bool is_brace = *token_get_text(source, seq - 1).bytes == '}';
      if (!depth && is_brace && !is_continued(matcher, seq - 1)) break;
      depth++;
    } else if (depth) {
      depth -= symbol_is_opener(symbol);
    } else if (symbol->role == SYMBOL_SEMICOLON || symbol->role == SYMBOL_BRACE ||
               (symbol->role == SYMBOL_COMMA && is_in_arm)) {
      break;
    } else {
      is_in_arm |= symbol->role == SYMBOL_ARM;
    }
  }
  return seq;
}

static const char *format_key(Buffer *key, uint32_t line, Text rule_id) {
  key->size = 0;
  buffer_printf(key, "%" PRIu32 " %.*s", line, (int)rule_id.size, rule_id.bytes);
  return key->failed ? nullptr : (const char *)key->bytes;
}

static bool is_id_byte(uint8_t byte) { return isalnum(byte) || (byte && strchr("-_./", byte)); }

// Adds each id of the comma-separated list at the start of `text`, for each of `lines`.
static bool add_suppressions(Map *suppressions, Text text, const uint32_t lines[],
                             size_t line_count) {
  SCOPED(buffer_free) Buffer buffer = {};
  const uint8_t *cursor = text.bytes, *end = cursor + text.size;
  for (bool has_next = true; has_next;) {
    while (cursor < end && isblank(*cursor)) cursor++;
    Text id = {cursor, 0};
    while (cursor < end && is_id_byte(*cursor)) cursor++;
    id.size = (size_t)(cursor - id.bytes);
    if (id.size && cursor[-1] == '.') id.size--; // ends the sentence
    for (size_t i = 0; i < line_count; i++) {
      const char *key = format_key(&buffer, lines[i], id);
      if (!key || !map_put(suppressions, key, 0)) return false;
    }
    while (cursor < end && isblank(*cursor)) cursor++;
    has_next = cursor < end && *cursor == ',';
    cursor += has_next;
  }
  return true;
}

bool segment_may_suppress(const Segment *segment) {
  uint32_t first = segment->group_starts[GROUP_COMMENTS], end = segment->entry_count;
  if (first == end) return false;
  Span last = segment->token_strings[end - 1]; // the strings of a group are contiguous
  uint32_t offset = segment->token_strings[first].offset;
  return memmem(segment->bytes + offset, last.offset + last.length - offset, IGNORE_MARKER,
                strlen(IGNORE_MARKER));
}

Status suppressions_collect(SourceView *source, Map *suppressions, Message *message) {
  for (uint32_t seq = 0; seq < source->count; seq++) {
    if (!token_is_trivia(source, seq)) continue;
    Text text = token_get_text(source, seq);
    const uint8_t *marker = memmem(text.bytes, text.size, IGNORE_MARKER, strlen(IGNORE_MARKER));
    if (!marker) continue;
    TRY(source_decode(source, DECODE_POSITIONS, message));
    uint32_t lines[2] = {token_get_position(source, seq).line};
    uint32_t previous = token_get_previous(source, seq), next = token_get_next(source, seq);
    bool covers_next = next != NO_TOKEN && (previous == NO_TOKEN ||
                                            token_get_position(source, previous).line < lines[0]);
    if (covers_next) lines[1] = token_get_position(source, next).line;
    while (marker) {
      marker += strlen(IGNORE_MARKER);
      Text rest = {marker, text.size - (size_t)(marker - text.bytes)};
      if (!add_suppressions(suppressions, rest, lines, 1 + (size_t)covers_next))
        return fail_no_memory(message);
      marker = memmem(rest.bytes, rest.size, IGNORE_MARKER, strlen(IGNORE_MARKER));
    }
  }
  return STATUS_OK;
}

Status suppressions_find(const Map *suppressions, PatternMatcher *matcher, TokenSpan span,
                         const char *rule_id, bool *is_suppressed, Message *message) {
  *is_suppressed = false;
  if (!suppressions->keys.count) return STATUS_OK;
  const SourceView *source = &matcher->source;
  uint32_t statement = skip_trivia(source, statement_find_start(matcher, span.begin.seq));
  const uint32_t seqs[] = {span.begin.seq, position_get_last_seq(span.end),
                           (uint32_t)min_size(statement, span.begin.seq)};
  SCOPED(buffer_free) Buffer buffer = {};
  for (size_t i = 0; i < COUNT_OF(seqs) && !*is_suppressed; i++) {
    const char *key =
        format_key(&buffer, token_get_position(source, seqs[i]).line, text_from_string(rule_id));
    if (!key) return fail_no_memory(message);
    *is_suppressed = map_get(suppressions, key) != MAP_ABSENT;
  }
  return STATUS_OK;
}
