#include "query/sql/statement.h"

#include "base/cleanup.h"
#include "query/sql/plan.h"
#include "query/sql/probe.h"
#include "query/sql/rewrite.h"
#include "query/sql/sqlite_compat.h"
#include "query/sql/tables.h"
#include "store/catalog/duplicates.h"

typedef struct {
  bool to_temp, to_file;
} WriteTargets;

static int record_writes(void *context, int action, const char *table, const char *,
                         const char *schema, const char *) {
  WriteTargets *writes = context;
  if (action != SQLITE_INSERT && action != SQLITE_UPDATE && action != SQLITE_DELETE)
    return SQLITE_OK;
  // The declaration of a virtual table on first use is reported as a write to sqlite_master.
  if (schema && strcmp(schema, "temp") == 0)
    writes->to_temp = true;
  else if (action == SQLITE_DELETE || strcmp(table, "sqlite_master") != 0)
    writes->to_file = true;
  return SQLITE_OK;
}

// SQLite resolves a name in `temp`, `main` and the attached databases before it tries the virtual
// tables. An instance in `temp` keeps the name `tokens` for that of `main` after an ATTACH.
static Status reserve_table_names(sqlite3 *db, Message *message) {
  SCOPED(database_release) Database database = {.connection = db};
  uint64_t shadowed = 0;
  SCOPED_QUERY schemas = QUERY(&database, "PRAGMA database_list");
  while (query_next(&schemas))
    for (size_t i = 0; query_get_integer(&schemas, 0) > 1 && tables_get_name(i); i++)
      if (probe_has_table(db, query_get_text(&schemas, 1), tables_get_name(i)))
        shadowed |= 1ULL << i;
  TRY(query_end(&schemas, message));
  for (; shadowed; shadowed &= shadowed - 1) {
    const char *name = tables_get_name((size_t)__builtin_ctzll(shadowed));
    if (probe_has_table(db, "main", name) || probe_has_table(db, "temp", name)) continue;
    char sql[128];
    sqlite3_snprintf(sizeof sql, sql, "CREATE VIRTUAL TABLE IF NOT EXISTS temp.%s USING %s", name,
                     name);
    TRY(database_execute_script(&database, sql, message));
  }
  return STATUS_OK;
}

static Status prepare_read_only(sqlite3 *db, const char **sql, sqlite3_stmt **statement,
                                Message *message) {
  const char *start = *sql;
  WriteTargets writes = {};
  sqlite3_set_authorizer(db, record_writes, &writes);
  int result = sqlite3_prepare_v2(db, start, -1, statement, sql);
  if (result != SQLITE_OK) {
    int offset = SINCE_3_38(sqlite3_error_offset(db), -1);
    *sql = offset >= 0 && (size_t)offset <= strlen(start) ? start + offset : nullptr;
    bool lacks_duplicates = sqlite3_stricmp(sqlite3_errmsg(db), "no such table: duplicates") == 0;
    message_set(message, "%s", lacks_duplicates ? MISSING_DUPLICATES_ERROR : sqlite3_errmsg(db));
  }
  sqlite3_set_authorizer(db, nullptr, nullptr);
  if (result != SQLITE_OK) return STATUS_USAGE;
  if (!*statement) return STATUS_OK;

  // A read-only connection is not enough: VACUUM INTO would still write a file.
  bool is_read_only = sqlite3_stmt_readonly(*statement) || (writes.to_temp && !writes.to_file);
  if (!is_read_only || sqlite3_bind_parameter_count(*statement)) {
    sqlite3_finalize(take_pointer(statement));
    *sql = nullptr;
    if (is_read_only)
      return fail(message, STATUS_USAGE, "the SQL has a parameter without a bound value");
    return fail(message, STATUS_USAGE,
                "the database is read-only here; only TEMP tables can change");
  }
  return STATUS_OK;
}

// Whether the `size` bytes at `text` could have a comment that a lone CR ends.
static bool may_have_unended_comment(const char *text, size_t size) {
  const char *comment = memmem(text, size, "--", 2);
  for (const char *byte = comment; byte && byte < text + size; byte++)
    if (byte[0] == '\r' && byte[1] != '\n') return true;
  return false;
}

// Like prepare_read_only, but a lone CR ends a comment.
static Status prepare_normalized(sqlite3 *db, const char **sql, sqlite3_stmt **statement,
                                 Message *message) {
  const char *start = *sql;
  Status status = prepare_read_only(db, sql, statement, message);
  if (!may_have_unended_comment(start,
                                status == STATUS_OK ? (size_t)(*sql - start) : strlen(start)))
    return status;
  sqlite3_finalize(take_pointer(statement));
  *sql = nullptr;
  SCOPED_FREE char *normalized = strdup(start);
  if (!normalized) return fail_no_memory(message);
  sql_normalize_comments(normalized);
  const char *position = normalized;
  status = prepare_read_only(db, &position, statement, message);
  if (position) *sql = start + (position - normalized);
  return status;
}

Status statement_prepare(sqlite3 *db, const char **sql, sqlite3_stmt **statement,
                         Message *message) {
  const char *position = take_pointer(sql);
  *statement = nullptr;
  TRY(reserve_table_names(db, message));
  plan_set_traits(0);
  Status status = prepare_normalized(db, &position, statement, message);
  if (status == STATUS_OK && *statement) {
    status = statement_rewrite(db, statement, message);
    if (status != STATUS_OK) sqlite3_finalize(take_pointer(statement));
    TRY(status);
  }
  *sql = position;
  return status;
}

Status statement_select_where(sqlite3 *db, const char *table, const char *condition,
                              const char *order, sqlite3_stmt **statement, Message *message) {
  // The newline terminates a trailing comment in the condition.
  SCOPED(buffer_free) Buffer sql = {};
  buffer_printf(&sql, "SELECT * FROM %s WHERE (%s\n) ORDER BY %s", table,
                condition ? condition : "1", order);
  if (sql.failed) return fail_no_memory(message);
  const char *sql_tail = (const char *)sql.bytes;
  TRY(statement_prepare(db, &sql_tail, statement, message));
  if (!*sql_tail) return STATUS_OK;
  return fail(message, STATUS_USAGE, "one condition is expected, with no semicolon");
}
