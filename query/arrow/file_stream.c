#include "query/arrow/file_stream.h"

#include "query/arrow/array.h"
#include "query/sql/file_rows.h"
#include "query/sql/tables.h"
#include "store/catalog/open.h"

enum { MAX_BATCH_BYTES = 16 << 20, MAX_BATCH_ROWS = 1 << 16 };

// Formats: "l" is int64, "U" is large_string and "Z" is large_binary.
static const ArrowField FILE_FIELDS[] = {
    {"id", "l", .is_nullable = false},
    {"package", "U", .is_nullable = false},
    {"path", "U", .is_nullable = false},
    {"lang", "U", .is_nullable = false},
    {"size", "l", .is_nullable = false},
    {"lines", "l", .is_nullable = false},
    {"sha256", "U", .is_nullable = false},
    {"token_count", "l", .is_nullable = false},
    {"relative_path", "U", .is_nullable = false},
    {"dialect", "U", .is_nullable = true},
    {"is_generated", "l", .is_nullable = true},
    {"is_vendored", "l", .is_nullable = true},
    {"is_test", "l", .is_nullable = true},
    {"license", "U", .is_nullable = true},
};
static const ArrowField CONTENT_FIELDS[] = {{"content", "U", .is_nullable = true},
                                            {"content_bytes", "Z", .is_nullable = true}};
enum { MAX_FIELDS = COUNT_OF(FILE_FIELDS) + COUNT_OF(CONTENT_FIELDS) };

typedef struct {
  Database database; // closed at end of stream
  FileRows rows;
  ArrowField fields[MAX_FIELDS];
  int table_columns[MAX_FIELDS]; // the statement's column for each field before the content
  size_t field_count;
  Status status; // an error is permanent
  Message message;
} ArrowFileStream;

// Owns the buffers of one array.
typedef struct {
  Buffer validity, words, bytes; // `words` has the int64 values, or the offsets into `bytes`
  const void *buffers[3];
} ColumnBuilder;

static void release_column(ArrowArray *array) {
  ColumnBuilder *column = array->private_data;
  buffer_free(&column->validity);
  buffer_free(&column->words);
  buffer_free(&column->bytes);
  free(column);
  array->release = nullptr;
}

static bool create_column(ArrowArray *array, const ArrowField *field) {
  ColumnBuilder *column = calloc(1, sizeof *column);
  if (!column) return false;
  bool is_integer = field->format[0] == 'l';
  *array = (ArrowArray){.n_buffers = is_integer ? 2 : 3,
                        .buffers = column->buffers,
                        .release = release_column,
                        .private_data = column};
  if (!is_integer) buffer_append(&column->words, &(int64_t){0}, sizeof(int64_t));
  return buffer_reserve(&column->bytes, 1);
}

// A `value.type` of SQLITE_NULL appends a null.
static bool append_value(ArrowArray *array, SqlValue value) {
  ColumnBuilder *column = array->private_data;
  bool is_valid = value.type != SQLITE_NULL;
  if (array->length % 8 == 0) buffer_append(&column->validity, "", 1);
  if (is_valid && value.size) buffer_append(&column->bytes, value.bytes, value.size);
  int64_t word = array->n_buffers == 2 ? value.integer : (int64_t)column->bytes.size;
  buffer_append(&column->words, &word, sizeof word);
  if (column->validity.failed || column->words.failed || column->bytes.failed) return false;
  column->validity.bytes[array->length / 8] |= (uint8_t)(is_valid << array->length % 8);
  array->length++;
  array->null_count += !is_valid;
  column->buffers[0] = column->validity.bytes;
  column->buffers[1] = column->words.bytes;
  column->buffers[2] = column->bytes.bytes;
  return true;
}

static SqlValue get_field_value(const ArrowFileStream *stream, size_t index) {
  const FileRows *rows = &stream->rows;
  char format = stream->fields[index].format[0];
  if (index + COUNT_OF(CONTENT_FIELDS) >= stream->field_count)
    return rows->is_utf8 == (format == 'U') ? sql_blob(rows->content.bytes, rows->content.size)
                                            : (SqlValue){.type = SQLITE_NULL};
  int column = stream->table_columns[index];
  if (sqlite3_column_type(rows->statement, column) == SQLITE_NULL)
    return (SqlValue){.type = SQLITE_NULL};
  if (format == 'l') return sql_integer(sqlite3_column_int64(rows->statement, column));
  const void *text = sqlite3_column_text(rows->statement, column);
  return sql_blob(text, (size_t)sqlite3_column_bytes(rows->statement, column));
}

