#include "query/sql/text_join.h"

#include "base/cleanup.h"
#include "query/sql/probe.h"

enum { MAX_JOINED_TABLES = 8 };

// The tables whose lookups are searches, and the columns that they search for.
static const char *const SEARCHED_COLUMNS[][2] = {
    {"tokens", "text"}, {"macros", "name"}, {"functions", "name"}};

typedef struct {
  sqlite3 *db;
  SqlText *sql;
  const SelectCore *core;
  const char *prefix; // the statement's leading WITH clause, which each probe needs
  int prefix_size;
  TableReference tables[MAX_JOINED_TABLES];
  Conjuncts conjuncts;
  size_t table_count, on_count; // the first `on_count` conjuncts are of ON clauses
  bool is_left_join;
} TextJoin;

static bool read_join(TextJoin *join) {
  const SqlText *sql = join->sql;
  SqlRange from = join->core->clauses[CLAUSE_FROM];
  if (sql_find(sql, from, "RIGHT FULL NATURAL USING") < from.end) return false;
  join->is_left_join = sql_find(sql, from, "LEFT") < from.end;
  for (TableReference table; select_take_table(sql, &from, &table);) {
    if (join->table_count == MAX_JOINED_TABLES) return false;
    join->tables[join->table_count++] = table;
    conjuncts_add(&join->conjuncts, sql, table.condition);
  }
  join->on_count = join->conjuncts.count;
  conjuncts_add(&join->conjuncts, sql, join->core->clauses[CLAUSE_WHERE]);
  size_t prefix_end = sql_find(sql, (SqlRange){0, sql->count}, "SELECT");
  size_t prefix_begin = sql_find(sql, (SqlRange){0, prefix_end}, "WITH");
  join->prefix = sql->bytes + sql->tokens[prefix_begin].begin;
  join->prefix_size = (int)(sql->tokens[prefix_end].begin - sql->tokens[prefix_begin].begin);
  return join->table_count == 2 || (join->table_count > 2 && !join->is_left_join);
}

// Whether `expression` reads no table but `table`.
static bool is_expression_of(const TextJoin *join, SqlRange expression, TableReference table) {
  const SqlText *sql = join->sql;
  for (size_t i = expression.begin; i < expression.end; i++) // an unknown "name" is a string
    if (sql->tokens[i].type == SQL_QUOTED && !sql_is(sql, i - 1, ".") && !sql_is(sql, i + 1, "."))
      return false;
  return probe_is_valid(probe_prepare(join->db, "%.*s SELECT 1 FROM %.*s WHERE %.*s",
                                      join->prefix_size, join->prefix, SQL_SPAN(sql, table.range),
                                      SQL_SPAN(sql, expression)));
}

// Whether SQLite's plan gives `table` a condition `column =`, and no single file.
static bool is_searched(const TextJoin *join, TableReference table, const char *column) {
  enum { DETAIL = 3 };
  const SqlText *sql = join->sql;
  Text alias = sql_get_name(sql, table.alias);
  SCOPED(buffer_free) Buffer scan = {}, term = {};
  buffer_printf(&scan, " %.*s VIRTUAL TABLE ", (int)alias.size, alias.bytes);
  buffer_printf(&term, "%s =", column);
  sqlite3_stmt *plan = probe_prepare(join->db, "EXPLAIN QUERY PLAN %.*s %.*s", join->prefix_size,
                                     join->prefix, SQL_SPAN(sql, join->core->range));
  bool is_found = false;
  while (plan && !scan.failed && !term.failed && sqlite3_step(plan) == SQLITE_ROW) {
    const char *detail = (const char *)sqlite3_column_text(plan, DETAIL);
    is_found |= detail && strstr(detail, (const char *)scan.bytes) &&
                strstr(detail, (const char *)term.bytes) && !strstr(detail, "file_id =");
  }
  sqlite3_finalize(plan);
  return is_found;
}

// If `conjunct` is `column = value` or `value = column`, for `column` of `table`, sets both.
static bool split_equality(const TextJoin *join, SqlRange conjunct, TableReference table,
                           const char *name, SqlRange *column, SqlRange *value) {
  static constexpr char OPERATORS[] =
      "= < > ! OR AND NOT IS IN LIKE GLOB REGEXP MATCH BETWEEN ISNULL NOTNULL";
  const SqlText *sql = join->sql;
  size_t equals = sql_find(sql, conjunct, OPERATORS);
  SqlRange sides[] = {{conjunct.begin, equals},
                      {equals + 1 + sql_is(sql, equals + 1, "="), conjunct.end}};
  if (!sql_is(sql, equals, "=") || sql_find(sql, sides[1], OPERATORS) < conjunct.end) return false;
  for (size_t i = 0; i < 2; i++) {
    *column = sides[i];
    *value = sides[1 - i];
    bool is_column = column->end == column->begin + 1 ||
                     (column->end == column->begin + 3 && sql_is(sql, column->begin + 1, "."));
    if (is_column && sql_is_name(sql, column->end - 1, name) &&
        is_expression_of(join, *column, table))
      return true;
  }
  return false;
}

