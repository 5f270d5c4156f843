// Separates interleaved small C and Rust segments, for `compact`. A segment covers a range of
// content ids, so only consecutive ones can be merged. A moved segment's files get new ids.
#include "store/catalog/duplicates.h"
#include "store/write/state.h"

// Below this count, merging gains too little to justify changing file ids.
enum { MIN_MOVED_SEGMENTS = 4 };

// ?1 and ?2 are the segment's id and content count, and ?3 is the increase of its content ids.
#define SHIFT_IDS(table, column, scale)                                                            \
  "UPDATE " table " SET " column " = " column " + ?3 * " scale " WHERE " column " >= ?1 * " scale  \
  " AND " column " < (?1 + ?2) * " scale

static Status move_segment_to_end(Writer *writer, int64_t id, bool has_duplicates,
                                  Message *message) {
  static const char *const STATEMENTS[] = {
      (SHIFT_IDS("segments", "id", "1")),
      (SHIFT_IDS("frames", "segment", "1")),
      "UPDATE contents SET id = id + ?3, segment = ?1 + ?3 WHERE id >= ?1 AND id < ?1 + ?2",
      (SHIFT_IDS("content_problems", "content", "1")),
      (SHIFT_IDS("originals", "content", "1")),
      (SHIFT_IDS("members", "id", SQL_STRIDE)),
      (SHIFT_IDS("metrics", "file_id", SQL_STRIDE)),
  };
  Database *database = &writer->database;
  int64_t new_id = writer->next_content, count;
  TRY(QUERY_INTEGER(database, &count, message, "SELECT content_count FROM segments WHERE id = ?",
                    sql_integer(id)));
  TRY(key_index_collect(&writer->deleted_keys, database, id, id + count, message));
  for (size_t i = 0; i < COUNT_OF(STATEMENTS); i++)
    TRY(EXECUTE(database, message, STATEMENTS[i], sql_integer(id), sql_integer(count),
                sql_integer(new_id - id)));
  if (has_duplicates)
    TRY(EXECUTE(database, message, SHIFT_IDS("duplicates", "file_id", SQL_STRIDE), sql_integer(id),
                sql_integer(count), sql_integer(new_id - id)));
  for (size_t shard = 0; shard < FILTER_SHARDS; shard++)
    TRY(EXECUTE(database, message, "UPDATE filters SET id = ? WHERE id = ?",
                sql_integer(filter_get_row_id(shard, new_id)),
                sql_integer(filter_get_row_id(shard, id))));
  writer->next_content += count;
  TRY(key_index_collect(&writer->index, database, new_id, new_id + count, message));
  return commit_if_due(writer, message);
}

Status move_interleaved_segments(Writer *writer, Message *message) {
  Database *database = &writer->database;
  SCOPED(id_list_free) IdList segments = {};
  // A small Rust segment is moved if a small C segment follows it, with no large one in between.
  TRY(QUERY_IDS(database, &segments, message,
                "SELECT id FROM (SELECT id, lang, is_large,"
                "  max(CASE WHEN lang = 'c' AND NOT is_large THEN id END)"
                "  OVER (PARTITION BY large_count) AS last_c_id"
                " FROM (SELECT *, sum(is_large) OVER (ORDER BY id) AS large_count"
                "  FROM (SELECT id, lang, " SQL_SEGMENT_BYTES " >= ? AS is_large FROM segments s)))"
                " WHERE lang = 'rust' AND NOT is_large AND id < last_c_id ORDER BY id",
                sql_integer(SMALL_SEGMENT_BYTES)));
  if (segments.count < MIN_MOVED_SEGMENTS) return STATUS_OK;
  bool has_duplicates;
  TRY(duplicates_check_exists(database, &has_duplicates, message));
  TRY(key_index_remove(&writer->deleted_keys, database, message));
  for (size_t i = 0; i < segments.count; i++) {
    TRY(check_stop_requested(&writer->options, message));
    TRY(move_segment_to_end(writer, segments.ids[i], has_duplicates, message));
  }
  return keys_flush(writer, message);
}
