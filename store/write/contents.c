// Inserts and deletes the rows of segments and contents.
#include "store/write/bulk_insert.h"
#include "store/write/state.h"

#include <assert.h>

// Fewer segments do not repay writing and reloading the cached pages.
enum { MIN_PLACEHOLDER_SEGMENTS = 24 };

typedef struct {
  int64_t id;
  const SerializedSegment *serialized;
} NumberedSegment;

static Status insert_frames(Writer *writer, const NumberedSegment *segments, size_t count,
                            BlobPlaceholders *placeholders, Message *message) {
  for (size_t i = 0; i < count; i++) {
    const SerializedSegment *serialized = segments[i].serialized;
    SqlValue blob = sql_blob(serialized->blob.bytes, serialized->blob.size);
    TRY(EXECUTE(&writer->database, message, "INSERT OR FAIL INTO frames VALUES (?, ?)",
                sql_integer(segments[i].id),
                placeholders ? placeholders_replace_blob(placeholders, blob) : blob));
    writer->bytes_since_commit += serialized->blob.size + serialized->filter.size;
  }
  return STATUS_OK;
}

static Status insert_frame_batch(Writer *writer, const NumberedSegment *segments, size_t count,
                                 Message *message) {
  BlobPlaceholders *placeholders = &writer->placeholders;
  if (count < MIN_PLACEHOLDER_SEGMENTS || !placeholders->is_enabled)
    return insert_frames(writer, segments, count, nullptr, message);
  TRY(placeholders_begin(placeholders, &writer->database, message));
  Status status = insert_frames(writer, segments, count, placeholders, message);
  return placeholders_end(placeholders, &writer->database, status, message);
}

static Status insert_filters(Database *database, const NumberedSegment *segments, size_t count,
                             Message *message) {
  BulkInsert bulk = BULK_INSERT_INTO(database, "filters", "(?, ?)");
  for (size_t shard = 0; shard < FILTER_SHARDS; shard++)
    for (size_t i = 0; i < count; i++) {
      const Buffer *filter = &segments[i].serialized->filter;
      size_t shard_bytes = filter->size / FILTER_SHARDS;
      TRY(BULK_ADD_ROW(&bulk, message, sql_integer(filter_get_row_id(shard, segments[i].id)),
                       sql_blob(filter->bytes + shard * shard_bytes, shard_bytes)));
    }
  return bulk_flush(&bulk, message);
}

static Status insert_segment_rows(Writer *writer, const NumberedSegment *segments, size_t count,
                                  Message *message) {
  TRY(insert_frame_batch(writer, segments, count, message));
  TRY(insert_filters(&writer->database, segments, count, message));
  BulkInsert bulk = BULK_INSERT_INTO(&writer->database, "segments", "(?, ?, ?, ?)");
  for (size_t i = 0; i < count; i++) {
    const SerializedSegment *serialized = segments[i].serialized;
    TRY(BULK_ADD_ROW(
        &bulk, message, sql_integer(segments[i].id), sql_text(LANGUAGE_NAMES[serialized->language]),
        sql_integer(serialized->source_count), sql_count(serialized->header_checksum)));
  }
  return bulk_flush(&bulk, message);
}

Status replace_segment(Writer *writer, int64_t id, const SerializedSegment *serialized,
                       Message *message) {
  TRY(delete_segment_rows(writer, id, message));
  return insert_segment_rows(writer, &(NumberedSegment){id, serialized}, 1, message);
}

static Status insert_contents(Writer *writer, BulkInsert *bulk, int64_t first,
                              const EncodedSegment *segment, Message *message) {
  enum { ROW_BYTES = 128 };
  for (uint32_t i = 0; i < segment->content_count; i++) {
    const ContentRecord *content = &segment->contents[i];
    if (!content->is_selected) continue;
    // NULL assigns the highest id plus one, and avoids a B-tree search.
    SqlValue id = i > 0 && content[-1].is_selected ? sql_text(nullptr) : sql_integer(first + i);
    TRY(BULK_ADD_ROW(bulk, message, id, sql_integer(first),
                     sql_text(LANGUAGE_NAMES[segment->serialized.language]),
                     sql_count(content->summary.size), sql_integer(content->lines),
                     sql_integer(content->summary.token_count), sql_count(content->token_digest),
                     sql_blob(&content->sha256, sizeof(Digest)),
                     sql_blob(&content->key, sizeof(Digest))));
    if (content->original.size)
      TRY(EXECUTE(&writer->database, message, "INSERT INTO originals VALUES (?, ?)",
                  sql_integer(first + i),
                  sql_blob(content->original.bytes, content->original.size)));
    writer->bytes_since_commit += ROW_BYTES + content->original.size;
  }
  return STATUS_OK;
}

