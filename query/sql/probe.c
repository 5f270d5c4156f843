#include "query/sql/probe.h"

#include "store/catalog/package_columns.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

sqlite3_stmt *probe_prepare(sqlite3 *db, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *sql;
  int size = vasprintf(&sql, format, arguments);
  va_end(arguments);
  sqlite3_stmt *statement = nullptr;
  if (size < 0) return nullptr;
  sqlite3_prepare_v2(db, sql, -1, &statement, nullptr);
  free(sql);
  return statement;
}

bool probe_is_valid(sqlite3_stmt *statement) {
  bool is_valid = statement;
  sqlite3_finalize(statement);
  return is_valid;
}

bool probe_has_table(sqlite3 *db, const char *schema, const char *name) {
  char *sql = sqlite3_mprintf("SELECT 1 FROM \"%w\".sqlite_master WHERE name = %Q COLLATE NOCASE "
                              "AND type IN ('table', 'view') "
                              "AND sql != 'CREATE VIRTUAL TABLE ' || name || ' USING ' || name",
                              schema, name);
  sqlite3_stmt *statement = sql ? probe_prepare(db, "%s", sql) : nullptr;
  bool is_absent = statement && sqlite3_step(statement) == SQLITE_DONE;
  sqlite3_finalize(statement);
  sqlite3_free(sql);
  return !is_absent;
}

static bool defines_common_table(const SqlText *sql, const char *name) {
  for (size_t i = 0; i < sql->count; i++) {
    size_t next = sql_is(sql, i + 1, "(") ? sql_skip(sql, i + 1) : i + 1;
    if (sql_is_name(sql, i, name) && sql_is(sql, next, "AS") &&
        sql_is(sql, next + 1, "( NOT MATERIALIZED"))
      return true;
  }
  return false;
}

bool probe_is_virtual_table(sqlite3 *db, const SqlText *sql, size_t index, const char *name) {
  if (!sql_is_name(sql, index, name) || probe_has_table(db, "main", name)) return false;
  if (sql_is(sql, index - 1, ".")) return sql_is_name(sql, index - 2, "main");
  return !probe_has_table(db, "temp", name) && !defines_common_table(sql, name);
}

bool probe_is_stored_table(sqlite3 *db, const SqlText *sql, size_t index, const char *name) {
  if (!sql_is_name(sql, index, name) || sql_is(sql, index - 1, ".") ||
      defines_common_table(sql, name))
    return false;
  SCOPED(database_release) Database database = {.connection = db};
  return !package_columns_are_shadowed(&database);
}
