#include "query/sql/weighting.h"

#include "query/sql/derivation.h"
#include "query/sql/probe.h"
#include "query/sql/sql_call.h"
#include "query/sql/token_groups.h"

enum {
  POSITION_COLUMNS =
      1 << TOKEN_SEQ | 1 << TOKEN_START | 1 << TOKEN_LINE | 1 << TOKEN_PARENT | 1 << TOKEN_PARTNER,
};

typedef struct {
  size_t index; // of its name
  SqlCall call;
  int measure; // the index of the measure that replaces its argument, or -1
} AggregateCall;

// The masks have a bit for each column of a request. They may include columns of other tables.
typedef struct {
  sqlite3 *db;
  SqlText *sql;
  const SelectCore *core;
  TableReference table;
  bool is_join, has_window, is_derived;
  AggregateCall *calls;
  size_t call_count, call_capacity;
  ColumnMask bare_columns;     // named outside FROM, WHERE and the aggregate calls
  ColumnMask group_columns;    // the GROUP BY terms that are plain columns
  ColumnMask residual_columns; // those that SQLite reads to evaluate WHERE
  ColumnMask key_columns;      // those that SQLite reads in all, once the measures are chosen
  bool groups_by_expression;
  bool has_residual_condition; // SQLite may reject rows that the table returns
  bool is_ungrouped;           // GROUP BY is removed, and each aggregate becomes its measure
  AggregateRequest request;    // only the parts that group_argument.h lists
} Weighting;

static void free_weighting(Weighting *self) { free(self->calls); }

static ColumnMask get_named_columns(const SqlText *sql, SqlRange range) {
  ColumnMask columns = 0;
  for (size_t i = range.begin; i < range.end; i++) {
    int column = sql_is(sql, i - 1, "AS") ? -1 : sql_find_token_column(sql, i);
    if (column >= 0) columns |= get_column_bit((size_t)column);
  }
  return columns;
}

// Returns the column of the table that is all of `range`, or -1.
static int get_plain_column(const Weighting *self, SqlRange range) {
  const SqlText *sql = self->sql;
  size_t derived_name = self->is_derived ? find_derived_column(sql, range) : SIZE_MAX;
  if (derived_name != SIZE_MAX) return sql_find_token_column(sql, derived_name);
  bool is_qualified = range.end == range.begin + 3 && sql_is(sql, range.begin + 1, ".") &&
                      sql_equals_name(sql, range.begin, sql_get_name(sql, self->table.alias));
  int column =
      is_qualified || range.end == range.begin + 1 ? sql_find_token_column(sql, range.end - 1) : -1;
  return column < PUBLIC_COLUMN_COUNT ? column : -1;
}

static bool find_tokens_table(Weighting *self) {
  const SqlText *sql = self->sql;
  SqlRange from = self->core->clauses[CLAUSE_FROM];
  if (sql_find(sql, from, "RIGHT FULL") < from.end) return false;
  size_t table_count = 0, match_count = 0;
  for (TableReference table; select_take_table(sql, &from, &table); table_count++) {
    self->is_derived = is_derived_table(sql, table);
    if (!self->is_derived && !probe_is_virtual_table(self->db, sql, table.name, "tokens")) continue;
    self->table = table;
    match_count++;
  }
  self->is_join = table_count > 1;
  return match_count == 1;
}

static bool has_only_known_calls(const SqlText *sql, SqlRange range) {
  for (size_t i = range.begin; i < range.end; i++)
    if (sql_parse_call(sql, i).kind == CALL_UNKNOWN || sql_is_name(sql, i, "row_weight"))
      return false;
  return true;
}

// An aggregate in a correlated subquery may belong to the enclosing SELECT.
static bool owns_its_aggregates(const Weighting *self, SqlRange subquery) {
  for (size_t i = subquery.begin; i < subquery.end; i++)
    if (sql_parse_call(self->sql, i).kind >= CALL_COUNT)
      return probe_is_valid(probe_prepare(self->db, "%.*s", SQL_SPAN(self->sql, subquery)));
  return true;
}

