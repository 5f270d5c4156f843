#include "pipeline/selftest/mismatch.h"

#include "base/memory.h"

#include <stdio.h>

// Fills `mismatch` and evaluates to true.
#define SET_MISMATCH(mismatch, index, ...)                                                         \
  ((mismatch)->source = (index), message_set(&(mismatch)->description, __VA_ARGS__), true)

static bool are_bytes_equal(const void *a, const void *b, size_t size) {
  return size == 0 || memcmp(a, b, size) == 0;
}

static bool are_tokens_equal(const Tokens *a, const Tokens *b, size_t first, size_t count) {
  return count == 0 ||
         (are_bytes_equal(a->kinds + first, b->kinds + first, count) &&
          are_bytes_equal(a->directives + first, b->directives + first, count) &&
          are_bytes_equal(a->starts + first, b->starts + first, count * sizeof *a->starts) &&
          are_bytes_equal(a->lengths + first, b->lengths + first, count * sizeof *a->lengths));
}

typedef struct {
  char text[96];
} TokenDescription;

static TokenDescription describe_token(const Tokens *tokens, size_t index, size_t end) {
  TokenDescription token = {"no token"};
  if (index >= end) return token;
  unsigned kind = tokens->kinds[index], directive = tokens->directives[index];
  const char *name = directive < DIRECTIVE_COUNT ? DIRECTIVE_NAMES[directive] : "(invalid)";
  snprintf(token.text, sizeof token.text, "%s at %u of length %u%s%s",
           kind < KIND_COUNT ? KIND_NAMES[kind] : "(invalid kind)", tokens->starts[index],
           tokens->lengths[index], name ? " in #" : "", name ? name : "");
  return token;
}

bool find_token_mismatch(const Batch *batch, const Tokens *expected, const Tokens *actual,
                         Mismatch *mismatch) {
  for (size_t source = 0; source < batch->source_count; source++) {
    size_t first = expected->token_offsets[source], end = expected->token_offsets[source + 1];
    size_t actual_end = actual->token_offsets[source + 1];
    if (actual->token_offsets[source] != first || actual_end < first || actual_end > actual->count)
      return SET_MISMATCH(mismatch, source, "expected tokens %zu to %zu, got %u to %zu of %zu",
                          first, end, actual->token_offsets[source], actual_end, actual->count);
    if (actual_end == end && are_tokens_equal(expected, actual, first, end - first)) continue;
    size_t index = first, common_end = min_size(end, actual_end);
    while (index < common_end && are_tokens_equal(expected, actual, index, 1)) index++;
    return SET_MISMATCH(mismatch, source, "token %zu: expected %s, got %s", index - first,
                        describe_token(expected, index, end).text,
                        describe_token(actual, index, actual_end).text);
  }
  return actual->count != expected->count &&
         SET_MISMATCH(mismatch, 0, "expected %zu tokens in total, got %zu", expected->count,
                      actual->count);
}

// Returns the source index of column item `item`. Each source has `extra` more items than tokens.
static size_t find_item_source(const InternedSegment *segment, size_t item, size_t extra) {
  size_t source = 0;
  while (source + 1 < segment->source_count && item >= segment->token_counts[source] + extra)
    item -= segment->token_counts[source++] + extra;
  return segment->first_source + source;
}

static bool is_item_equal(const CodedColumn *expected, const CodedColumn *actual, size_t item) {
  uint32_t id = get_coded_id(expected, item);
  return get_coded_id(actual, item) == id && id < actual->entry_count &&
         actual->tags[id] == expected->tags[id] &&
         are_bytes_equal(&actual->spans[id], &expected->spans[id], sizeof(Span));
}