static Status fill_batch(ArrowFileStream *stream, ArrowArray *batch, bool *has_row,
                         Message *message) {
  if (!arrow_batch_create(batch, 0, stream->field_count)) return fail_no_memory(message);
  for (size_t i = 0; i < stream->field_count; i++)
    if (!create_column(batch->children[i], &stream->fields[i])) return fail_no_memory(message);
  for (size_t size = 0; size < MAX_BATCH_BYTES && batch->length < MAX_BATCH_ROWS; batch->length++) {
    TRY(file_rows_next(&stream->rows, has_row, message));
    if (!*has_row) break;
    size += stream->rows.content.size;
    for (size_t i = 0; i < stream->field_count; i++)
      if (!append_value(batch->children[i], get_field_value(stream, i)))
        return fail_no_memory(message);
  }
  return STATUS_OK;
}

static void close_database(ArrowFileStream *stream) {
  file_rows_close(&stream->rows);
  store_close(&stream->database);
}

static int get_next(ArrowArrayStream *base, ArrowArray *batch) {
  ArrowFileStream *stream = base->private_data;
  *batch = (ArrowArray){};
  if (stream->database.connection) {
    bool has_row = false;
    stream->status = fill_batch(stream, batch, &has_row, &stream->message);
    if (stream->status != STATUS_OK || batch->length == 0) ARROW_RELEASE(batch);
    if (stream->status != STATUS_OK || !has_row) close_database(stream);
  }
  return stream->status == STATUS_OK ? 0 : stream->status == STATUS_NO_MEMORY ? ENOMEM : EIO;
}

static int get_schema(ArrowArrayStream *base, ArrowSchema *schema) {
  const ArrowFileStream *stream = base->private_data;
  return arrow_schema_create(schema, stream->fields, stream->field_count) ? 0 : ENOMEM;
}

static const char *get_last_error(ArrowArrayStream *base) {
  const ArrowFileStream *stream = base->private_data;
  return stream->status == STATUS_OK ? nullptr : stream->message.text;
}

static void release_stream(ArrowArrayStream *base) {
  ArrowFileStream *stream = base->private_data;
  if (stream->database.connection) close_database(stream);
  free(stream);
  base->release = nullptr;
}

// Selects the fields that the table has, since an older format has fewer.
static void select_fields(ArrowFileStream *stream) {
  sqlite3_stmt *statement = stream->rows.statement;
  for (size_t i = 0; i < COUNT_OF(FILE_FIELDS); i++)
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
      const char *name = sqlite3_column_name(statement, column);
      if (!name || strcmp(name, FILE_FIELDS[i].name) != 0) continue;
      stream->table_columns[stream->field_count] = column;
      stream->fields[stream->field_count++] = FILE_FIELDS[i];
      break;
    }
  for (size_t i = 0; i < COUNT_OF(CONTENT_FIELDS); i++)
    stream->fields[stream->field_count++] = CONTENT_FIELDS[i];
}

static Status open_rows(ArrowFileStream *stream, const char *path, const char *condition,
                        size_t jobs, Message *message) {
  Database *database = &stream->database;
  TRY(store_open(path, database, message));
  TRY(database_check_result(database, tables_register(database->connection, jobs), message));
  TRY(file_rows_open(&stream->rows, database, condition, message));
  select_fields(stream);
  return STATUS_OK;
}

Status file_stream_open(const char *path, const char *condition, size_t jobs,
                        ArrowArrayStream *result, Message *message) {
  ArrowFileStream *stream = calloc(1, sizeof *stream);
  if (!stream) return fail_no_memory(message);
  *result = (ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, stream};
  Status status = open_rows(stream, path, condition, jobs, message);
  if (status != STATUS_OK) release_stream(result);
  return status;
}
