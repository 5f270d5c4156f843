// Copies segments from another database, for `merge`.
#include "store/catalog/reader.h"
#include "store/decode/decoder.h"
#include "store/encode/combiner.h"
#include "store/write/state.h"

// Re-encoding a segment costs about ten times as much as copying it. So a segment is copied if at
// most 1 / UNUSED_BYTES_DIVISOR of its bytes are unused; `compact` removes them later.
enum { UNUSED_BYTES_DIVISOR = 8 };

typedef struct {
  Writer *writer;
  Database *source;
  MergeTotals *totals;
  Segment segment;
  SegmentCombiner combiner;
  Buffer selected; // one bool per source
  EncodedSegment *encoded;
} SegmentCopier;

static Status read_content(const Query *row, ContentRecord *content, Message *message) {
  SqlValue original = query_get_blob(row, 7);
  content->summary.size = query_get_unsigned(row, 1);
  content->summary.token_count = (uint32_t)query_get_integer(row, 2);
  content->lines = (uint32_t)query_get_integer(row, 3);
  content->token_digest = query_get_unsigned(row, 4);
  TRY(read_digest(row, 5, &content->key, message));
  TRY(read_digest(row, 6, &content->sha256, message));
  if (original.size == 0) return STATUS_OK;
  buffer_append(&content->original, original.bytes, original.size);
  if (!strip_checksum(original.bytes, &original.size,
                      compute_checksum(&content->key, sizeof(Digest), 0)))
    return fail(message, STATUS_CORRUPT, "checksum mismatch in a file's original bytes");
  return content->original.failed ? fail_no_memory(message) : STATUS_OK;
}

// Reads the segment's referenced contents, and selects those whose keys are new.
static Status claim_contents(SegmentCopier *copier, int64_t id, bool *selected, Message *message) {
  EncodedSegment *encoded = copier->encoded;
  TRY(find_used_sources(copier->source, id, encoded->content_count, selected, message));
  SCOPED_QUERY query =
      QUERY(copier->source,
            "SELECT id - ?1, size, token_count, lines, token_digest, key, sha256, o.data "
            "FROM contents LEFT JOIN originals o ON o.content = id "
            "WHERE id >= ?1 AND id < ?1 + ?2",
            sql_integer(id), sql_count(encoded->content_count));
  while (query_next(&query)) {
    size_t source = (size_t)query_get_integer(&query, 0);
    if (source >= encoded->content_count || !selected[source]) continue;
    ContentRecord *content = &encoded->contents[source];
    TRY(read_content(&query, content, message));
    TRY(writer_claim_keys(copier->writer, &content->key, 1, &content->is_selected, message));
    copier->totals->contents_copied += content->is_selected;
    copier->totals->contents_shared += !content->is_selected;
  }
  for (size_t i = 0; i < encoded->content_count; i++)
    selected[i] = encoded->contents[i].is_selected;
  return query_end(&query, message);
}

static Status read_problems(SegmentCopier *copier, int64_t id, Message *message) {
  EncodedSegment *encoded = copier->encoded;
  SCOPED_QUERY query =
      QUERY(copier->source,
            "SELECT content - ?1, line, count, code, message FROM content_problems "
            "WHERE content >= ?1 AND content < ?1 + ?2 ORDER BY content, number",
            sql_integer(id), sql_count(encoded->content_count));
  while (query_next(&query)) {
    uint32_t source = (uint32_t)query_get_integer(&query, 0);
    if (source >= encoded->content_count || !encoded->contents[source].is_selected) continue;
    const char *code = query_get_text(&query, 3), *text = query_get_text(&query, 4);
    TRY(encoded_segment_add_problem(encoded, source, (uint32_t)query_get_integer(&query, 1),
                                    (uint32_t)query_get_integer(&query, 2), code, text, message));
  }
  return query_end(&query, message);
}

static Status serialize_selected(SegmentCopier *copier, const bool *selected, Message *message) {
  Segment *segment = &copier->segment;
  SerializedSegment *serialized = &copier->encoded->serialized;
  TRY(segment_fetch(copier->source, segment->id, DECODE_ALL, segment, message));
  if (count_pruned_bytes(segment, selected) >
      count_pruned_bytes(segment, nullptr) / UNUSED_BYTES_DIVISOR)
    return prune_segment(&copier->combiner, segment, selected, serialized, message);
  serialized->language = segment->language;
  serialized->source_count = segment->source_count;
  TRY(segment_serialize(segment, &serialized->blob, &serialized->header_checksum, message));
  return segment_fetch_filter(copier->source, segment, &serialized->filter, message);
}

static Status copy_segment(SegmentCopier *copier, int64_t id, Message *message) {
  Segment *segment = &copier->segment;
  TRY(check_stop_requested(&copier->writer->options, message));
  TRY(segment_fetch(copier->source, id, 0, segment, message));
  TRY(segment_decode(segment, 0, message));
  encoded_segment_free(copier->encoded);
  TRY(encoded_segment_create(segment->source_count, &copier->encoded, message));
  bool *selected = buffer_as_array(&copier->selected, segment->source_count, sizeof *selected);
  if (!selected) return fail_no_memory(message);
  TRY(claim_contents(copier, id, selected, message));
  if (!memchr(selected, true, segment->source_count)) return STATUS_OK;
  TRY(read_problems(copier, id, message));
  TRY(serialize_selected(copier, selected, message));
  return writer_add_segments(copier->writer, &copier->encoded, 1, message);
}

static void segment_copier_free(SegmentCopier *copier) {
  segment_free(&copier->segment);
  segment_combiner_free(&copier->combiner);
  buffer_free(&copier->selected);
  encoded_segment_free(copier->encoded);
  free(copier);
}
DEFINE_POINTER_CLEANUP(SegmentCopier, segment_copier_free)

Status copy_contents(Writer *writer, Database *source, MergeTotals *totals, Message *message) {
  SCOPED_POINTER(segment_copier_free) SegmentCopier *copier = calloc(1, sizeof *copier);
  if (!copier) return fail_no_memory(message);
  copier->writer = writer;
  copier->source = source;
  copier->totals = totals;
  SCOPED_QUERY query = QUERY(source, "SELECT id FROM segments ORDER BY id");
  while (query_next(&query)) TRY(copy_segment(copier, query_get_integer(&query, 0), message));
  return query_end(&query, message);
}
