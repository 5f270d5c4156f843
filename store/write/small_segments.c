// Merges consecutive small segments of one language, for `compact`. Content ids, and therefore file
// ids, do not change: an id between two merged segments becomes an empty source.
#include "store/catalog/reader.h"
#include "store/encode/combiner.h"
#include "store/write/state.h"

enum { MAX_MERGED_SOURCES = 1 << 14 };

typedef struct {
  Segment segment;
  SegmentCombiner combiner;
  SerializedSegment serialized;
} SegmentMerger;

// `offset` is the index in the merged segment of the first source of segment `id`.
static Status append_segment(SegmentMerger *merger, Database *database, int64_t id, size_t offset,
                             Message *message) {
  Segment *segment = &merger->segment;
  TRY(segment_fetch(database, id, DECODE_SOURCES, segment, message));
  if (offset < merger->combiner.source_count || offset + segment->source_count > MAX_MERGED_SOURCES)
    return fail(message, STATUS_CORRUPT, "the database is corrupt: wrong segment content_count");
  while (merger->combiner.source_count < offset) combiner_add_empty_source(&merger->combiner);
  return combiner_add_segment(&merger->combiner, segment, nullptr, message);
}

static Status merge_segments(Writer *writer, SegmentMerger *merger, const int64_t *ids,
                             size_t count, Message *message) {
  TRY(check_stop_requested(&writer->options, message));
  for (size_t i = 0; i < count; i++)
    TRY(append_segment(merger, &writer->database, ids[i], (size_t)(ids[i] - ids[0]), message));
  TRY(combiner_finish(&merger->combiner, &merger->serialized, message));
  for (size_t i = 1; i < count; i++) TRY(delete_segment_rows(writer, ids[i], message));
  TRY(replace_segment(writer, ids[0], &merger->serialized, message));
  TRY(EXECUTE(&writer->database, message,
              "UPDATE contents SET segment = ?1 WHERE id > ?1 AND id < ?1 + ?2",
              sql_integer(ids[0]), sql_count(merger->serialized.source_count)));
  return commit_if_due(writer, message);
}

// Appends each group of segments to merge to `groups`, followed by 0. A group may have one segment.
static Status find_groups(Database *database, IdList *groups, Message *message) {
  SCOPED_QUERY query = QUERY(
      database, "SELECT id, content_count, lang IS lag(lang) OVER (ORDER BY id), " SQL_SEGMENT_BYTES
                " FROM segments s ORDER BY id");
  int64_t first_id = 0, group_bytes = SEGMENT_BYTES;
  while (query_next(&query)) {
    int64_t id = query_get_integer(&query, 0), bytes = query_get_integer(&query, 3);
    bool is_same_language = query_get_integer(&query, 2), is_small = bytes < SMALL_SEGMENT_BYTES;
    if (!is_small || !is_same_language || group_bytes >= SEGMENT_BYTES ||
        id + query_get_integer(&query, 1) - first_id > MAX_MERGED_SOURCES) {
      if (!id_list_add(groups, 0)) return fail_no_memory(message);
      first_id = id;
      group_bytes = is_small ? 0 : SEGMENT_BYTES;
    }
    group_bytes += bytes;
    if (!id_list_add(groups, id)) return fail_no_memory(message);
  }
  TRY(query_end(&query, message));
  return id_list_add(groups, 0) ? STATUS_OK : fail_no_memory(message);
}

static void segment_merger_free(SegmentMerger *merger) {
  segment_free(&merger->segment);
  segment_combiner_free(&merger->combiner);
  serialized_segment_free(&merger->serialized);
}

Status merge_small_segments(Writer *writer, Message *message) {
  SCOPED(segment_merger_free) SegmentMerger merger = {};
  SCOPED(id_list_free) IdList groups = {};
  TRY(find_groups(&writer->database, &groups, message));
  for (size_t start = 0, end = 0; end < groups.count; end++) {
    if (groups.ids[end]) continue;
    if (end - start > 1)
      TRY(merge_segments(writer, &merger, groups.ids + start, end - start, message));
    start = end + 1;
  }
  return STATUS_OK;
}
