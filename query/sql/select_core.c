#include "query/sql/select_core.h"

#include <stdlib.h>

SelectCore select_parse(const SqlText *sql, size_t index) {
  static const char *const KEYWORDS[CLAUSE_COUNT] = {"SELECT", "FROM",   "WHERE", "GROUP",
                                                     "HAVING", "WINDOW", "ORDER", "LIMIT"};
  bool is_compound = sql_is(sql, index - 1, "UNION ALL INTERSECT EXCEPT");
  SqlRange rest = {index, sql->count};
  SelectCore core = {.range = {index, sql_find(sql, rest, ") ; UNION INTERSECT EXCEPT")},
                     .is_distinct = sql_is(sql, index + 1, "DISTINCT"),
                     .is_nested = sql_find(sql, rest, ")") < sql->count};
  if (is_compound) core.range.end = sql_find(sql, core.range, "ORDER LIMIT");
  SqlRange *open = &core.clauses[CLAUSE_RESULTS];
  *open = (SqlRange){index + 1 + sql_is(sql, index + 1, "DISTINCT ALL"), core.range.end};
  for (size_t i = open->begin; i < core.range.end; i = sql_skip(sql, i)) {
    for (SqlRange *next = open + 1; next < core.clauses + CLAUSE_COUNT; next++) {
      if (!sql_is(sql, i, KEYWORDS[next - core.clauses]) || sql_is(sql, i - 1, "DISTINCT ."))
        continue;
      open->end = i;
      open = next;
      *open = (SqlRange){i + 1 + sql_is(sql, i, "GROUP ORDER"), core.range.end};
    }
  }
  return core;
}

SqlRange sql_take_item(const SqlText *sql, SqlRange *list) {
  SqlRange item = {list->begin, sql_find(sql, *list, ",")};
  list->begin = min_size(item.end + 1, list->end);
  return item;
}

SqlRange select_strip_alias(const SqlText *sql, SqlRange result) {
  size_t last = result.end - 1;
  SqlTokenType type = sql_get_token(sql, last).type;
  if (last <= result.begin || type == SQL_SYMBOL || type == SQL_NUMBER ||
      sql_is(sql, last, "END NULL ISNULL NOTNULL"))
    return result;
  if (sql_is(sql, last - 1, "AS")) return (SqlRange){result.begin, last - 1};
  bool follows_operator =
      sql->tokens[last - 1].type == SQL_SYMBOL
          ? !sql_is(sql, last - 1, ")")
          : sql_is(sql, last - 1,
                   "AND OR NOT IS IN LIKE GLOB REGEXP MATCH ESCAPE COLLATE OVER FROM");
  return follows_operator ? result : (SqlRange){result.begin, last};
}

SqlRange select_resolve_term(const SqlText *sql, const SelectCore *core, SqlRange term) {
  if (term.end != term.begin + 1) return term;
  SqlTokenType type = sql->tokens[term.begin].type;
  char *end = nullptr;
  uint64_t number = strtoull(sql->bytes + sql->tokens[term.begin].begin, &end, 10);
  bool is_number = type == SQL_NUMBER && end == sql->bytes + sql->tokens[term.begin].end;
  SqlRange results = core->clauses[CLAUSE_RESULTS];
  for (uint64_t position = 1; results.begin < results.end; position++) {
    SqlRange result = sql_take_item(sql, &results), expression = select_strip_alias(sql, result);
    if (sql_is(sql, result.end - 1, "*")) break;
    if (is_number ? number == position
                  : type != SQL_STRING && expression.end < result.end &&
                        sql_equals_name(sql, result.end - 1, sql_get_name(sql, term.begin)))
      return expression;
  }
  return term;
}

void select_keep_result_names(SqlText *sql, const SelectCore *core) {
  for (SqlRange list = core->clauses[CLAUSE_RESULTS]; list.begin < list.end;) {
    SqlRange result = sql_take_item(sql, &list);
    bool is_edited = false;
    for (size_t i = result.begin; i < result.end; i++) is_edited |= !!sql->tokens[i].replacement;
    if (!is_edited || select_strip_alias(sql, result).end < result.end) continue;
    size_t last = result.end - 1;
    if (last == result.begin || (last == result.begin + 2 && sql_is(sql, last - 1, "."))) {
      SqlRange column = {last, last + 1};
      sql_replace(sql, last, SQL_SELF " AS %.*s ", SQL_SPAN(sql, column));
      continue;
    }
    // SQLite's name for it extends to the next token, less any whitespace.
    size_t begin = sql->tokens[result.begin].begin, end = sql->tokens[result.end].begin;
    while (strchr(" \t\n\f\r", sql->bytes[end - 1])) end--;
    Buffer name = {};
    for (size_t i = begin; i < end; i++) {
      buffer_append(&name, sql->bytes + i, 1);
      if (sql->bytes[i] == '"') buffer_append(&name, "\"", 1);
    }
    sql->failed |= name.failed;
    sql_replace(sql, result.end - 1, SQL_SELF " AS \"%.*s\" ", (int)name.size, name.bytes);
    buffer_free(&name);
  }
}

bool select_take_table(const SqlText *sql, SqlRange *from, TableReference *table) {
  if (from->begin >= from->end) return false;
  size_t name = from->begin + (sql_is(sql, from->begin + 1, ".") ? 2 : 0);
  size_t end = sql_skip(sql, name);
  if (sql_is(sql, end, "(")) end = sql_skip(sql, end);
  size_t alias = sql_is(sql, end, "AS") ? end + 1 : sql_is_alias(sql, end) ? end : name;
  *table = (TableReference){name, alias, {from->begin, alias == name ? end : alias + 1}, {}};
  end = sql_find(sql, (SqlRange){table->range.end, from->end}, ", JOIN LEFT INNER CROSS");
  size_t keyword = sql_find(sql, (SqlRange){table->range.end, end}, "ON");
  if (keyword < end) table->condition = (SqlRange){keyword + 1, end};
  from->begin = min_size(sql_find(sql, *from, ", JOIN") + 1, from->end);
  return true;
}

// Returns the first `AND` of `condition` that is not part of a BETWEEN or a CASE, or its end. A
// condition that has an OR has none.
static size_t find_conjunction(const SqlText *sql, SqlRange condition) {
  size_t first = condition.end, case_depth = 0, between_count = 0;
  for (size_t i = condition.begin; i < condition.end; i = sql_skip(sql, i)) {
    case_depth += sql_is(sql, i, "CASE");
    case_depth -= case_depth && sql_is(sql, i, "END") && !sql_is(sql, i - 1, ".");
    if (case_depth) continue;
    if (sql_is(sql, i, "OR")) return condition.end;
    between_count += sql_is(sql, i, "BETWEEN");
    if (sql_is(sql, i, "AND") && !between_count) first = min_size(first, i);
    between_count -= between_count && sql_is(sql, i, "AND");
  }
  return first;
}

void conjuncts_add(Conjuncts *conjuncts, const SqlText *sql, SqlRange condition) {
  for (size_t end; condition.begin < condition.end && !conjuncts->is_truncated;
       condition.begin = end + 1) {
    end = find_conjunction(sql, condition);
    if (sql_is(sql, condition.begin, "(") && sql_skip(sql, condition.begin) == end &&
        !sql_is_subquery(sql, condition.begin))
      conjuncts_add(conjuncts, sql, sql_get_contents(sql, condition.begin));
    else if (conjuncts->count < MAX_CONJUNCTS)
      conjuncts->items[conjuncts->count++] = (SqlRange){condition.begin, end};
    else
      conjuncts->is_truncated = true;
  }
}
