#include "query/sql/record_table.h"

typedef struct {
  FileCursor files;
  const RecordTableDefinition *definition;
  int seq_column, line_column;
  TokenFilter anchors; // only its bounds on seq and line are used
} RecordCursor;

typedef struct {
  int64_t value; // for text, its offset
  int64_t size;  // of text, or FIELD_NULL or FIELD_INTEGER
} RecordField;
enum { FIELD_NULL = -1, FIELD_INTEGER = -2 };

// The records of one ScanItem.
struct RecordSet {
  RecordCursor *cursor;
  RecordField *fields; // row-major: one row for each record
  uint32_t count;
  size_t field_capacity;
  Buffer text;
  PredicateScratch scratch;

  RecordField pending[MAX_TABLE_COLUMNS];
  RecordField *open_text;
  size_t pending_text_start;
};

static void close_text(RecordSet *records) {
  RecordField *field = records->open_text;
  if (field) field->size = (int64_t)records->text.size - field->value;
  records->open_text = nullptr;
}

bool record_uses_column(const RecordSet *records, int column) {
  const QueryConditions *conditions = &records->cursor->files.conditions;
  return (conditions->used | conditions->bounded | conditions->null) >> column & 1;
}

void record_set_integer(RecordSet *records, int column, int64_t value) {
  records->pending[column] = (RecordField){value, FIELD_INTEGER};
}

Buffer *record_open_text(RecordSet *records, int column) {
  close_text(records);
  records->open_text = &records->pending[column];
  records->open_text->value = (int64_t)records->text.size;
  return &records->text;
}

void record_set_text(RecordSet *records, int column, Text text) {
  if (record_uses_column(records, column))
    buffer_append(record_open_text(records, column), text.bytes, text.size);
}

void record_begin(RecordSet *records, const SourceView *source, uint32_t seq) {
  const RecordCursor *cursor = records->cursor;
  for (int i = 0; i < cursor->definition->table.columns.count; i++)
    records->pending[i].size = FIELD_NULL;
  records->pending_text_start = records->text.size;
  record_set_integer(records, cursor->seq_column, seq);
  if (record_uses_column(records, cursor->line_column))
    record_set_integer(records, cursor->line_column, token_get_line(source, seq));
}

static Text get_field_text(const RecordSet *records, RecordField field) {
  return field.size ? (Text){records->text.bytes + field.value, (size_t)field.size} : (Text){};
}

static bool is_pending_match(RecordSet *records) {
  QueryConditions *conditions = &records->cursor->files.conditions;
  for (uint32_t remaining = conditions->bounded | conditions->null; remaining;
       remaining &= remaining - 1) {
    int column = __builtin_ctz(remaining);
    RecordField field = records->pending[column];
    if (conditions->columns.items[column].role < ROLE_TOKEN_TEXT) continue; // filtered by the scan
    if ((field.size == FIELD_NULL) != (conditions->null >> column & 1)) return false;
    if (field.size == FIELD_INTEGER && !range_contains(conditions->ranges[column], field.value))
      return false;
    if (field.size >= 0 &&
        !text_predicates_match(conditions_get_predicates(conditions, column),
                               get_field_text(records, field), &records->scratch))
      return false;
  }
  return true;
}

void record_end(RecordSet *records) {
  close_text(records);
  size_t width = (size_t)records->cursor->definition->table.columns.count,
         used = records->count * width;
  records->text.failed |= !ARRAY_RESERVE(records->fields, records->field_capacity, used + width);
  if (records->text.failed || !is_pending_match(records)) {
    records->text.size = records->pending_text_start;
    return;
  }
  memcpy(records->fields + used, records->pending, width * sizeof(RecordField));
  records->count++;
}

static Status extract_from_source(void *context, const ScanItem *item, const LiveFile *file,
                                  IndexRange *rows, Message *message) {
  const RecordCursor *cursor = context;
  RecordSet *records = item->result;
  SourceView source;
  IndexRange range;
  TRY(source_open(&source, item->columns, file->source, cursor->anchors.output_flags, message));
  TRY(token_filter_get_range(&cursor->anchors, &source, &range, message));
  rows->begin = records->count;
  if (range.begin < range.end) TRY(cursor->definition->extract(&source, range, records, message));
  rows->end = records->count;
  if (records->text.failed) return fail_no_memory(message);
  return predicate_scratch_check(&records->scratch, message);
}

static Status extract_records(void *cursor, ScanItem *item, Message *message) {
  RecordSet *records = item->result;
  records->cursor = cursor;
  records->count = 0;
  records->text.size = 0;
  return scan_item_select_rows(item, extract_from_source, cursor, message);
}

static void free_records(void *result) {
  RecordSet *records = result;
  free(records->fields);
  buffer_free(&records->text);
  predicate_scratch_free(&records->scratch);
}

static int records_best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
  return table_plan_scan(table, info, &(PlanSelectivity){});
}

static Status start_scan(FileCursor *files, Message *message) {
  RecordCursor *cursor = (RecordCursor *)files;
  QueryConditions *conditions = &files->conditions;
  TokenFilter *anchors = &cursor->anchors;
  anchors->bounded = (conditions->bounded >> cursor->seq_column & 1) << TOKEN_SEQ |
                     (conditions->bounded >> cursor->line_column & 1) << TOKEN_LINE;
  anchors->ranges[TOKEN_SEQ] = conditions->ranges[cursor->seq_column];
  anchors->ranges[TOKEN_LINE] = conditions->ranges[cursor->line_column];
  bool needs_lines = (conditions->used | conditions->bounded) >> cursor->line_column & 1;
  anchors->output_flags = !needs_lines ? 0 : anchors->bounded ? DECODE_POSITIONS : DECODE_LINES;

  unsigned needs = cursor->definition->decode_flags | anchors->output_flags;
  conditions->file_filter.languages &= cursor->definition->languages;
  TRY(scan_start(files->scan, &conditions->file_filter, needs, message));
  return file_cursor_advance(files, message);
}

static int records_open(sqlite3_vtab *table, sqlite3_vtab_cursor **opened) {
  ScanTask work = {extract_records, .result_size = sizeof(RecordSet), .free_result = free_records};
  int result =
      file_cursor_open(table, sizeof(RecordCursor), work, start_scan, file_cursor_advance, opened);
  if (result != SQLITE_OK) return result;
  RecordCursor *cursor = (RecordCursor *)*opened;
  cursor->definition = (const RecordTableDefinition *)((VirtualTable *)table)->definition;
  cursor->seq_column = find_column_by_role(cursor->definition->table.columns, ROLE_SEQ);
  cursor->line_column = find_column_by_role(cursor->definition->table.columns, ROLE_MONOTONIC);
  return SQLITE_OK;
}

static int records_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
  RecordCursor *cursor = (RecordCursor *)base;
  TableColumns columns = cursor->definition->table.columns;
  TableColumnRole role = columns.items[column].role;
  if (role < ROLE_TOKEN_TEXT) return file_cursor_column(&cursor->files, context, role);
  const RecordSet *records = cursor->files.item->result;
  RecordField field =
      records->fields[(size_t)cursor->files.rows.begin * (size_t)columns.count + (size_t)column];
  if (field.size == FIELD_INTEGER)
    sqlite3_result_int64(context, field.value);
  else if (field.size != FIELD_NULL)
    result_set_text(context, get_field_text(records, field));
  return SQLITE_OK;
}

const sqlite3_module RECORD_MODULE = {FILE_CURSOR_METHODS, .xBestIndex = records_best_index,
                                      .xOpen = records_open, .xClose = file_cursor_close,
                                      .xColumn = records_column};