static Status insert_problems(Database *database, int64_t first, const EncodedSegment *segment,
                              Message *message) {
  for (size_t i = 0; i < segment->problem_count; i++) {
    const ContentProblem *problem = &segment->problems[i];
    TRY(EXECUTE(database, message, "INSERT INTO content_problems VALUES (?, ?, ?, ?, ?, ?)",
                sql_integer(first + problem->source), sql_count(i), sql_integer(problem->line),
                sql_text(problem->code), sql_text(problem->message), sql_integer(problem->count)));
  }
  return STATUS_OK;
}

Status insert_segments(Writer *writer, EncodedSegment *const *segments, size_t count,
                       Message *message) {
  assert(count <= MAX_SEGMENT_BATCH);
  Database *database = &writer->database;
  NumberedSegment numbered[MAX_SEGMENT_BATCH];
  for (size_t i = 0; i < count; i++) {
    numbered[i] = (NumberedSegment){writer->next_content, &segments[i]->serialized};
    writer->next_content += segments[i]->serialized.source_count;
  }
  TRY(insert_segment_rows(writer, numbered, count, message));
  BulkInsert contents = BULK_INSERT_INTO(database, "contents", "(?, ?, ?, ?, ?, ?, ?, ?, ?)");
  for (size_t i = 0; i < count; i++) {
    int64_t id = numbered[i].id;
    TRY(EXECUTE(database, message, "INSERT INTO loose_segments VALUES (?)", sql_integer(id)));
    TRY(insert_contents(writer, &contents, id, segments[i], message));
    TRY(insert_problems(database, id, segments[i], message));
    TRY(keys_record_stored(writer, segments[i], id, message));
  }
  TRY(bulk_flush(&contents, message));
  return keys_flush_if_full(writer, message);
}

Status delete_contents(Writer *writer, int64_t first, int64_t end, Message *message) {
  static const char *const STATEMENTS[] = {
      "DELETE FROM content_problems WHERE content >= ? AND content < ?",
      "DELETE FROM originals WHERE content >= ? AND content < ?",
      "DELETE FROM contents WHERE id >= ? AND id < ?",
  };
  enum { MAX_DELETED_KEYS = 1 << 20 };
  TRY(key_index_collect(&writer->deleted_keys, &writer->database, first, end, message));
  if (writer->deleted_keys.count >= MAX_DELETED_KEYS)
    TRY(key_index_remove(&writer->deleted_keys, &writer->database, message));
  for (size_t i = 0; i < COUNT_OF(STATEMENTS); i++)
    TRY(EXECUTE(&writer->database, message, STATEMENTS[i], sql_integer(first), sql_integer(end)));
  return STATUS_OK;
}

Status delete_segment_rows(Writer *writer, int64_t id, Message *message) {
  Database *database = &writer->database;
  for (size_t shard = 0; shard < FILTER_SHARDS; shard++)
    TRY(EXECUTE(database, message, "DELETE FROM filters WHERE id = ?",
                sql_integer(filter_get_row_id(shard, id))));
  TRY(EXECUTE(database, message, "DELETE FROM frames WHERE segment = ?", sql_integer(id)));
  return EXECUTE(database, message, "DELETE FROM segments WHERE id = ?", sql_integer(id));
}

Status find_used_sources(Database *database, int64_t id, size_t source_count, bool *used,
                         Message *message) {
  memset(used, 0, source_count * sizeof *used);
  Query query = QUERY(database, SQL_FILES_IN_RANGE, sql_integer(get_first_file_id(id)),
                      sql_integer(get_first_file_id(id + (int64_t)source_count)));
  while (query_next(&query)) {
    uint64_t source = (uint64_t)(get_content_id(query_get_integer(&query, 0)) - id);
    if (source < source_count) used[source] = true;
  }
  return query_end(&query, message);
}
