#include "query/sql/file_rows.h"

#include "base/utf8.h"
#include "query/sql/statement.h"

static Status read_content(FileRows *rows, int64_t file_id, Message *message) {
  Buffer *content = &rows->content;
  content->size = 0;
  if (!buffer_reserve(content, 1)) return fail_no_memory(message);
  TRY(store_read_file(rows->database, file_id, &rows->segment, content, message));
  rows->is_utf8 = utf8_get_valid_length(content->bytes, content->size) == content->size;
  return STATUS_OK;
}

Status file_rows_open(FileRows *rows, Database *database, const char *condition, Message *message) {
  rows->database = database;
  return statement_select_where(database->connection, "files", condition, "id", &rows->statement,
                                message);
}

Status file_rows_next(FileRows *rows, bool *has_row, Message *message) {
  int code = sqlite3_step(rows->statement);
  *has_row = code == SQLITE_ROW;
  if (code == SQLITE_DONE) return STATUS_OK;
  if (!*has_row) return database_check_result(rows->database, code, message);
  return read_content(rows, sqlite3_column_int64(rows->statement, FILES_COLUMN_ID), message);
}

void file_rows_close(FileRows *rows) {
  sqlite3_finalize(rows->statement);
  buffer_free(&rows->content);
  segment_free(&rows->segment);
  *rows = (FileRows){};
}

static Status return_content(sqlite3_context *context, int64_t file_id, Message *message) {
  // A statement that outlived this call would keep the connection from closing.
  SCOPED(database_release) Database database = {.connection = sqlite3_context_db_handle(context)};
  // The query stays open during the read, so that both share a snapshot.
  SCOPED_QUERY file = QUERY(&database, SQL_FILE_EXISTS, sql_integer(file_id));
  if (!query_next(&file)) return query_end(&file, message);
  FileRows *rows = sqlite3_user_data(context);
  rows->database = &database;
  Status status = read_content(rows, file_id, message);
  rows->database = nullptr;
  SCOPED(buffer_free) Buffer content = rows->content;
  rows->content = (Buffer){};
  TRY(status);
  if (rows->is_utf8)
    sqlite3_result_text64(context, (const char *)content.bytes, content.size, SQLITE_TRANSIENT,
                          SQLITE_UTF8);
  else
    sqlite3_result_blob64(context, content.bytes, content.size, SQLITE_TRANSIENT);
  return STATUS_OK;
}

static void file_content_function(sqlite3_context *context, int, sqlite3_value **arguments) {
  int type = sqlite3_value_numeric_type(arguments[0]);
  if (type == SQLITE_NULL) return;
  Message message = {"the argument must be an id of the table files"};
  if (type == SQLITE_INTEGER &&
      return_content(context, sqlite3_value_int64(arguments[0]), &message) == STATUS_OK)
    return;
  message_prefix(&message, "file_content");
  sqlite3_result_error(context, message.text, -1);
}

static void free_rows(void *rows) {
  file_rows_close(rows);
  free(rows);
}

int file_content_register(sqlite3 *db) {
  FileRows *rows = calloc(1, sizeof *rows); // caches the last segment
  if (!rows) return SQLITE_NOMEM;
  int result = sqlite3_create_function_v2(db, "file_content", 1, SQLITE_UTF8 | SQLITE_INNOCUOUS,
                                          rows, file_content_function, nullptr, nullptr, free_rows);
  // If the extension is loaded again during a statement, the earlier function remains.
  return result == SQLITE_BUSY ? SQLITE_OK : result;
}
