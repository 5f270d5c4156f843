#include "store/encode/combiner.h"

// A dictionary of an existing segment.
typedef struct {
  const uint8_t *bytes, *tags;
  const Span *spans;
} OldDictionary;

static void combined_column_free(CombinedColumn *column) {
  text_set_free(&column->entries);
  Buffer *buffers[] = {&column->ids, &column->new_ids, &column->spans, &column->tags,
                       &column->scratch};
  for (size_t i = 0; i < COUNT_OF(buffers); i++) buffer_free(buffers[i]);
}

void segment_combiner_free(SegmentCombiner *combiner) {
  segment_builder_free(&combiner->builder);
  combined_column_free(&combiner->strings);
  combined_column_free(&combiner->whitespace);
  buffer_free(&combiner->sources);
  buffer_free(&combiner->token_counts);
  buffer_free(&combiner->haystack);
}

// An allocation failure is recorded in `column->ids`.
static uint32_t intern_entry(CombinedColumn *column, uint8_t tag, const void *bytes, size_t size) {
  column->scratch.size = 0;
  buffer_append(&column->scratch, &tag, 1);
  buffer_append(&column->scratch, bytes, size);
  Text text = text_from_buffer(&column->scratch);
  size_t index = text_set_add(&column->entries, text, text_set_hash(text));
  column->ids.failed |= column->scratch.failed || index == TEXT_ABSENT;
  return (uint32_t)index;
}

static bool reset_new_ids(CombinedColumn *column, size_t entry_count) {
  uint32_t *new_ids = buffer_as_array(&column->new_ids, entry_count, sizeof *new_ids);
  return new_ids && memset(new_ids, 0, entry_count * sizeof *new_ids);
}

static void append_ids(CombinedColumn *column, OldDictionary old, IdColumn old_ids, size_t count) {
  uint32_t *new_ids = (uint32_t *)column->new_ids.bytes;
  uint32_t *ids = (uint32_t *)buffer_reserve(&column->ids, count * sizeof *ids);
  if (!ids) return;
  for (size_t i = 0; i < count; i++) {
    uint32_t id = id_column_get(old_ids, i);
    if (!new_ids[id])
      new_ids[id] = 1 + intern_entry(column, old.tags[id], old.bytes + old.spans[id].offset,
                                     old.spans[id].length);
    ids[i] = new_ids[id] - 1;
  }
  column->ids.size += count * sizeof *ids;
}

static void append_source(SegmentCombiner *combiner, uint32_t length, uint32_t token_count) {
  buffer_append(&combiner->sources, &(Span){.length = length}, sizeof(Span));
  buffer_append(&combiner->token_counts, &token_count, sizeof token_count);
  combiner->source_count++;
}

void combiner_add_empty_source(SegmentCombiner *combiner) {
  uint32_t id = intern_entry(&combiner->whitespace, DIRECTIVE_NONE, "", 0);
  buffer_append(&combiner->whitespace.ids, &id, sizeof id);
  append_source(combiner, 0, 0);
}

Status combiner_add_segment(SegmentCombiner *combiner, Segment *segment, const bool *keep,
                            Message *message) {
  TRY(segment_decode(segment, DECODE_SOURCES, message));
  if (!reset_new_ids(&combiner->strings, segment->entry_count) ||
      !reset_new_ids(&combiner->whitespace, segment->whitespace_count))
    return fail_no_memory(message);
  combiner->language = segment->language;
  OldDictionary strings = {segment->bytes, segment->kinds, segment->token_strings};
  OldDictionary whitespace = {segment->whitespace_bytes, segment->directives, segment->whitespace};
  for (uint32_t source = 0; source < segment->source_count; source++) {
    if (keep && !keep[source]) {
      combiner_add_empty_source(combiner);
      continue;
    }
    uint32_t first = segment->token_offsets[source];
    uint32_t count = segment->token_offsets[source + 1] - first;
    append_ids(&combiner->strings, strings, id_column_skip(segment->ids, first), count);
    append_ids(&combiner->whitespace, whitespace,
               id_column_skip(segment->whitespace_ids, first + source), count + 1);
    append_source(combiner, segment_get_source_length(segment, source), count);
  }
  return STATUS_OK;
}

// Moves the entries to `haystack`, and narrows the ids in place. Returns false if any allocation
// has failed.
static bool finish_column(CombinedColumn *column, Buffer *haystack, CodedColumn *coded) {
  size_t entry_count = column->entries.count, id_count = column->ids.size / sizeof(uint32_t);
  Span *spans = buffer_as_array(&column->spans, entry_count + 1, sizeof *spans);
  uint8_t *tags = buffer_as_array(&column->tags, entry_count + 1, sizeof *tags);
  if (!spans || !tags || !buffer_reserve(&column->ids, 1)) return false;
  for (size_t i = 0; i < entry_count; i++) {
    Text entry = text_set_get(&column->entries, i);
    tags[i] = entry.bytes[0];
    spans[i] = (Span){(uint32_t)haystack->size, (uint32_t)entry.size - 1};
    buffer_append(haystack, entry.bytes + 1, entry.size - 1);
  }
  size_t width = get_id_width(entry_count);
  for (size_t i = 0; i < id_count; i++) // each store ends before the next id to be read
    store_id(column->ids.bytes + i * width, ((const uint32_t *)column->ids.bytes)[i]);
  *coded = (CodedColumn){column->ids.bytes, id_count, spans, tags, entry_count};
  text_set_clear(&column->entries);
  column->ids.size = 0;
  return buffer_reserve(haystack, BATCH_SLACK);
}

Status combiner_finish(SegmentCombiner *combiner, SerializedSegment *serialized, Message *message) {
  InternedSegment interned = {.source_count = combiner->source_count,
                              .token_counts = (const uint32_t *)combiner->token_counts.bytes};
  combiner->haystack.size = combiner->sources.size = combiner->token_counts.size = 0;
  combiner->source_count = 0;
  if (combiner->sources.failed || combiner->token_counts.failed ||
      !finish_column(&combiner->strings, &combiner->haystack, &interned.token_strings) ||
      !finish_column(&combiner->whitespace, &combiner->haystack, &interned.whitespace))
    return fail_no_memory(message);
  Batch batch = {combiner->language, combiner->haystack.bytes,
                 .sources = (Span *)combiner->sources.bytes};
  return build_segment(&combiner->builder, &batch, &interned, serialized, message);
}

Status prune_segment(SegmentCombiner *combiner, Segment *segment, const bool *keep,
                     SerializedSegment *serialized, Message *message) {
  TRY(combiner_add_segment(combiner, segment, keep, message));
  return combiner_finish(combiner, serialized, message);
}

uint64_t count_pruned_bytes(const Segment *segment, const bool *keep) {
  uint64_t bytes = 0;
  for (uint32_t i = 0; i < segment->source_count; i++)
    if (!keep || !keep[i]) bytes += segment_get_source_length(segment, i);
  return bytes;
}