// Appends " AND (conjunct)" for each of the first `count` conjuncts that reads only `table`.
static void append_conjuncts(const TextJoin *join, size_t count, TableReference table,
                             Buffer *output) {
  for (size_t i = 0; i < count; i++)
    if (is_expression_of(join, join->conjuncts.items[i], table))
      buffer_printf(output, " AND (%.*s)", SQL_SPAN(join->sql, join->conjuncts.items[i]));
}

// Appends the columns of `table` that the SELECT may read. Returns true if it reads them all by
// `*`.
static bool append_used_columns(const TextJoin *join, TableReference table, Buffer *output) {
  const SqlText *sql = join->sql;
  sqlite3_stmt *all = probe_prepare(join->db, "SELECT * FROM %.*s", SQL_SPAN(sql, table.range));
  bool has_star = false;
  for (int column = 0; column < sqlite3_column_count(all); column++) {
    const char *name = sqlite3_column_name(all, column);
    bool is_used = false;
    for (size_t i = join->core->range.begin; name && i < join->core->range.end; i++) {
      if (sql_is(sql, i - 1, ".") && !sql_equals_name(sql, i - 2, sql_get_name(sql, table.alias)))
        continue;
      has_star |= sql_is(sql, i, "*") && sql_is(sql, i - 1, "SELECT DISTINCT ALL , .");
      is_used |= has_star || sql_is_name(sql, i, name);
    }
    if (is_used) buffer_printf(output, "%s%s", output->size ? ", " : "", name);
  }
  sqlite3_finalize(all);
  return has_star;
}

static bool is_virtual(const TextJoin *join, TableReference table) {
  return sql_is_name(join->sql, table.name,
                     "tokens spellings directives includes macros functions matches");
}

static void reduce_table(const TextJoin *join, TableReference table, SqlRange column,
                         TableReference source, SqlRange value) {
  SqlText *sql = join->sql;
  SCOPED(buffer_free) Buffer columns = {}, condition = {};
  bool is_weighted = sql->tokens[table.name].replacement;
  if (append_used_columns(join, table, &columns) && is_weighted) return;
  buffer_printf(&columns, "%s", is_weighted ? ", measure_0" : "");
  buffer_printf(&condition, "%.*s IN (SELECT DISTINCT %.*s FROM %.*s WHERE 1",
                SQL_SPAN(sql, column), SQL_SPAN(sql, value), SQL_SPAN(sql, source.range));
  append_conjuncts(join, join->conjuncts.count, source, &condition);
  buffer_printf(&condition, ")");
  // WHERE also sees the NULLs that a LEFT JOIN adds for a row that has no match.
  append_conjuncts(join, join->is_left_join ? join->on_count : join->conjuncts.count, table,
                   &condition);
  sql->failed |= columns.failed || condition.failed;
  if (sql->failed) return;
  SqlRange alias = {table.alias, table.alias + 1};
  sql_replace(sql, table.range.begin, "(SELECT %s FROM " SQL_SELF, (const char *)columns.bytes);
  sql_replace(sql, table.range.end - 1, SQL_SELF " WHERE %s LIMIT -1 OFFSET 0) AS %.*s ",
              (const char *)condition.bytes, SQL_SPAN(sql, alias));
  // Otherwise SQLite could exchange the loops, and search the source once for each row.
  if (is_virtual(join, source) && sql_is_name(sql, value.end - 1, "text name"))
    sql_replace(sql, value.begin, " +" SQL_SELF);
}

// Returns true if it reduced `table`, whose searched column is `name`.
static bool try_to_reduce(const TextJoin *join, size_t table_index, const char *name) {
  TableReference table = join->tables[table_index];
  for (size_t i = 0; i < join->conjuncts.count; i++) {
    SqlRange column, value;
    if (!split_equality(join, join->conjuncts.items[i], table, name, &column, &value) ||
        is_expression_of(join, value, table))
      continue;
    for (size_t j = 0; j < join->table_count; j++) {
      // A third table could select a small part of a virtual table, which is large.
      if (j == table_index || (join->table_count > 2 && is_virtual(join, join->tables[j])) ||
          !is_expression_of(join, value, join->tables[j]))
        continue;
      if (!is_searched(join, table, name)) return false;
      reduce_table(join, table, column, join->tables[j], value);
      return true;
    }
  }
  return false;
}

void reduce_text_joins(sqlite3 *db, SqlText *sql, const SelectCore *core) {
  TextJoin join = {db, sql, core, .table_count = 0};
  bool stops_early = select_has_clause(core, CLAUSE_LIMIT) &&
                     !select_has_clause(core, CLAUSE_ORDER) &&
                     !select_has_clause(core, CLAUSE_GROUP);
  if (stops_early || !read_join(&join)) return;
  for (size_t i = join.is_left_join; i < join.table_count; i++)
    for (size_t j = 0; j < COUNT_OF(SEARCHED_COLUMNS); j++)
      if (probe_is_virtual_table(db, sql, join.tables[i].name, SEARCHED_COLUMNS[j][0]) &&
          try_to_reduce(&join, i, SEARCHED_COLUMNS[j][1]))
        return;
}
