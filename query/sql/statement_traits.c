#include "query/sql/statement_traits.h"

#include "query/sql/sql_call.h"
#include "query/sql/sqlite_compat.h"
#include "query/sql/tables.h"
#include "store/catalog/database.h"

typedef struct {
  char *schema, *name, *sql; // `sql` is that of a view or trigger, until it is analyzed
} SchemaObject;

typedef struct {
  sqlite3 *db;
  SchemaObject *objects; // the tables and views of every database, after one with an empty name
  size_t count, capacity;
  bool has_same_name_in;
  unsigned traits;
} TraitAnalysis;

static void free_analysis(TraitAnalysis *analysis) {
  for (size_t i = 0; i < analysis->count; i++) {
    free(analysis->objects[i].schema);
    free(analysis->objects[i].name);
    free(analysis->objects[i].sql);
  }
  free(analysis->objects);
}

static Status read_schema(TraitAnalysis *analysis, const char *schema, Message *message) {
  SCOPED(buffer_free) Buffer buffer = {};
  SCOPED(database_release) Database database = {.connection = analysis->db};
  char *sql =
      sqlite3_mprintf("SELECT '', '', 0 UNION ALL SELECT tbl_name, sql, type != 'table' FROM "
                      "\"%w\".sqlite_master WHERE type != 'index'",
                      schema);
  if (sql) buffer_printf(&buffer, "%s", sql);
  sqlite3_free(sql);
  if (!buffer.size) return fail_no_memory(message);
  SCOPED_QUERY query = QUERY(&database, (const char *)buffer.bytes);
  while (query_next(&query)) {
    if (!ARRAY_RESERVE(analysis->objects, analysis->capacity, analysis->count + 1))
      return fail_no_memory(message);
    const char *definition = query_get_text(&query, 1);
    bool is_view = query_get_integer(&query, 2);
    if (strcasestr(definition, "collate")) analysis->traits |= STATEMENT_HAS_COLLATION;
    SchemaObject object = {strdup(schema), strdup(query_get_text(&query, 0)),
                           is_view ? strdup(definition) : nullptr};
    analysis->objects[analysis->count++] = object;
    if (!object.schema || !object.name || (is_view && !object.sql)) return fail_no_memory(message);
  }
  return query_end(&query, message);
}

static bool is_attached(const char *schema) {
  return strcmp(schema, "main") != 0 && strcmp(schema, "temp") != 0;
}

// Whether token `index` is in the position of a table name, or of the schema name before one.
static bool starts_table_name(const SqlText *sql, size_t index) {
  if (sql_is(sql, index - 1, "FROM JOIN IN")) return true;
  if (sql_is(sql, index - 1, "(")) return starts_table_name(sql, index - 1);
  if (!sql_is(sql, index - 1, ",")) return false;
  for (index--; index < sql->count && !sql_is(sql, index, "SELECT BY VALUES SET"); index--) {
    if (sql_is(sql, index, "FROM JOIN")) return true;
    if (sql_is(sql, index, "(")) return starts_table_name(sql, index);
    index = min_size(index, sql_get_token(sql, index).partner);
  }
  return false;
}

// Checks the name at `index`, in a statement whose unqualified names belong to `default_schema`.
static Status analyze_table_name(TraitAnalysis *analysis, const SqlText *sql, size_t index,
                                 const char *default_schema, Message *message) {
  const char *table = nullptr, *schema = nullptr;
  for (size_t i = 0; !table && tables_get_name(i); i++)
    if (sql_is_name(sql, index, tables_get_name(i))) table = tables_get_name(i);
  bool is_qualified = sql_is(sql, index - 1, ".");
  if (!table || !starts_table_name(sql, is_qualified ? index - 2 : index)) return STATUS_OK;
  if (analysis->traits & STATEMENT_READS_VIRTUAL_TABLE) analysis->traits |= STATEMENT_HAS_LOOKUPS;
  analysis->traits |= STATEMENT_READS_VIRTUAL_TABLE;
  for (size_t i = 0; i < analysis->count; i++) {
    const SchemaObject *object = &analysis->objects[i];
    if (is_qualified ? !sql_equals_name(sql, index - 2, text_from_string(object->schema))
                     : strcmp(default_schema, object->schema) != 0)
      continue;
    if (sqlite3_stricmp(object->name, table) == 0) return STATUS_OK;
    schema = object->schema;
  }
  if (!schema || !is_attached(schema)) return STATUS_OK;
  return fail(message, STATUS_USAGE,
              "no such table: %s.%s; only the main database has it. To compare databases, use "
              "'lexmill diff', or attach the output of 'lexmill export'",
              schema, table);
}

// Whether `left` and `right` are lists of column references with pairwise equal column names.
static bool have_same_names(const SqlText *sql, SqlRange left, SqlRange right) {
  for (;; left.begin += 2, right.begin += 2) {
    while (sql_is(sql, left.begin + 1, ".")) left.begin += 2;
    while (sql_is(sql, right.begin + 1, ".")) right.begin += 2;
    if (!sql_equals_name(sql, left.begin, sql_get_name(sql, right.begin))) return false;
    if (left.begin + 1 == left.end) return right.begin + 1 == right.end;
    if (!sql_is(sql, left.begin + 1, ",") || !sql_is(sql, right.begin + 1, ",")) return false;
  }
}