// Conversely, an aggregate that names only outer columns belongs to an enclosing SELECT.
static bool is_own_aggregate(const Weighting *self, size_t index, SqlCall call) {
  SqlRange range = {index, call.end};
  return !self->core->is_nested ||
         probe_is_valid(probe_prepare(self->db, "SELECT %.*s FROM %.*s", SQL_SPAN(self->sql, range),
                                      SQL_SPAN(self->sql, self->table.range)));
}

// Collects the aggregate calls and bare columns of `range`. False if it cannot be weighted.
static bool read_expressions(Weighting *self, SqlRange range) {
  const SqlText *sql = self->sql;
  for (size_t i = range.begin, end; i < range.end; i = end) {
    SqlCall call = sql_parse_call(sql, i);
    self->has_window |= call.kind == CALL_WINDOW;
    if (call.kind >= CALL_COUNT) {
      if (!is_own_aggregate(self, i, call) ||
          !ARRAY_RESERVE(self->calls, self->call_capacity, self->call_count + 1))
        return false;
      self->calls[self->call_count++] = (AggregateCall){i, call, -1};
      end = call.end;
      continue;
    }
    bool is_subquery = sql_is_subquery(sql, i);
    if (is_subquery && !owns_its_aggregates(self, sql_get_contents(sql, i))) return false;
    end = is_subquery ? sql_skip(sql, i) : i + 1;
    self->bare_columns |= get_named_columns(sql, (SqlRange){i, end});
    if (sql_is(sql, i, "*") && sql_is(sql, i - 1, "SELECT DISTINCT ALL , ."))
      self->bare_columns |= ALL_PUBLIC_COLUMNS;
  }
  return true;
}

// Returns the column by which `term` of `clause` groups or sorts, or -1. In GROUP BY, unlike ORDER
// BY, a column takes precedence over an alias.
static int get_term_column(const Weighting *self, SelectClause clause, SqlRange term) {
  int column = clause == CLAUSE_GROUP ? get_plain_column(self, term) : -1;
  return column >= 0 ? column
                     : get_plain_column(self, select_resolve_term(self->sql, self->core, term));
}

// Removes the first term from `terms`, and returns it without its direction.
static SqlRange take_term(const SqlText *sql, SqlRange *terms) {
  SqlRange term = sql_take_item(sql, terms);
  term.end -= sql_is(sql, term.end - 1, "ASC DESC");
  return term;
}

// Returns the columns of `terms`, and sets `has_expression` if one is no column.
static ColumnMask get_term_columns(const Weighting *self, SqlRange terms, SelectClause clause,
                                   bool *has_expression) {
  ColumnMask columns = 0;
  while (terms.begin < terms.end) {
    int column = get_term_column(self, clause, take_term(self->sql, &terms));
    *has_expression |= column < 0;
    if (column >= 0) columns |= get_column_bit((size_t)column);
  }
  return columns;
}

// SQLite lets a table sort only by plain columns.
static void unwrap_derived_terms(const Weighting *self, SelectClause clause) {
  SqlRange alias = {self->table.alias, self->table.alias + 1};
  for (SqlRange terms = self->core->clauses[clause]; terms.begin < terms.end;) {
    SqlRange term = take_term(self->sql, &terms);
    int column = get_term_column(self, clause, term);
    if (column < FIRST_NUMBER_COLUMN) continue;
    sql_erase(self->sql, term);
    sql_replace(self->sql, term.begin, " %.*s.%s ", SQL_SPAN(self->sql, alias),
                get_derived_column_name((unsigned)column));
  }
}

// SQLite reads a quoted name that it cannot resolve, such as a result's alias, as a string.
static bool has_unknown_quoted_name(const SqlText *sql, SqlRange range) {
  for (size_t i = range.begin; i < range.end; i++)
    if (sql->tokens[i].type == SQL_QUOTED && !sql_is(sql, i + 1, ".") &&
        sql_find_token_column(sql, i) < 0)
      return true;
  return false;
}

