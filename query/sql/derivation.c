#include "query/sql/derivation.h"

#include "query/sql/file_join.h"
#include "query/sql/formula_type.h"
#include "query/sql/group_argument.h"
#include "query/sql/probe.h"
#include "query/sql/sql_call.h"

typedef struct {
  sqlite3 *db;
  SqlText *sql;
  const SelectCore *core;
  FileJoin join;
  FormulaParser parser;
  const char *alias;                           // of `tokens`
  const char *definitions[GROUP_COLUMN_COUNT]; // each as it is written in the argument's literal
  bool failed;
} Derivation;

static void free_derivation(Derivation *self) { formula_parser_free(&self->parser); }

static int resolve_input(const void *join, const SqlText *sql, SqlRange reference) {
  return file_join_resolve(join, sql, reference, &(JoinedTable){JOINED_TOKENS});
}

// Equal expressions have equal definitions, whatever their spacing, case and qualifiers.
static void format_definition(const Derivation *self, SqlRange range, Buffer *definition) {
  const SqlText *sql = self->sql;
  for (size_t i = range.begin; i < range.end; i++) {
    SqlRange reference = sql_get_reference(sql, i);
    int input = sql_is(sql, i + 1, "(") ? -1 : resolve_input(&self->join, sql, reference);
    if (input >= 0) {
      group_argument_append_input((unsigned)input, definition);
      i = reference.end - 1;
      continue;
    }
    SqlToken token = sql->tokens[i];
    bool continues_operator = sql_is(sql, i - 1, "< > = ! |") && sql_is(sql, i, "> = |");
    if (!continues_operator) buffer_append_string(definition, " ");
    for (const char *byte = sql->bytes + token.begin; byte < sql->bytes + token.end; byte++) {
      char folded = *byte;
      if (token.type == SQL_WORD && folded >= 'A' && folded <= 'Z') folded |= 0x20;
      buffer_append(definition, (char[]){folded, folded}, folded == '\'' ? 2 : 1);
    }
  }
}

// Returns the column from `first_column` that has the definition `range`, or 0. If none has it and
// `may_define`, the first unused one of that class gets it.
static unsigned find_column(Derivation *self, SqlRange range, unsigned first_column,
                            bool may_define) {
  SCOPED(buffer_free) Buffer definition = {};
  format_definition(self, range, &definition);
  const char *text = definition.failed
                         ? nullptr
                         : arena_copy(&self->sql->replacements, definition.bytes, definition.size);
  for (unsigned column = first_column; text && column < get_column_class_end(first_column);
       column++) {
    if (may_define && !self->definitions[column]) self->definitions[column] = text;
    if (self->definitions[column] && strcmp(self->definitions[column], text) == 0) return column;
  }
  return 0;
}

static void replace_input(Derivation *self, const Formula *node) {
  SqlRange range = {node->begin, node->end};
  JoinedTable table = JOINED_TOKENS;
  int input = file_join_resolve(&self->join, self->sql, range, &table);
  if (table == JOINED_TOKENS) return;
  sql_erase(self->sql, range);
  if (input < FIRST_ATTRIBUTE) {
    sql_replace(self->sql, range.begin, " %s.%s ", self->alias, TOKEN_COLUMN_NAMES[input]);
    return;
  }
  unsigned column = find_column(self, range, formula_get_column_class(node), true);
  self->failed |= !column;
  if (column)
    sql_replace(self->sql, range.begin, " CAST(%s.%s AS %s) ", self->alias,
                get_derived_column_name(column), node->type == SCALAR_TEXT ? "TEXT" : "INTEGER");
}

// Replaces the largest parts of `node` that can be derived columns. Unless `may_define`, it
// replaces only those that already are, since any other would be a needless key.
static void replace_parts(Derivation *self, const Formula *node, bool may_define) {
  if (node->kind == FORMULA_INPUT) {
    replace_input(self, node);
    return;
  }
  SqlRange range = {node->begin, node->end};
  unsigned column = node->is_implicit ? 0 : formula_get_column_class(node);
  if (column) column = find_column(self, range, column, may_define);
  if (column) {
    sql_erase(self->sql, range);
    sql_replace(self->sql, range.begin, " (+%s.%s) ", self->alias, get_derived_column_name(column));
    return;
  }
  SqlCall call = sql_parse_call(self->sql, node->begin);
  may_define |= call.kind >= CALL_COUNT && call.end == node->end;
  for (const Formula *operand = node->operands; operand; operand = operand->next)
    replace_parts(self, operand, may_define);
}

