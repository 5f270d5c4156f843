#include "pipeline/compare/snapshot.h"

#include "store/catalog/open.h"
#include "store/catalog/reader.h"

#include <inttypes.h>

Status snapshot_open(const char *path, Snapshot *snapshot, Message *message) {
  *snapshot = (Snapshot){.path = path};
  TRY(store_open(path, &snapshot->database, message));
  return database_execute_script(&snapshot->database, SQL_BEGIN_RANDOM_ACCESS, message);
}

void snapshot_close(Snapshot *snapshot) {
  store_close(&snapshot->database);
  segment_free(&snapshot->segment);
  buffer_free(&snapshot->text);
}

static Status load_content(Snapshot *snapshot, int64_t content, Message *message) {
  enum { SNAPSHOT_DECODE_FLAGS = DECODE_SOURCES | DECODE_POSITIONS };
  Segment *segment = &snapshot->segment;
  int64_t id;
  TRY(find_content_segment(&snapshot->database, content, &id, message));
  TRY(segment_fetch(&snapshot->database, id, SNAPSHOT_DECODE_FLAGS, segment, message));
  if (content - id >= segment->source_count)
    return fail(message, STATUS_CORRUPT,
                "content id %" PRId64 " is out of range for segment %" PRId64 " (source_count %u)",
                content, id, segment->source_count);
  TRY(segment_decode(segment, SNAPSHOT_DECODE_FLAGS, message));
  snapshot->text.size = 0;
  if (!buffer_reserve(&snapshot->text, 0)) return fail_no_memory(message);
  return segment_rebuild_source(segment, (uint32_t)(content - id), &snapshot->text, message);
}

static Status select_file(Snapshot *snapshot, int64_t file_id, Message *message) {
  int64_t content = get_content_id(file_id);
  if (content == snapshot->content_id && content != 0) return STATUS_OK;
  Status status = load_content(snapshot, content, message);
  if (status != STATUS_OK) message_prefix(message, "%s", snapshot->path);
  snapshot->content_id = status == STATUS_OK ? content : 0;
  snapshot->cursor.line = 0;
  return status;
}

Status snapshot_get_tokens(Snapshot *snapshot, int64_t file_id, StoredTokens *tokens,
                           Message *message) {
  TRY(select_file(snapshot, file_id, message));
  uint32_t source = (uint32_t)(snapshot->content_id - snapshot->segment.id);
  return stored_tokens_open(&snapshot->segment, source, tokens, message);
}

Status snapshot_get_line(Snapshot *snapshot, int64_t file_id, uint32_t line_number,
                         SourceLine *line, Message *message) {
  TRY(select_file(snapshot, file_id, message));
  const Buffer *text = &snapshot->text;
  LineCursor *cursor = &snapshot->cursor;
  if (cursor->line == 0 || cursor->line > line_number)
    *cursor = line_cursor_create(text->bytes, (uint32_t)text->size, snapshot->segment.language);
  while (cursor->line < line_number && cursor->line_end < cursor->size)
    line_cursor_advance(cursor, cursor->line_end + 1);
  *line = (SourceLine){text->bytes + cursor->line_start, 0};
  if (cursor->line == line_number) line->size = cursor->line_end - cursor->line_start;
  if (line->size && line->bytes[line->size - 1] == '\r') line->size--;
  return STATUS_OK;
}