// Reads the VColumn instructions of the WHERE clause alone. The others' terms are pushed down.
static void find_residual_columns(Weighting *self) {
  enum { OPCODE = 1, SECOND_OPERAND = 3 };
  SqlRange where = self->core->clauses[CLAUSE_WHERE];
  if (where.begin == where.end) return;
  sqlite3_stmt *program =
      probe_prepare(self->db, "EXPLAIN SELECT 1 FROM %.*s WHERE %.*s",
                    SQL_SPAN(self->sql, self->table.range), SQL_SPAN(self->sql, where));
  ColumnMask columns = program && !has_unknown_quoted_name(self->sql, where) ? 0 : UINT64_MAX;
  while (program && sqlite3_step(program) == SQLITE_ROW) {
    if (sqlite3_stricmp((const char *)sqlite3_column_text(program, OPCODE), "VColumn")) continue;
    int column = sqlite3_column_int(program, SECOND_OPERAND);
    columns |= column == COLUMN_ROW_KEY || column == COLUMN_WEIGHT ? UINT64_MAX
                                                                   : get_column_bit((size_t)column);
  }
  if (sqlite3_finalize(program) != SQLITE_OK) columns = UINT64_MAX;
  self->has_residual_condition = columns;
  self->residual_columns = columns & get_named_columns(self->sql, where);
}

// The columns that have one value in each group.
static ColumnMask get_fixed_columns(const Weighting *self) {
  return self->group_columns |
         (self->group_columns >> TOKEN_FILE_ID & 1 ? FILE_INPUTS & ALL_PUBLIC_COLUMNS : 0);
}

// Whether every row that the table returns is a whole group.
static bool has_whole_groups(const Weighting *self) {
  return !self->groups_by_expression && !(self->key_columns & ~get_fixed_columns(self));
}

// Returns the measure that could replace the argument of `aggregate`; MEASURE_COUNT if none could.
static Measure get_measure(const Weighting *self, const AggregateCall *aggregate) {
  int column = get_plain_column(self, aggregate->call.arguments);
  // Bare columns come from the row of the minimum or maximum.
  bool has_bare_columns = self->bare_columns & ~get_fixed_columns(self);
  MeasureKind kind = MEASURE_COUNT;
  switch (aggregate->call.kind) {
  case CALL_SUM:
  case CALL_AVG: kind = MEASURE_SUM; break;
  case CALL_MIN: kind = has_bare_columns ? kind : MEASURE_MIN; break;
  case CALL_MAX: kind = has_bare_columns ? kind : MEASURE_MAX; break;
  case CALL_DISTINCT:
    kind = sql_is(self->sql, aggregate->index, "count") ? MEASURE_DISTINCT : kind;
    break;
  default: break;
  }
  return column < 0 ? (Measure){} : (Measure){kind, .column = (unsigned)column};
}

static void choose_measures(Weighting *self, bool allows_distinct) {
  self->request = (AggregateRequest){MERGE_STABLE, .measure_count = 1};
  self->key_columns = self->bare_columns | self->residual_columns;
  for (size_t i = 0; i < self->call_count; i++) {
    AggregateCall *aggregate = &self->calls[i];
    Measure measure = get_measure(self, aggregate);
    bool is_allowed =
        measure.kind != MEASURE_COUNT && (allows_distinct || measure.kind != MEASURE_DISTINCT);
    aggregate->measure =
        is_allowed ? request_add_measure(&self->request, measure.kind, measure.column) : -1;
    SqlRange arguments = aggregate->call.arguments;
    size_t first = aggregate->measure < 0 ? arguments.begin : arguments.end;
    self->key_columns |= get_named_columns(self->sql, (SqlRange){first, aggregate->call.end});
  }
}

