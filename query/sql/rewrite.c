#include "query/sql/rewrite.h"

#include "base/cleanup.h"
#include "query/sql/derivation.h"
#include "query/sql/plan.h"
#include "query/sql/probe.h"
#include "query/sql/statement_traits.h"
#include "query/sql/text_join.h"
#include "query/sql/weighting.h"

// SQLite 3.40 does not pass its argument to a table-valued function on the right of a RIGHT JOIN.
static void wrap_right_joined_matches(SqlText *sql) {
  for (size_t i = 0; i < sql->count; i++) {
    if (!sql_is_name(sql, i, "matches") || !sql_is(sql, i + 1, "(") ||
        !sql_is(sql, i - 1, "JOIN") || !sql_is(sql, i - 2 - sql_is(sql, i - 2, "OUTER"), "RIGHT"))
      continue;
    size_t next = sql_skip(sql, i + 1);
    bool has_alias = sql_is(sql, next, "AS") || sql_is_alias(sql, next);
    sql_replace(sql, i, "(SELECT * FROM " SQL_SELF);
    sql_replace(sql, next - 1, "))%s", has_alias ? "" : " AS matches ");
  }
}

// Each level also makes the edits of those before it.
typedef enum { REWRITE_CORRECTIONS, REWRITE_WEIGHTS, REWRITE_EXPRESSIONS } RewriteLevel;

// Sets `weighted_count` to the number of SELECTs that now have weights. Returns false if one that
// derive_expressions wrote has none.
static bool optimize_selects(sqlite3 *db, SqlText *sql, size_t *weighted_count) {
  for (size_t i = 0; i < sql->count; i++) {
    if (!sql_is(sql, i, "SELECT")) continue;
    SelectCore core = select_parse(sql, i);
    TableReference table;
    if (apply_row_weights(db, sql, &core))
      ++*weighted_count;
    else if (select_take_table(sql, (SqlRange[]){core.clauses[CLAUSE_FROM]}, &table) &&
             is_derived_table(sql, table))
      return false;
    if (!(plan_get_traits() & (STATEMENT_DEPENDS_ON_ORDER | STATEMENT_HAS_COLLATION)))
      reduce_text_joins(db, sql, &core);
  }
  return true;
}

// Sets `*derived` to the text with derive_expressions applied. It stays null if that does nothing.
static Status derive_statement(sqlite3 *db, const char *text, char **derived, Message *message) {
  SCOPED(sql_text_free) SqlText sql = {};
  if (!sql_text_parse(&sql, text)) return fail_no_memory(message);
  for (size_t i = sql.count; i-- > 0;) {
    if (!sql_is(&sql, i, "SELECT")) continue;
    SelectCore core = select_parse(&sql, i);
    if (!derive_expressions(db, &sql, &core)) return STATUS_OK;
    select_keep_result_names(&sql, &core);
  }
  if (sql.is_edited) *derived = sql_render(&sql);
  return *derived || !sql.is_edited ? STATUS_OK : fail_no_memory(message);
}

// The text of a view or trigger is kept as written.
static RewriteLevel get_max_level(const char *text, unsigned traits) {
  SCOPED(sql_text_free) SqlText sql = {};
  if (!sql_text_parse(&sql, text) ||
      (sql_is(&sql, 0, "CREATE") &&
       (sql_is(&sql, 1, "VIEW TRIGGER") || sql_is(&sql, 2, "VIEW TRIGGER"))))
    return REWRITE_CORRECTIONS;
  return traits & STATEMENT_HAS_COLLATION ? REWRITE_WEIGHTS : REWRITE_EXPRESSIONS;
}

static bool has_union_of_scans(sqlite3 *db, const char *text) {
  enum { DETAIL = 3 };
  sqlite3_stmt *plan = probe_prepare(db, "EXPLAIN QUERY PLAN %s", text);
  bool is_found = false;
  while (plan && !is_found && sqlite3_step(plan) == SQLITE_ROW)
    is_found = !sqlite3_stricmp((const char *)sqlite3_column_text(plan, DETAIL), "MULTI-INDEX OR");
  sqlite3_finalize(plan);
  return is_found;
}

static bool have_same_columns(sqlite3_stmt *a, sqlite3_stmt *b) {
  if (sqlite3_column_count(a) != sqlite3_column_count(b)) return false;
  for (int i = 0; i < sqlite3_column_count(a); i++) {
    const char *left = sqlite3_column_name(a, i), *right = sqlite3_column_name(b, i);
    if (!left || !right || strcmp(left, right) != 0) return false;
  }
  return true;
}

// Sets `*replacement` to the edited statement. It stays null if there is no valid edit.
static Status prepare_edited(sqlite3 *db, sqlite3_stmt *original, RewriteLevel level,
                             sqlite3_stmt **replacement, Message *message) {
  SCOPED_FREE char *derived = nullptr;
  if (level == REWRITE_EXPRESSIONS) {
    TRY(derive_statement(db, sqlite3_sql(original), &derived, message));
    if (!derived) return STATUS_OK;
  }
  SCOPED(sql_text_free) SqlText sql = {};
  if (!sql_text_parse(&sql, derived ? derived : sqlite3_sql(original)))
    return fail_no_memory(message);
  wrap_right_joined_matches(&sql);
  size_t weighted_count = 0;
  if (level >= REWRITE_WEIGHTS && !optimize_selects(db, &sql, &weighted_count)) return STATUS_OK;
  if (!sql.is_edited) return STATUS_OK;
  for (size_t i = 0; i < sql.count; i++) {
    if (!sql_is(&sql, i, "SELECT")) continue;
    SelectCore core = select_parse(&sql, i);
    select_keep_result_names(&sql, &core);
  }
  SCOPED_FREE char *text = sql_render(&sql);
  if (!text) return fail_no_memory(message);
  if (weighted_count && has_union_of_scans(db, text)) return STATUS_OK;
  *replacement = probe_prepare(db, "%s", text);
  if (*replacement && !have_same_columns(original, *replacement))
    sqlite3_finalize(take_pointer(replacement));
  return STATUS_OK;
}

Status statement_rewrite(sqlite3 *db, sqlite3_stmt **statement, Message *message) {
  unsigned traits;
  TRY(statement_read_traits(db, sqlite3_sql(*statement), &traits, message));
  if (!(traits & STATEMENT_READS_VIRTUAL_TABLE)) return STATUS_OK;
  plan_set_traits(traits);
  sqlite3_stmt *replacement = nullptr;
  for (int level = (int)get_max_level(sqlite3_sql(*statement), traits); level >= 0 && !replacement;
       level--)
    TRY(prepare_edited(db, *statement, (RewriteLevel)level, &replacement, message));
  if (!replacement) replacement = probe_prepare(db, "%s", sqlite3_sql(*statement));
  if (!replacement) return fail(message, STATUS_USAGE, "%s", sqlite3_errmsg(db));
  sqlite3_finalize(*statement);
  *statement = replacement;
  return STATUS_OK;
}
