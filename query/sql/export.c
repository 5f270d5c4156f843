#include "query/sql/export.h"

#include "base/cleanup.h"
#include "store/catalog/database.h"

static void finalize_insert(sqlite3_stmt **insert) { sqlite3_finalize(*insert); }
static void close_output(Database *output) { sqlite3_close(output->connection); }

static Status create_table(Database *out, sqlite3_stmt *rows, const char *table,
                           sqlite3_stmt **insert, Message *message) {
  sqlite3_str *create = sqlite3_str_new(nullptr), *values = sqlite3_str_new(nullptr);
  // A failed export is discarded, so it needs no journal.
  sqlite3_str_appendf(create,
                      "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; BEGIN;"
                      "PRAGMA application_id = %d; CREATE TABLE \"%w\" (",
                      EXPORT_APPLICATION_ID, table);
  sqlite3_str_appendf(values, "INSERT INTO \"%w\" VALUES (", table);
  for (int i = 0, count = sqlite3_column_count(rows); i < count; i++) {
    const char *terminator = i + 1 < count ? ", " : ")";
    sqlite3_str_appendf(create, "\"%w\" %s%s", sqlite3_column_name(rows, i),
                        sqlite3_column_decltype(rows, i), terminator);
    sqlite3_str_appendf(values, "?%s", terminator);
  }
  char *create_sql = sqlite3_str_finish(create), *insert_sql = sqlite3_str_finish(values);
  sqlite3 *db = out->connection;
  int code = create_sql && insert_sql ? SQLITE_OK : SQLITE_NOMEM;
  if (code == SQLITE_OK) code = sqlite3_exec(db, create_sql, nullptr, nullptr, nullptr);
  if (code == SQLITE_OK) code = sqlite3_prepare_v2(db, insert_sql, -1, insert, nullptr);
  sqlite3_free(create_sql);
  sqlite3_free(insert_sql);
  return database_check_result(out, code, message);
}

// Binds text by reference; sqlite3_bind_value would copy it.
static void bind_value(sqlite3_stmt *insert, int index, sqlite3_value *value) {
  const char *text = sqlite3_value_type(value) == SQLITE_TEXT ? sqlite3_value_blob(value) : nullptr;
  if (text)
    sqlite3_bind_text(insert, index, text, sqlite3_value_bytes(value), SQLITE_STATIC);
  else
    sqlite3_bind_value(insert, index, value);
}

static Status copy_rows(Database *out, sqlite3_stmt *rows, sqlite3_stmt *insert,
                        uint64_t *row_count, Message *message) {
  int code, count = sqlite3_column_count(rows);
  for (*row_count = 0; (code = sqlite3_step(rows)) == SQLITE_ROW; ++*row_count) {
    for (int i = 0; i < count; i++) bind_value(insert, i + 1, sqlite3_column_value(rows, i));
    sqlite3_step(insert);
    TRY(database_check_result(out, sqlite3_reset(insert), message));
  }
  if (code == SQLITE_DONE) return database_execute_script(out, "COMMIT", message);
  return fail(message, STATUS_USAGE, "%s", sqlite3_errmsg(sqlite3_db_handle(rows)));
}

Status export_table(sqlite3_stmt *rows, const char *path, const char *table, uint64_t *row_count,
                    Message *message) {
  SCOPED(close_output) Database out = {};
  SCOPED(finalize_insert) sqlite3_stmt *insert = nullptr;
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
  TRY(database_check_result(&out, sqlite3_open_v2(path, &out.connection, flags, nullptr), message));
  TRY(create_table(&out, rows, table, &insert, message));
  return copy_rows(&out, rows, insert, row_count, message);
}