static bool is_row_count(const SqlText *sql, SqlCall call) {
  size_t size = call.arguments.end - call.arguments.begin;
  return call.kind == CALL_COUNT &&
         (size == 0 || (size == 1 && (sql_is(sql, call.arguments.begin, "*") ||
                                      sql->tokens[call.arguments.begin].type == SQL_NUMBER)));
}

// Whether no result depends on the order of the rows within a group.
static bool ignores_row_order(const Weighting *self) {
  for (size_t i = 0; i < self->call_count; i++) {
    AggregateCall aggregate = self->calls[i];
    if (aggregate.measure < 0 && aggregate.call.kind >= CALL_MIN &&
        !sql_is(self->sql, aggregate.index, "count"))
      return false;
  }
  return !self->groups_by_expression && !(self->bare_columns & ~get_fixed_columns(self));
}

// Returns false unless token `index` is a decimal integer of at most 32 bits.
static bool read_literal(const SqlText *sql, size_t index, uint64_t *value) {
  char *end;
  *value = strtoull(sql->bytes + sql->tokens[index].begin, &end, 10);
  return end == sql->bytes + sql->tokens[index].end && *value <= UINT32_MAX;
}

// Returns the number of rows that LIMIT and OFFSET consume, or 0 unless they are literals.
static uint64_t get_row_limit(const SqlText *sql, SqlRange limit) {
  uint64_t total = 0;
  for (size_t i = limit.begin; i < limit.end; i += 2) {
    uint64_t number;
    if (!read_literal(sql, i, &number) || (i + 1 < limit.end && !sql_is(sql, i + 1, "OFFSET ,")))
      return 0;
    total += number;
  }
  return total;
}

// Returns the measure that is the value of `expression` for a whole group, or -1.
static int find_measure(const Weighting *self, SqlRange expression) {
  for (size_t i = 0; i < self->call_count; i++) {
    AggregateCall aggregate = self->calls[i];
    if (aggregate.index == expression.begin && aggregate.call.arguments.end + 1 == expression.end &&
        aggregate.call.kind != CALL_AVG)
      return is_row_count(self->sql, aggregate.call) ? 0 : aggregate.measure;
  }
  return -1;
}

// Bounds a measure if `condition` compares it with a literal, as `count(*) > 10` does.
static bool add_measure_bound(Weighting *self, SqlRange condition) {
  const SqlText *sql = self->sql;
  size_t symbol = sql_find(sql, condition, "< > ="), literal = condition.end - 1;
  SqlRange operand = {condition.begin, symbol};
  if (operand.end == operand.begin + 1 && sql->tokens[operand.begin].type == SQL_WORD &&
      sql_find_token_column(sql, operand.begin) < 0 && !sql_is(sql, operand.begin, "row_key"))
    operand = select_resolve_term(sql, self->core, operand);
  int index = find_measure(self, operand);
  bool has_equals = sql_is(sql, literal - 1, "=");
  uint64_t value;
  if (index < 0 || literal <= symbol || literal > symbol + 1 + has_equals ||
      !read_literal(sql, literal, &value))
    return false;
  Measure *measure = &self->request.measures[index];
  if (!sql_is(sql, symbol, "<")) measure->min = max_size(measure->min, value + !has_equals);
  if (!sql_is(sql, symbol, ">")) // 0 is no limit, so subtracting 1 makes it the greatest
    measure->limit = min_size(measure->limit - 1, value + has_equals - 1) + 1;
  return value + has_equals > 0 || sql_is(sql, symbol, ">");
}

// Lets the table omit the groups that HAVING rejects. Returns true if it will omit them all.
static bool choose_measure_bounds(Weighting *self) {
  Conjuncts conditions = {};
  conjuncts_add(&conditions, self->sql, self->core->clauses[CLAUSE_HAVING]);
  bool is_exact = !conditions.is_truncated;
  for (size_t i = 0; i < conditions.count; i++)
    is_exact &= add_measure_bound(self, conditions.items[i]);
  return is_exact;
}

