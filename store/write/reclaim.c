// Deletes unreferenced segments and shrinks the file, even when the disk is nearly full.
//
// A segment is a garbage collection candidate (`loose_segments`) from when it is stored or loses a
// file until the end of the run. So collection cost depends on the changes, not the database size.
#include "store/write/state.h"

#include <stdio.h>

static Status commit_batch(Writer *writer, BatchStep *step, void *context, int64_t limit,
                           bool *is_done, Message *message) {
  TRY(begin_transaction(writer, message));
  TRY(step(writer, context, limit, is_done, message));
  return commit_transaction(writer, message);
}

Status run_in_batches(Writer *writer, BatchStep *step, void *context, Message *message) {
  enum { RETRY_LIMIT = 4096 };
  if (!sqlite3_get_autocommit(writer->database.connection))
    TRY(commit_transaction(writer, message));
  for (int64_t limit = INT32_MAX;;) {
    bool is_done = false;
    Status status = commit_batch(writer, step, context, limit, &is_done, message);
    if (status == STATUS_OK) {
      if (is_done) return STATUS_OK;
      if (limit < INT32_MAX / 2) limit += limit / 4 + 1;
    } else {
      roll_back_transaction(writer);
      if (status != STATUS_IO || limit == 1) return status;
      limit = limit / 2 < RETRY_LIMIT ? limit / 2 : RETRY_LIMIT;
    }
    TRY(check_stop_requested(&writer->options, message));
  }
}

static Status retain_referenced_segments(Writer *writer, Message *message) {
  return EXECUTE(&writer->database, message,
                 "DELETE FROM loose_segments WHERE NOT EXISTS (SELECT 1 FROM segments s"
                 " WHERE s.id = segment AND NOT EXISTS (SELECT 1 FROM members WHERE " IN_SEGMENT
                 "))");
}

// A BatchStep whose `limit` counts contents. A segment that lacks some contents' rows is valid.
static Status delete_candidates(Writer *writer, void *, int64_t limit, bool *is_done,
                                Message *message) {
  Database *database = &writer->database;
  while (limit > 0) {
    int64_t id, content_count, first;
    TRY(QUERY_INTEGER(database, &id, message, "SELECT min(segment) FROM loose_segments"));
    *is_done = id == 0;
    if (*is_done) break;
    TRY(QUERY_INTEGER(database, &content_count, message, SQL_SEGMENT_CONTENT_COUNT,
                      sql_integer(id)));
    int64_t end = id + content_count;
    TRY(QUERY_INTEGER(database, &first, message,
                      "SELECT coalesce(min(id), ?2) FROM contents WHERE id >= ?1 AND id < ?2",
                      sql_integer(id), sql_integer(end)));
    if (end - first > limit) return delete_contents(writer, first, first + limit, message);
    TRY(delete_contents(writer, id, end, message));
    TRY(delete_segment_rows(writer, id, message));
    TRY(EXECUTE(database, message, "DELETE FROM loose_segments WHERE segment = ?",
                sql_integer(id)));
    limit -= end - first + 1;
  }
  return STATUS_OK;
}

Status collect_garbage(Writer *writer, Message *message) {
  TRY(publish_ready_packages(writer, message));
  TRY(retain_referenced_segments(writer, message));
  return run_in_batches(writer, delete_candidates, nullptr, message);
}

// A BatchStep whose `limit` counts pages.
static Status release_free_pages(Writer *writer, void *, int64_t limit, bool *is_done,
                                 Message *message) {
  Database *database = &writer->database;
  int64_t initial_count, remaining_count;
  char sql[48];
  snprintf(sql, sizeof sql, "PRAGMA incremental_vacuum(%d)", (int)limit);
  TRY(QUERY_INTEGER(database, &initial_count, message, "PRAGMA freelist_count"));
  TRY(database_execute_script(database, sql, message));
  TRY(QUERY_INTEGER(database, &remaining_count, message, "PRAGMA freelist_count"));
  // There is no progress if a user has turned `auto_vacuum` off.
  *is_done = remaining_count == 0 || remaining_count == initial_count;
  return STATUS_OK;
}

void shrink_file(Writer *writer) {
  (void)run_in_batches(writer, release_free_pages, nullptr, &(Message){});
}