// Replaces the columns of `files` and `packages` that replace_parts did not reach.
static void replace_joined_columns(Derivation *self, SqlRange range) {
  const SqlText *sql = self->sql;
  for (size_t i = range.begin, end; self->join.is_join && i < range.end; i = end) {
    SqlRange reference = sql_get_reference(sql, i);
    end = sql_is_subquery(sql, i) ? sql_skip(sql, i) : reference.end;
    if (sql->tokens[i].replacement || sql_is(sql, i - 1, "AS OVER") || sql_is(sql, end, "(") ||
        resolve_input(&self->join, sql, reference) < 0)
      continue;
    const Formula *node = formula_parse(&self->parser, reference);
    self->failed |= !node;
    if (node) replace_input(self, node);
  }
}

static void rewrite_expression(Derivation *self, SqlRange range, bool may_define) {
  const Formula *formula = formula_parse(&self->parser, range);
  if (formula) replace_parts(self, formula, may_define);
  replace_joined_columns(self, range);
}

static bool is_token_input(const Formula *node) {
  return node && node->kind == FORMULA_INPUT && !(node->inputs >> FIRST_ATTRIBUTE);
}

// Whether a plan takes `condition` as a term, and SQLite does not evaluate it again.
static bool is_exact_term(const Formula *condition) {
  const Formula *operand = condition->operands;
  if (condition->kind == FORMULA_IN)
    return is_token_input(operand) && operand->inputs == 1 << TOKEN_FILE_ID;
  if (condition->kind == FORMULA_BETWEEN)
    return is_token_input(operand) && operand->type == SCALAR_INTEGER &&
           operand->next->kind == FORMULA_CONSTANT && operand->next->next->kind == FORMULA_CONSTANT;
  Scalar literal;
  if (condition->kind != FORMULA_COMPARE ||
      !is_token_input(formula_split_comparison(condition, &literal)))
    return false;
  return literal.type == SCALAR_TEXT ? condition->orders == ORDER_EQUAL
                                     : condition->orders != (ORDER_LESS | ORDER_GREATER);
}

// Makes `range` a condition of the table, or else appends it to `where`.
static void rewrite_condition(Derivation *self, SqlRange range, Buffer *where) {
  const Formula *formula = formula_parse(&self->parser, range);
  bool is_exact = formula && is_exact_term(formula);
  if (formula && !is_exact && formula->type == SCALAR_INTEGER && formula_has_one_source(formula) &&
      find_column(self, range, FIRST_CONDITION_COLUMN, true))
    return;
  rewrite_expression(self, range, !is_exact);
  buffer_append_string(where, where->size ? " AND (" : " WHERE (");
  sql_render_range(self->sql, range, where);
  buffer_append_string(where, ")");
}

static void rewrite_results(Derivation *self) {
  const SelectCore *core = self->core;
  bool are_keys = core->is_distinct && !select_has_clause(core, CLAUSE_GROUP);
  for (SqlRange results = core->clauses[CLAUSE_RESULTS]; results.begin < results.end;)
    rewrite_expression(self, select_strip_alias(self->sql, sql_take_item(self->sql, &results)),
                       are_keys);
}

// In GROUP BY a column takes precedence over an alias, and in ORDER BY an alias does.
static void rewrite_terms(Derivation *self, SelectClause clause) {
  const SqlText *sql = self->sql;
  for (SqlRange terms = self->core->clauses[clause]; terms.begin < terms.end;) {
    SqlRange term = sql_take_item(sql, &terms);
    if (sql_is(sql, term.end - 2, "NULLS")) term.end -= 2;
    term.end -= sql_is(sql, term.end - 1, "ASC DESC");
    while (sql_is(sql, term.begin, "(") && sql_skip(sql, term.begin) == term.end &&
           !sql_is_subquery(sql, term.begin))
      term = sql_get_contents(sql, term.begin);
    SqlRange result = select_resolve_term(sql, self->core, term);
    if (clause == CLAUSE_GROUP)
      rewrite_expression(self, resolve_input(&self->join, sql, term) < 0 ? result : term, true);
    else if (result.begin == term.begin)
      rewrite_expression(self, term, false);
  }
}