// Under `ORDER BY count(*) DESC LIMIT n`, the table omits groups that n others exceed.
static void choose_top_count(Weighting *self) {
  const SelectCore *core = self->core;
  SqlRange terms = core->clauses[CLAUSE_ORDER], term = take_term(self->sql, &terms);
  int measure = find_measure(self, select_resolve_term(self->sql, core, term));
  uint64_t count = get_row_limit(self->sql, core->clauses[CLAUSE_LIMIT]);
  if (self->has_residual_condition || self->has_window || core->is_distinct || measure < 0 ||
      count > MAX_TOP_COUNT || !select_has_clause(core, CLAUSE_ORDER))
    return;
  self->request.top_count = count;
  self->request.top_measure = (size_t)measure;
  self->request.is_top_ascending = !sql_is(self->sql, term.end, "DESC");
}

// If each row is a whole group and has every aggregate's value, SQLite need not group them again.
// GROUP BY then becomes ORDER BY, which gives the same order.
static void remove_grouping(Weighting *self) {
  const SelectCore *core = self->core;
  SqlText *sql = self->sql;
  bool has_order = select_has_clause(core, CLAUSE_ORDER);
  bool is_compound = sql_is(sql, core->range.begin - 1, "UNION ALL INTERSECT EXCEPT") ||
                     sql_is(sql, core->range.end, "UNION INTERSECT EXCEPT");
  // The terms of GROUP BY are resolved as those of the ORDER BY that they become.
  bool has_expression = false;
  SqlRange terms = core->clauses[has_order ? CLAUSE_ORDER : CLAUSE_GROUP];
  ColumnMask sorted_columns = get_term_columns(self, terms, CLAUSE_ORDER, &has_expression);
  if (self->has_window || core->is_nested || core->is_distinct || is_compound ||
      select_has_clause(core, CLAUSE_HAVING) || has_expression ||
      sorted_columns != self->group_columns)
    return;
  for (size_t i = 0; i < self->call_count; i++) {
    AggregateCall aggregate = self->calls[i];
    if ((aggregate.measure < 0 && !is_row_count(sql, aggregate.call)) ||
        aggregate.call.end > aggregate.call.arguments.end + 1 ||
        sql_is(sql, aggregate.index, "total"))
      return;
  }
  self->is_ungrouped = true;
  SqlRange group = core->clauses[CLAUSE_GROUP];
  if (has_order) sql_erase(sql, (SqlRange){group.begin - 2, group.end});
  if (!has_order) sql_replace(sql, group.begin - 2, "ORDER");
}

static void edit_call(Weighting *self, AggregateCall aggregate, const char *alias,
                      const char *weight) {
  SqlText *sql = self->sql;
  SqlCall call = aggregate.call;
  size_t open = aggregate.index + 1, close = call.arguments.end;
  bool counts_rows = is_row_count(sql, call);
  if (counts_rows || aggregate.measure >= 0) sql_erase(sql, (SqlRange){open + 1, close});
  if (aggregate.measure >= 0) {
    sql_replace(sql, open, "(%s.measure_%d", alias, aggregate.measure);
  } else if (call.kind == CALL_COUNT) {
    sql_replace(sql, open, "(%s%s", weight, counts_rows ? "" : ", ");
  } else if (call.kind == CALL_SUM || call.kind == CALL_AVG) {
    sql_replace(sql, open, "(%s * (", weight);
    sql_replace(sql, close, "))");
  }
  if (self->is_ungrouped) {
    sql_replace(sql, aggregate.index, " ");
    sql_replace(sql, open, "(+%s.measure_%d", alias, counts_rows ? 0 : aggregate.measure);
    if (call.kind == CALL_AVG) sql_replace(sql, close, " * 1.0 / %s)", weight);
  } else if (call.kind == CALL_AVG) {
    sql_replace(sql, aggregate.index, "lexmill_avg");
    sql_replace(sql, close, "%s, %s)", aggregate.measure < 0 ? ")" : "", weight);
  } else if (call.kind == CALL_COUNT || (call.kind == CALL_DISTINCT && aggregate.measure >= 0)) {
    sql_replace(sql, aggregate.index, "lexmill_count");
  }
}

