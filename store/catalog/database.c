#include "store/catalog/database.h"

#include "base/memory.h"

#include <errno.h>

struct CachedStatement {
  const char *sql;
  sqlite3_stmt *prepared;
  bool running;
};

void database_release(Database *database) {
  for (size_t i = 0; i < database->statement_count; i++)
    sqlite3_finalize(database->statements[i].prepared);
  free(database->statements);
  *database = (Database){.connection = database->connection};
}

Status database_check_result(const Database *database, int code, Message *message) {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return STATUS_OK;
  // sqlite3_db_cacheflush does not record its error in the connection.
  bool is_recorded = sqlite3_errcode(database->connection) == (code & 0xFF);
  int system_error = is_recorded ? sqlite3_system_errno(database->connection) : errno;
  const char *cause = is_recorded ? sqlite3_errmsg(database->connection) : sqlite3_errstr(code);
  if (sqlite3_extended_errcode(database->connection) == SQLITE_READONLY_ROLLBACK)
    return fail(message, STATUS_IO,
                "a write was interrupted; to roll it back, open the database once with write "
                "permission on the file and its directory");
  switch (code & 0xFF) {
  case SQLITE_NOMEM: return fail_no_memory(message);
  case SQLITE_BUSY:
  case SQLITE_LOCKED: return fail(message, STATUS_BUSY, "%s", cause);
  case SQLITE_INTERRUPT: return fail(message, STATUS_INTERRUPTED, "%s", cause);
  case SQLITE_TOOBIG: return fail(message, STATUS_LIMIT, "%s", cause);
  case SQLITE_ERROR: // the built-in SQL fails only if a table's schema was altered
  case SQLITE_CONSTRAINT:
  case SQLITE_CORRUPT:
  case SQLITE_NOTADB: return fail(message, STATUS_CORRUPT, "the database is corrupt: %s", cause);
  case SQLITE_CANTOPEN:
  case SQLITE_IOERR:
    if (system_error) return fail(message, STATUS_IO, "%s (%s)", cause, strerror(system_error));
    break;
  default: break;
  }
  return fail(message, STATUS_IO, "%s", cause);
}

Status database_execute_script(Database *database, const char *sql, Message *message) {
  int code = sqlite3_exec(database->connection, sql, nullptr, nullptr, nullptr);
  return database_check_result(database, code, message);
}

// Finds or prepares a cached statement for `sql`. Skips running ones, so that queries can nest.
static int acquire_statement(Database *database, const char *sql, size_t *slot) {
  for (*slot = 0; *slot < database->statement_count; ++*slot)
    if (database->statements[*slot].sql == sql && !database->statements[*slot].running)
      return SQLITE_OK;
  if (!ARRAY_RESERVE(database->statements, database->statement_capacity, *slot + 1))
    return SQLITE_NOMEM;
  sqlite3_stmt *prepared;
  int code = sqlite3_prepare_v2(database->connection, sql, -1, &prepared, nullptr);
  if (code == SQLITE_OK)
    database->statements[database->statement_count++] = (CachedStatement){sql, prepared, false};
  return code;
}

static int bind_value(sqlite3_stmt *statement, int index, const SqlValue *value) {
  switch (value->type) {
  case SQLITE_INTEGER: return sqlite3_bind_int64(statement, index, value->integer);
  case SQLITE_FLOAT: return sqlite3_bind_double(statement, index, value->real);
  case SQLITE_TEXT: return sqlite3_bind_text(statement, index, value->bytes, -1, SQLITE_STATIC);
  default:
    return sqlite3_bind_blob64(statement, index, value->size ? value->bytes : "", value->size,
                               SQLITE_STATIC);
  }
}

Query database_query(Database *database, const char *sql, const SqlValue *values) {
  Query query = {.database = database};
  query.code = acquire_statement(database, sql, &query.slot);
  if (query.code != SQLITE_OK) return query;
  database->statements[query.slot].running = true;
  query.statement = database->statements[query.slot].prepared;
  for (int i = 0; values[i].type && query.code == SQLITE_OK; i++)
    query.code = bind_value(query.statement, i + 1, &values[i]);
  return query;
}

bool query_next(Query *query) {
  if (query->code == SQLITE_OK || query->code == SQLITE_ROW)
    query->code = sqlite3_step(query->statement);
  return query->code == SQLITE_ROW;
}

void query_release(Query *query) {
  if (!query->statement) return;
  sqlite3_reset(query->statement);
  query->database->statements[query->slot].running = false;
  query->statement = nullptr;
}

Status query_end(Query *query, Message *message) {
  Status status = database_check_result(query->database, query->code, message);
  query_release(query);
  return status;
}

Status query_end_with_status(Query *query, Status status, Message *message) {
  TRY(query_end(query, message));
  return status;
}

const char *query_get_text(const Query *query, int column) {
  const char *text = (const char *)sqlite3_column_text(query->statement, column);
  return text ? text : "";
}

SqlValue query_get_blob(const Query *query, int column) {
  const void *bytes = sqlite3_column_blob(query->statement, column);
  if (!bytes) return sql_blob("", 0);
  return sql_blob(bytes, (size_t)sqlite3_column_bytes(query->statement, column));
}

Status query_execute(Query query, Message *message) {
  while (query_next(&query)) continue;
  return query_end(&query, message);
}

Status query_get_first_integer(Query query, int64_t *result, Message *message) {
  *result = query_next(&query) ? query_get_integer(&query, 0) : 0;
  return query_end(&query, message);
}

Status query_collect_ids(Query query, IdList *list, Message *message) {
  list->count = 0;
  while (query_next(&query))
    if (!id_list_add(list, query_get_integer(&query, 0))) query.code = SQLITE_NOMEM;
  return query_end(&query, message);
}

bool id_list_add(IdList *list, int64_t id) {
  if (!ARRAY_RESERVE(list->ids, list->capacity, list->count + 1)) return false;
  list->ids[list->count++] = id;
  return true;
}

void id_list_free(IdList *list) { free(list->ids); }
