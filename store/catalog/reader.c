#include "store/catalog/reader.h"

#include "kernels/encode/bloom_filter.h"
#include "store/decode/decoder.h"
#include "store/format/format.h"

#include <inttypes.h>
#include <zstd.h>

#define fail_missing(message, object, id)                                                          \
  fail(message, STATUS_CORRUPT, "the database is corrupt: %s %" PRId64 " is missing", object, id)

typedef struct {
  Database *database;
  sqlite3_blob *handle;
} OpenBlob;

static Status read_blob(void *context, void *bytes, size_t offset, size_t size, Message *message) {
  OpenBlob *blob = context;
  int code = sqlite3_blob_read(blob->handle, bytes, (int)size, (int)offset);
  return database_check_result(blob->database, code, message);
}

Status segment_fetch(Database *database, int64_t id, unsigned flags, Segment *segment,
                     Message *message) {
  // The query stays open during the read, so that the checksum and the blob share a snapshot.
  SCOPED_QUERY row =
      QUERY(database, "SELECT seal FROM main.segments WHERE id = ?", sql_integer(id));
  if (!query_next(&row))
    return query_end_with_status(&row, fail_missing(message, "segment", id), message);
  uint64_t checksum = query_get_unsigned(&row, 0);
  if (segment_is_loaded(segment, id, checksum, flags)) return STATUS_OK;
  OpenBlob source = {database, nullptr};
  int code =
      sqlite3_blob_open(database->connection, "main", "frames", "data", id, 0, &source.handle);
  TRY(database_check_result(database, code, message));
  SegmentBlob blob = {id, checksum, (size_t)sqlite3_blob_bytes(source.handle), read_blob, &source};
  Status status = segment_load(segment, &blob, flags, message);
  sqlite3_blob_close(source.handle);
  return status;
}

Status find_content_segment(Database *database, int64_t content, int64_t *segment_id,
                            Message *message) {
  TRY(QUERY_INTEGER(database, segment_id, message, "SELECT segment FROM main.contents WHERE id = ?",
                    sql_integer(content)));
  if (*segment_id > 0 && *segment_id <= content) return STATUS_OK;
  return fail_missing(message, "content", content);
}

// Verifies and strips the checksum of a row of `filters`.
static Status check_shard(int64_t id, SqlValue *row, uint64_t seed, Message *message) {
  if (strip_checksum(row->bytes, &row->size, seed) && row->size >= sizeof(uint64_t))
    return STATUS_OK;
  return fail(message, STATUS_CORRUPT, "segment %" PRId64 " is corrupt: filter checksum mismatch",
              id);
}

Status find_segments_with_text(Database *database, const uint8_t *text, size_t size, int64_t first,
                               int64_t last, IdList *segments, Message *message) {
  if (get_text_decode_flags(text, size) & DECODE_COMMENTS)
    return QUERY_IDS(database, segments, message,
                     "SELECT id FROM main.segments WHERE id BETWEEN ? AND ? ORDER BY id",
                     sql_integer(first), sql_integer(last));
  SCOPED(buffer_free) Buffer padded = {};
  buffer_append(&padded, text, size);
  buffer_append(&padded, (uint8_t[SEGMENT_PADDING]){}, SEGMENT_PADDING);
  if (padded.failed) return fail_no_memory(message);
  uint64_t hash = filter_hash_text(padded.bytes, size);
  size_t shard = filter_get_shard(hash);
  SCOPED_QUERY query =
      QUERY(database,
            "SELECT s.id, s.seal, f.data FROM main.segments s "
            "LEFT JOIN main.filters f ON f.id = ? + s.id "
            "WHERE s.id BETWEEN ? AND ? ORDER BY s.id",
            sql_integer(filter_get_row_id(shard, 0)), sql_integer(first), sql_integer(last));
  segments->count = 0;
  while (query_next(&query)) {
    int64_t id = query_get_integer(&query, 0);
    SqlValue filter = query_get_blob(&query, 2);
    TRY(check_shard(id, &filter, filter_get_seed(query_get_unsigned(&query, 1), shard), message));
    if (filter_may_contain(filter.bytes, filter.size / sizeof(uint64_t), hash) &&
        !id_list_add(segments, id))
      return fail_no_memory(message);
  }
  return query_end(&query, message);
}

Status segment_fetch_filter(Database *database, const Segment *segment, Buffer *filter,
                            Message *message) {
  for (size_t shard = 0; shard < FILTER_SHARDS; shard++) {
    Query query = QUERY(database, "SELECT data FROM main.filters WHERE id = ?",
                        sql_integer(filter_get_row_id(shard, segment->id)));
    SqlValue row = query_next(&query) ? query_get_blob(&query, 0) : sql_blob("", 0);
    buffer_append(filter, row.bytes, row.size);
    Status status = check_shard(segment->id, &row,
                                filter_get_seed(segment->decoder->header_checksum, shard), message);
    TRY(query_end_with_status(&query, status, message));
  }
  return filter->failed ? fail_no_memory(message) : STATUS_OK;
}