static bool columns_differ(const InternedSegment *expected, const InternedSegment *actual,
                           bool is_whitespace, Mismatch *mismatch) {
  const CodedColumn *a = is_whitespace ? &expected->whitespace : &expected->token_strings;
  const CodedColumn *b = is_whitespace ? &actual->whitespace : &actual->token_strings;
  if (a->id_count == b->id_count && a->entry_count == b->entry_count &&
      are_bytes_equal(a->ids, b->ids, a->id_count * get_id_width(a->entry_count)) &&
      are_bytes_equal(a->spans, b->spans, a->entry_count * sizeof(Span)) &&
      are_bytes_equal(a->tags, b->tags, a->entry_count))
    return false;
  size_t item = 0;
  while (item < min_size(a->id_count, b->id_count) && is_item_equal(a, b, item)) item++;
  return SET_MISMATCH(
      mismatch, find_item_source(expected, item, is_whitespace),
      "interned %s differ at item %zu: expected %zu with %zu entries, got %zu with %zu",
      is_whitespace ? "whitespace strings" : "token strings", item, a->id_count, a->entry_count,
      b->id_count, b->entry_count);
}

bool find_segment_mismatch(const Batch *batch, const InternedSegment *expected,
                           const InternedSegment *actual, Mismatch *mismatch) {
  for (size_t remaining = batch->segment_count; remaining > 0; remaining--, expected++, actual++) {
    if (actual->first_source != expected->first_source ||
        actual->source_count != expected->source_count)
      return SET_MISMATCH(mismatch, expected->first_source,
                          "a segment's first_source or source_count differs");
    for (size_t i = 0; i < expected->source_count; i++)
      if (actual->token_counts[i] != expected->token_counts[i])
        return SET_MISMATCH(mismatch, expected->first_source + i,
                            "expected %u interned tokens, got %u", expected->token_counts[i],
                            actual->token_counts[i]);
    if (columns_differ(expected, actual, false, mismatch) ||
        columns_differ(expected, actual, true, mismatch))
      return true;
  }
  return false;
}

// A sequential reader of a coded column.
typedef struct {
  const uint8_t *haystack;
  const CodedColumn *column;
  size_t item, seen_entry_count;
} ItemReader;

// Returns whether the next item has `tag` and the haystack's bytes from `start` to `end`. The first
// occurrence of an entry must also have the next unused id and the offset `start`.
static inline bool match_item(ItemReader *reader, size_t start, size_t end, uint8_t tag) {
  const CodedColumn *column = reader->column;
  if (reader->item == column->id_count) return false;
  uint32_t id = get_coded_id(column, reader->item++);
  if (id > reader->seen_entry_count || id >= column->entry_count) return false;
  Span span = column->spans[id];
  if (column->tags[id] != tag || span.length != end - start) return false;
  if (id < reader->seen_entry_count)
    return are_bytes_equal(reader->haystack + span.offset, reader->haystack + start, span.length);
  reader->seen_entry_count++;
  return span.offset == start;
}

static bool has_segment_decoding_error(const Batch *batch, const Tokens *tokens,
                                       const InternedSegment *segment, Mismatch *mismatch) {
  ItemReader strings = {batch->haystack, &segment->token_strings, 0, 0};
  ItemReader whitespace = {batch->haystack, &segment->whitespace, 0, 0};
  for (size_t n = 0; n < segment->source_count; n++) {
    size_t source = segment->first_source + n, first = tokens->token_offsets[source];
    size_t offset = batch->sources[source].offset, position = offset;
    for (size_t i = first; i < tokens->token_offsets[source + 1]; i++) {
      size_t start = offset + tokens->starts[i], end = start + tokens->lengths[i];
      if (!match_item(&whitespace, position, start, tokens->directives[i]) ||
          !match_item(&strings, start, end, tokens->kinds[i]))
        return SET_MISMATCH(mismatch, source, "token %zu is interned wrongly", i - first);
      position = end;
    }
    if (!match_item(&whitespace, position, offset + batch->sources[source].length, DIRECTIVE_NONE))
      return SET_MISMATCH(mismatch, source, "the trailing whitespace is interned incorrectly");
  }
  return false;
}

bool find_decoding_mismatch(const Batch *batch, const Tokens *tokens,
                            const InternedSegment *segments, Mismatch *mismatch) {
  for (size_t i = 0; i < batch->segment_count; i++)
    if (has_segment_decoding_error(batch, tokens, &segments[i], mismatch)) return true;
  return false;
}