// Whether the columns of `files` and `packages` occur only where they can be replaced.
static bool can_remove_join(const Derivation *self) {
  const SqlText *sql = self->sql;
  SqlRange range = self->core->range;
  for (size_t i = range.begin; i < range.end; i++) {
    if (sql_is(sql, i, "*") && sql_is(sql, i - 1, "SELECT DISTINCT ALL , .")) return false;
    if (sql_is_name(sql, i, "rowid oid _rowid_")) return false;
    if (!sql_is_subquery(sql, i)) continue;
    SqlRange subquery = sql_get_contents(sql, i);
    for (; i < subquery.end; i++) // an unknown "name" is a string
      if (sql->tokens[i].type == SQL_QUOTED) return false;
    if (!probe_is_valid(probe_prepare(self->db, "%.*s", SQL_SPAN(sql, subquery)))) return false;
  }
  return !select_has_clause(self->core, CLAUSE_WINDOW);
}

static bool is_summary(const SqlText *sql, const SelectCore *core) {
  bool has_aggregate = false;
  SqlRange results = core->clauses[CLAUSE_RESULTS];
  for (size_t i = results.begin; i < results.end;
       i = sql_is_subquery(sql, i) ? sql_skip(sql, i) : i + 1)
    has_aggregate |= sql_parse_call(sql, i).kind >= CALL_COUNT || sql_is(sql, i, "sum total avg");
  return has_aggregate || core->is_distinct || select_has_clause(core, CLAUSE_GROUP);
}

// A pragma or an extension such as ICU can change these functions.
static bool has_default_functions(sqlite3 *db) {
  sqlite3_stmt *probe = probe_prepare(db, "SELECT 'a' LIKE 'A' AND lower(char(201)) = char(201)");
  bool is_default = probe && sqlite3_step(probe) == SQLITE_ROW && sqlite3_column_int(probe, 0);
  sqlite3_finalize(probe);
  return is_default;
}

// Replaces the FROM and WHERE clauses, unless the SELECT gains nothing.
static void replace_source(Derivation *self, const Buffer *where) {
  SCOPED(buffer_free) Buffer argument = {};
  for (unsigned column = 0; column < GROUP_COLUMN_COUNT; column++)
    if (self->definitions[column])
      buffer_printf(&argument, "; %u%s", column, self->definitions[column]);
  if (!argument.size && !self->join.is_join) return;
  self->failed |= argument.failed || where->failed;
  SqlRange source = self->core->clauses[CLAUSE_FROM];
  if (select_has_clause(self->core, CLAUSE_WHERE))
    source.end = self->core->clauses[CLAUSE_WHERE].end;
  sql_erase(self->sql, source);
  sql_replace(self->sql, source.begin, " lexmill_groups(' %.*s') AS %s%.*s ", (int)argument.size,
              argument.size ? (const char *)argument.bytes : "", self->alias, (int)where->size,
              where->size ? (const char *)where->bytes : "");
}

bool derive_expressions(sqlite3 *db, SqlText *sql, const SelectCore *core) {
  SCOPED(free_derivation) Derivation self = {db, sql, core, .failed = false};
  if (!is_summary(sql, core) || !file_join_read(&self.join, db, sql, core) ||
      (self.join.is_join && !can_remove_join(&self)) || !has_default_functions(db))
    return true;
  self.parser = (FormulaParser){sql, resolve_input, .context = &self.join};
  SqlRange alias = {self.join.aliases[JOINED_TOKENS], self.join.aliases[JOINED_TOKENS] + 1};
  self.alias = arena_printf(&sql->replacements, "%.*s", SQL_SPAN(sql, alias));
  if (!self.alias) return false;
  SCOPED(buffer_free) Buffer where = {};
  rewrite_terms(&self, CLAUSE_GROUP);
  rewrite_results(&self);
  rewrite_expression(&self, core->clauses[CLAUSE_HAVING], false);
  rewrite_terms(&self, CLAUSE_ORDER);
  for (size_t i = 0; i < self.join.conditions.count; i++)
    rewrite_condition(&self, self.join.conditions.items[i], &where);
  replace_source(&self, &where);
  return !self.failed;
}

bool is_derived_table(const SqlText *sql, TableReference table) {
  return sql_is(sql, table.name, "lexmill_groups") && sql_is(sql, table.name + 1, "(") &&
         strncmp(sql->bytes + sql_get_token(sql, table.name + 2).begin, "' ", 2) == 0;
}

size_t find_derived_column(const SqlText *sql, SqlRange range) {
  size_t size = range.end - range.begin, name = range.begin + 4;
  bool is_wrapped = size == 6 ? sql_is(sql, range.begin, "(") && sql_is(sql, range.begin + 1, "+")
                              : size == 8 && sql_is(sql, range.begin, "CAST");
  return is_wrapped && sql_find_token_column(sql, name) >= FIRST_NUMBER_COLUMN ? name : SIZE_MAX;
}