static void edit_select(Weighting *self, ColumnMask ignored_columns) {
  SqlText *sql = self->sql;
  TableReference table = self->table;
  SqlRange alias_range = {table.alias, table.alias + 1};
  const char *alias = arena_printf(&sql->replacements, "%.*s", SQL_SPAN(sql, alias_range));
  // The weight is NULL in a row that a LEFT JOIN adds.
  const char *weight =
      alias ? arena_printf(&sql->replacements, "%s%s.measure_0%s", self->is_join ? "coalesce(" : "",
                           alias, self->is_join ? ", 1)" : "")
            : nullptr;
  SCOPED(buffer_free) Buffer argument = {};
  group_argument_format(&self->request, ignored_columns, &argument);
  sql->failed |= !weight || argument.failed;
  if (sql->failed) return;
  for (size_t i = 0; i < self->call_count; i++) edit_call(self, self->calls[i], alias, weight);
  if (self->is_derived) {
    Text formulas = sql_get_name(sql, table.name + 2);
    sql_replace(sql, table.name + 2, "'%s%.*s'", (const char *)argument.bytes, (int)formulas.size,
                formulas.bytes);
  } else {
    sql_replace(sql, table.name, " lexmill_groups('%s')%s ", (const char *)argument.bytes,
                table.alias == table.name ? " AS tokens" : "");
  }
}

// A few rows are cheaper to read as they are: a lookup by position, or the first rows of a scan.
static bool reads_few_rows(const Weighting *self, bool is_aggregate) {
  const SelectCore *core = self->core;
  ColumnMask columns = get_named_columns(self->sql, core->clauses[CLAUSE_FROM]) |
                       get_named_columns(self->sql, core->clauses[CLAUSE_WHERE]);
  if ((self->is_join || core->is_nested) && columns & 1 << TOKEN_FILE_ID &&
      columns & POSITION_COLUMNS)
    return true;
  return select_has_clause(core, CLAUSE_LIMIT) && !select_has_clause(core, CLAUSE_ORDER) &&
         (!is_aggregate || self->group_columns == 1 << TOKEN_FILE_ID);
}

bool apply_row_weights(sqlite3 *db, SqlText *sql, const SelectCore *core) {
  SCOPED(free_weighting)
  Weighting self = {db, sql, core, .request = {MERGE_STABLE, .measure_count = 1}};
  if (!has_only_known_calls(sql, core->range) || !find_tokens_table(&self)) return false;
  for (SelectClause clause = 0; clause < CLAUSE_LIMIT; clause++)
    if (clause != CLAUSE_FROM && clause != CLAUSE_WHERE &&
        !read_expressions(&self, core->clauses[clause]))
      return false;
  self.group_columns = get_term_columns(&self, core->clauses[CLAUSE_GROUP], CLAUSE_GROUP,
                                        &self.groups_by_expression);
  bool is_aggregate = self.call_count || select_has_clause(core, CLAUSE_GROUP);
  if (!(is_aggregate || (core->is_distinct && !self.has_window)) ||
      reads_few_rows(&self, is_aggregate))
    return false;
  if (!self.is_join) {
    find_residual_columns(&self);
    choose_measures(&self, true);
    if (!has_whole_groups(&self)) choose_measures(&self, false);
    if (is_aggregate && ignores_row_order(&self)) self.request.mode = MERGE_ALL;
    unwrap_derived_terms(&self, CLAUSE_GROUP);
    unwrap_derived_terms(&self, CLAUSE_ORDER);
  }
  if (!self.is_join && self.group_columns && has_whole_groups(&self)) {
    self.request.mode = MERGE_ALL;
    if (choose_measure_bounds(&self)) choose_top_count(&self);
    remove_grouping(&self);
  }
  edit_select(&self, self.is_join ? 0 : ~self.key_columns);
  return true;
}