// `index` is the keyword IN. `(package, path) IN (SELECT package, path FROM ...)` compares columns
// of the same type, so it is opaque only if a collation is declared somewhere.
static void analyze_in(TraitAnalysis *analysis, const SqlText *sql, size_t index) {
  bool is_list = sql_is(sql, index + 1, "(") && !sql_is(sql, index + 2, "SELECT VALUES WITH (");
  if (is_list) return;
  size_t last = index - 1 - sql_is(sql, index - 1, "NOT");
  SqlRange left = {last, last + 1};
  if (sql_is(sql, last, ")")) left = sql_get_contents(sql, sql_get_token(sql, last).partner);
  bool is_row_value = sql_find(sql, left, ",") < left.end || sql_is(sql, left.begin, "(");
  if (!is_row_value && SINCE_3_38(true, false)) return;
  SqlRange right = sql_get_contents(sql, index + 1);
  right.begin += 1 + sql_is(sql, index + 3, "DISTINCT");
  right.end = sql_find(sql, right, "FROM");
  if (sql_is(sql, index + 2, "SELECT") && have_same_names(sql, left, right))
    analysis->has_same_name_in = true;
  else
    analysis->traits |= STATEMENT_HAS_OPAQUE_IN;
}

static Status analyze_text(TraitAnalysis *analysis, const char *text, const char *schema,
                           Message *message) {
  SCOPED(sql_text_free) SqlText sql = {};
  if (!sql_text_parse(&sql, text)) return fail_no_memory(message);
  SqlRange all = {0, sql.count};
  if (sql_contains(&sql, all, "LIMIT") && !sql_contains(&sql, all, "ORDER"))
    analysis->traits |= STATEMENT_STOPS_EARLY;
  for (size_t i = 0; i < sql.count; i++) {
    if (sql.tokens[i].type == SQL_SYMBOL || sql.tokens[i].type == SQL_NUMBER) continue;
    if (sql_is(&sql, i, "COLLATE")) analysis->traits |= STATEMENT_HAS_COLLATION;
    if (sql_parse_call(&sql, i).kind == CALL_UNKNOWN)
      analysis->traits |= STATEMENT_DEPENDS_ON_ORDER;
    if (sql_is(&sql, i, "IN")) analyze_in(analysis, &sql, i);
    TRY(analyze_table_name(analysis, &sql, i, schema, message));
    for (size_t j = 0; j < analysis->count; j++) {
      SchemaObject *view = &analysis->objects[j];
      if (!view->sql || !sql_equals_name(&sql, i, text_from_string(view->name))) continue;
      if (sql_is(&sql, i - 1, ".") && !sql_equals_name(&sql, i - 2, text_from_string(view->schema)))
        continue;
      SCOPED_FREE char *definition = take_pointer(&view->sql);
      TRY(analyze_text(analysis, definition, view->schema, message));
    }
  }
  return STATUS_OK;
}

Status statement_read_traits(sqlite3 *db, const char *sql, unsigned *traits, Message *message) {
  SCOPED(free_analysis) TraitAnalysis analysis = {.db = db};
  SCOPED(database_release) Database database = {.connection = db};
  SCOPED_QUERY schemas = QUERY(&database, "PRAGMA database_list");
  while (query_next(&schemas)) TRY(read_schema(&analysis, query_get_text(&schemas, 1), message));
  TRY(query_end(&schemas, message));
  TRY(analyze_text(&analysis, sql, "main", message));
  if (analysis.has_same_name_in && analysis.traits & STATEMENT_HAS_COLLATION)
    analysis.traits |= STATEMENT_HAS_OPAQUE_IN;
  *traits = analysis.traits;
  return STATUS_OK;
}

// Returns the next statement after `previous` that is running and, if `only_first_step`, has never
// returned from sqlite3_step.
static sqlite3_stmt *find_running(sqlite3 *db, sqlite3_stmt *previous, bool only_first_step) {
  sqlite3_stmt *statement = previous;
  while ((statement = sqlite3_next_stmt(db, statement)))
    if (sqlite3_stmt_busy(statement) && sqlite3_sql(statement) &&
        !(only_first_step && sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, false)))
      break;
  return statement;
}

bool running_statement_can_restart(sqlite3 *db, bool allows_writes) {
  sqlite3_stmt *statement = find_running(db, nullptr, true);
  return statement && (allows_writes || sqlite3_stmt_readonly(statement));
}

Status running_statements_update(RunningStatements *running, sqlite3 *db, uint64_t epoch,
                                 Message *message) {
  bool is_first_step = find_running(db, nullptr, true);
  uint64_t key = epoch << 32;
  for (sqlite3_stmt *next = nullptr; (next = find_running(db, next, is_first_step));)
    key += text_set_hash(text_from_string(sqlite3_sql(next)));
  if (key == running->key) return STATUS_OK;
  running->key = running->traits = 0;
  for (sqlite3_stmt *next = nullptr; (next = find_running(db, next, is_first_step));) {
    unsigned traits;
    TRY(statement_read_traits(db, sqlite3_sql(next), &traits, message));
    running->traits |= traits;
  }
  running->key = key;
  return STATUS_OK;
}