Status segment_check_filter(const Segment *segment, const Buffer *filter, Message *message) {
  size_t row_bytes = filter->size / FILTER_SHARDS;
  for (uint32_t i = 0; i < segment->group_starts[GROUP_COMMENTS]; i++) {
    uint64_t hash =
        filter_hash_text(segment->bytes + segment->texts[i].offset, segment->texts[i].length);
    if (!filter_may_contain(filter->bytes + filter_get_shard(hash) * row_bytes,
                            row_bytes / sizeof(uint64_t) - 1, hash))
      return fail(message, STATUS_CORRUPT,
                  "segment %" PRId64 " is corrupt: a token is missing from its filter",
                  segment->id);
  }
  return STATUS_OK;
}

Status read_original_bytes(Database *database, int64_t content, Buffer *bytes, bool *transcoded,
                           Message *message) {
  SCOPED_QUERY query = QUERY(database,
                             "SELECT o.data, c.key FROM main.originals o "
                             "LEFT JOIN main.contents c ON c.id = o.content WHERE o.content = ?",
                             sql_integer(content));
  *transcoded = query_next(&query);
  if (!*transcoded) return query_end(&query, message);
  SqlValue blob = query_get_blob(&query, 0), key = query_get_blob(&query, 1);
  if (!strip_checksum(blob.bytes, &blob.size, compute_checksum(key.bytes, key.size, 0)))
    return fail(message, STATUS_CORRUPT, "checksum mismatch in a file's original bytes");
  ZSTD_DCtx *context = nullptr;
  Status status = decompress_zstd(&context, blob.bytes, blob.size, bytes, message);
  ZSTD_freeDCtx(context);
  return status;
}

static Status rebuild_content(Database *database, int64_t content, Segment *segment, Buffer *bytes,
                              Message *message) {
  int64_t id;
  TRY(find_content_segment(database, content, &id, message));
  TRY(segment_fetch(database, id, DECODE_SOURCES, segment, message));
  if (content - id >= segment->source_count) return fail_missing(message, "content", content);
  TRY(segment_decode(segment, DECODE_SOURCES, message));
  return segment_rebuild_source(segment, (uint32_t)(content - id), bytes, message);
}

Status store_read_file(Database *database, int64_t file_id, Segment *segment, Buffer *bytes,
                       Message *message) {
  int64_t content = get_content_id(file_id), size;
  size_t start = bytes->size;
  bool transcoded;
  TRY(read_original_bytes(database, content, bytes, &transcoded, message));
  if (!transcoded) TRY(rebuild_content(database, content, segment, bytes, message));
  TRY(QUERY_INTEGER(database, &size, message, "SELECT size FROM main.contents WHERE id = ?",
                    sql_integer(content)));
  return (uint64_t)size == bytes->size - start ? STATUS_OK
                                               : fail_missing(message, "part of content", content);
}

Status store_count_files_at(Database *database, const char *package, const char *path,
                            const Digest *sha256, int64_t *count, Message *message) {
  // '0' follows '/', which follows '!'.
  return QUERY_INTEGER(database, count, message,
                       "SELECT count(*) FROM members m"
                       " CROSS JOIN contents c ON c.id = m.id / " SQL_STRIDE
                       " WHERE m.package = (SELECT id FROM packages WHERE name = ?1)"
                       " AND m.path >= ?2 AND m.path < ?2 || '0' AND CASE WHEN m.path = ?2"
                       " THEN c.sha256 != ?3 ELSE substr(m.path, length(?2) + 1, 2) = '!/'"
                       " OR substr(m.path, length(?2) + 1, 1) = '/' END",
                       sql_text(package), sql_text(path), sql_blob(sha256, sizeof *sha256));
}

Status store_find_file(Database *database, const char *package, const char *path, int64_t *file_id,
                       Message *message) {
  int64_t package_id;
  TRY(QUERY_INTEGER(database, &package_id, message, SQL_PACKAGE_ID, sql_text(package)));
  if (!package_id) return fail(message, STATUS_NOT_FOUND, "no package is named %s", package);
  TRY(QUERY_INTEGER(database, file_id, message, SQL_PACKAGE_FILE, sql_integer(package_id),
                    sql_text(path)));
  if (!*file_id) return fail(message, STATUS_NOT_FOUND, "%s has no file %s", package, path);
  return STATUS_OK;
}
