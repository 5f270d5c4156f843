// Generated queries must return the same rows on the virtual tables as on materialized copies. The
// environment variables LEXMILL_SEED and LEXMILL_QUERIES set the seed and the query count.
// LEXMILL_EXTENSION names an extension to load instead: see scripts/test-sqlite-versions.
#include "base/memory.h"
#include "base/random.h"
#include "base/text_set.h"
#include "query/sql/statement.h"
#include "query/sql/tables.h"
#include "store/catalog/open.h"
#include "tests/query/sql/query_grammar.h"
#include "tests/support/shell.h"

#include <stdio.h>
#include <stdlib.h>

#define PICK(array) ((array)[random_below(&rng, COUNT_OF(array))])

typedef struct {
  const char *name, *key[4];
  const char *text_columns[10], *integer_columns[11]; // null-terminated column lists
} TableSchema;

static const TableSchema TABLES[] = {
    {"tokens",
     {"file_id", "seq"},
     {"text", "kind", "directive", "path", "package", "lang", "next_text", "prev_text", "function"},
     {"seq", "file_id", "line", "start", "len", "col", "spaced", "depth", "parent", "partner"}},
    {"macros", {"file_id", "seq"}, {"name", "params", "body", "path"}, {"file_id", "line", "seq"}},
    {"includes", {"file_id", "seq"}, {"header", "kind", "lang"}, {"system", "line", "file_id"}},
    {"directives", {"file_id", "seq"}, {"kind", "text", "package"}, {"line", "seq"}},
    {"spellings", {"text", "kind", "lang"}, {"text", "kind", "lang"}, {"count", "file_count"}},
};

static Random rng;
static Database virtual_database, materialized_database;
static Buffer sql;

static bool sample_one_in(uint64_t denominator) { return random_below(&rng, denominator) == 0; }

static const char *pick_column(const char *const columns[]) {
  size_t count = 1;
  while (columns[count]) count++;
  return columns[sample_one_in(3) ? 0 : random_below(&rng, count)];
}

static void register_tables(sqlite3 *db, size_t jobs) {
  const char *extension = getenv("LEXMILL_EXTENSION");
  sqlite3_enable_load_extension(db, true);
  ck_assert_int_eq(extension ? sqlite3_load_extension(db, extension, nullptr, nullptr)
                             : tables_register(db, jobs),
                   SQLITE_OK);
}

// Multiple ingests create multiple segments. The data includes duplicate files, a removed package,
// and numeric package names.
static void set_up() {
  unsetenv("LD_PRELOAD"); // the commands use the system's SQLite
  if (getenv("LEXMILL_EXTENSION")) fprintf(stderr, "SQLite %s\n", sqlite3_libversion());
  enter_temporary_directory();
  write_text("odd/a.c",
             "#define Ring(x) ri\\\nng + RING // ring  \n// ring\nint ring = 5, Inf = 05;\n"
             "char *s = \"\xFF\", *t = \"\xFE\", *u = \"a\\0\"; 5.0; 'open  \n");
  write_text("odd/empty.c", "");
  write_text("odd/tests/É_x.c", "int Été_1 = 'a'; // naïve 日本語 \1\2 text of some length\n");
  write_file("odd/nul.rs", "//a\0b\n//a\0c\nmacro_rules! ring { () => {} }", 42);
  ASSERT_EXIT(0,
              "S=$SOURCE_DIR/corpora/sample; cp $S/tally/src/main.rs $S/ringlog/src/main.c odd &&"
              "lexmill ingest gone=$S/tally $S/ringlog && cp -r odd 05 && lexmill ingest odd 05 &&"
              "lexmill ingest Ring=$S/ringlog/include && lexmill remove gone &&"
              "for c in $SOURCE_DIR/tests/cases/c/{splice_i,header_name_c,digraphs}*.c; do"
              "  lexmill ingest $c || exit; done && lexmill export --out plain.db");
  ASSERT_OK(store_open("tokens.db", &virtual_database, &test_message));
  ck_assert_int_eq(sqlite3_open("plain.db", &materialized_database.connection), SQLITE_OK);
  register_tables(virtual_database.connection, 3);
  register_tables(materialized_database.connection, 1); // its real tables take precedence
  ASSERT_OK(database_execute_script(
      &materialized_database,
      "CREATE TABLE spellings (text TEXT, kind TEXT, lang TEXT, count INTEGER,"
      "  file_count INTEGER, package_count INTEGER);"
      "INSERT INTO spellings SELECT text, kind, lang, count(*), count(DISTINCT file_id),"
      "  count(DISTINCT package) FROM tokens GROUP BY 1, 2, 3;"
      "ATTACH 'tokens.db' AS stored; CREATE TABLE files AS SELECT * FROM stored.files;"
      "CREATE TABLE packages AS SELECT * FROM stored.packages",
      &test_message));

  Database copy_database = {};
  ck_assert_int_eq(sqlite3_open("tokens.db", &copy_database.connection), SQLITE_OK);
  register_tables(copy_database.connection, 1);
  ASSERT_OK(
      database_execute_script(&copy_database,
                              "ATTACH 'plain.db' AS plain;"
                              "CREATE TABLE plain.macros AS SELECT * FROM macros;"
                              "CREATE TABLE plain.includes AS SELECT * FROM main.includes;"
                              "CREATE TABLE plain.directives AS SELECT * FROM main.directives",
                              &test_message));
  ck_assert_int_eq(sqlite3_close(copy_database.connection), SQLITE_OK);
  // SQLite 3.40's automatic indexes omit rows with the RTRIM collation.
  ASSERT_OK(database_execute_script(
      &materialized_database,
      "PRAGMA automatic_index = OFF; CREATE INDEX by_seq ON tokens (seq);"
      "CREATE INDEX by_line ON tokens (file_id, line); CREATE INDEX by_parent ON tokens (parent)",
      &test_message));

  // A comparison with one of these columns uses that column's affinity or collation.
  static constexpr char OPERANDS[] =
      "CREATE TEMP TABLE operands (number INTEGER, word TEXT COLLATE NOCASE, anything);"
      "INSERT INTO operands VALUES (5, 'RING', 'ring'), (0, 'Keyword', 5), ('int', '3', NULL)";
  ASSERT_OK(database_execute_script(&materialized_database, OPERANDS, &test_message));
  ASSERT_OK(database_execute_script(&virtual_database, OPERANDS, &test_message));
  const char *seed = getenv("LEXMILL_SEED");
  rng.state = seed ? strtoull(seed, nullptr, 10) : 1;
}

static void tear_down() {
  store_close(&virtual_database);
  store_close(&materialized_database);
  buffer_free(&sql);
  leave_temporary_directory();
}

// Appends a literal: the SQL expression `transform`, with `v` set to a random value of `column`.
static void add_sample(const TableSchema *table, const char *column, const char *transform) {
  char *query = sqlite3_mprintf("SELECT quote(%s) FROM (SELECT %s AS v FROM %s "
                                "WHERE rowid = 1 + %d %% (SELECT max(rowid) FROM %s))",
                                transform, column, table->name, (int)random_below(&rng, 1 << 30),
                                table->name);
  sqlite3_stmt *statement;
  ck_assert_int_eq(
      sqlite3_prepare_v2(materialized_database.connection, query, -1, &statement, nullptr),
      SQLITE_OK);
  ck_assert_int_eq(sqlite3_step(statement), SQLITE_ROW);
  buffer_printf(&sql, "%s", sqlite3_column_text(statement, 0));
  sqlite3_finalize(statement);
  sqlite3_free(query);
}

static void add_value(const TableSchema *table, const char *column, bool is_text) {
  static const char *const EDGE_VALUES[] = {"NULL",
                                            "5",
                                            "'5'",
                                            "5.0",
                                            "2.5",
                                            "-1",
                                            "''",
                                            "'ring'",
                                            "1e999",
                                            "-1e30",
                                            "x'72696e67'",
                                            "'// ring'",
                                            "9223372036854775807",
                                            "CAST(5 AS INTEGER)",
                                            "' 3 '",
                                            "'05'"};
  static const char *const TEXT_TRANSFORMS[] = {"v",        "v",        "v",
                                                "upper(v)", "v || ' '", "CAST(v AS BLOB)"};
  static const char *const INTEGER_TRANSFORMS[] = {"v",       "v",       "v",      "v + 1",
                                                   "v - 0.5", "v + 0.0", "v || ''"};
  if (sample_one_in(5))
    buffer_printf(&sql, "%s", PICK(EDGE_VALUES));
  else
    add_sample(table, column, is_text ? PICK(TEXT_TRANSFORMS) : PICK(INTEGER_TRANSFORMS));
}

static void add_pattern(const TableSchema *table, const char *column) {
  static const char *const PATTERNS[][2] = {
      {"GLOB", "substr(v, 1, 2) || '*'"},
      {"GLOB", "'*' || substr(v, 2, 3) || '*'"},
      {"GLOB", "'[a-r]?' || substr(v, 3)"},
      {"GLOB", "length(v)"},
      {"LIKE", "upper(substr(v, 1, 3)) || '%'"},
      {"LIKE", "'_' || substr(v, 2)"},
      {"NOT LIKE", "'%' || substr(v, -1)"},
      {"REGEXP", "'^\\Q' || substr(v, 1, 2)"},
      {"REGEXP", "'(?i)[R-T].$'"},
      {"REGEXP", "length(v)"},
  };
  const char *const *pattern = PICK(PATTERNS);
  buffer_printf(&sql, " %s ", pattern[0]);
  add_sample(table, column, pattern[1]);
}

static void add_term(const TableSchema *table, const char *alias) {
  static const char *const COMPARISONS[] = {
      "=", "=", "=", "IS", "!=", "IS NOT", "<", "<=", ">", ">="};
  static const char *const COLLATIONS[] = {"", "", "", " COLLATE NOCASE", " COLLATE RTRIM"};
  static const char *const OPERANDS[] = {"number", "word", "anything", "word COLLATE NOCASE"};
  bool is_text = !sample_one_in(3);
  const char *column = pick_column(is_text ? table->text_columns : table->integer_columns);
  buffer_printf(&sql, "%s.%s%s", alias, column, sample_one_in(3) ? PICK(COLLATIONS) : "");
  switch (random_below(&rng, 10)) {
  case 0: buffer_printf(&sql, sample_one_in(2) ? " IS NULL" : " IS NOT NULL"); break;
  case 1:
  case 2: add_pattern(table, column); break;
  case 3:
    // On a plain table, SQLite takes a column under `=` for a constant and does not sort by it,
    // although both '5' and '05' equal a number.
    if (sample_one_in(2))
      buffer_printf(&sql, " IN (SELECT %s FROM operands)", PICK(OPERANDS));
    else
      buffer_printf(&sql, " = (SELECT %s FROM operands)", OPERANDS[1 + random_below(&rng, 3)]);
    break;
  case 4:
  case 5:
    for (int i = 0; i < 3; i++) {
      buffer_printf(&sql, i ? ", " : " IN (");
      add_value(table, column, is_text);
    }
    buffer_printf(&sql, ")");
    break;
  default:
    buffer_printf(&sql, " %s ", PICK(COMPARISONS));
    add_value(table, column, is_text);
    buffer_printf(&sql, "%s", PICK(COLLATIONS));
  }
}

static void add_condition(const TableSchema *table, const char *alias) {
  buffer_printf(&sql, "(");
  add_term(table, alias);
  while (sample_one_in(2)) {
    buffer_printf(&sql, sample_one_in(4) ? " OR " : " AND ");
    add_term(table, alias);
  }
  buffer_printf(&sql, ")");
}

static void add_order_and_limit(const TableSchema *table, const TableSchema *joined_table) {
  buffer_printf(&sql, " ORDER BY ");
  if (sample_one_in(3))
    buffer_printf(&sql, "a.%s%s, ",
                  pick_column(sample_one_in(2) ? table->text_columns : table->integer_columns),
                  sample_one_in(2) ? " DESC" : "");
  for (size_t i = 0; table->key[i]; i++)
    buffer_printf(&sql, "%sa.%s", i ? ", " : "", table->key[i]);
  for (size_t i = 0; joined_table && joined_table->key[i]; i++)
    buffer_printf(&sql, ", b.%s", joined_table->key[i]);
  if (sample_one_in(2))
    buffer_printf(&sql, " LIMIT %d OFFSET %d", (int)random_below(&rng, 30) - 1,
                  (int)random_below(&rng, 4));
}

static void add_columns(const TableSchema *table, const char *alias) {
  if (sample_one_in(4))
    buffer_printf(&sql, "%s.*", alias);
  else
    buffer_printf(&sql, "%s.%s, %s.%s", alias, pick_column(table->text_columns), alias,
                  pick_column(table->integer_columns));
}

static void write_selection() {
  const TableSchema *table = sample_one_in(2) ? &PICK(TABLES) : TABLES;
  const char *group = pick_column(sample_one_in(2) ? table->text_columns : table->integer_columns);
  bool grouped = sample_one_in(5);
  buffer_printf(&sql, "SELECT ");
  if (grouped)
    buffer_printf(&sql, "a.%s, count(*)", group);
  else
    add_columns(table, "a");
  buffer_printf(&sql, " FROM %s a WHERE ", table->name);
  add_condition(table, "a");
  if (grouped)
    buffer_printf(&sql, " GROUP BY 1 ORDER BY 1%s", sample_one_in(4) ? " DESC" : "");
  else
    add_order_and_limit(table, nullptr);
}

static const char *pick_token_column() {
  return pick_column(sample_one_in(3) ? TABLES->integer_columns : TABLES->text_columns);
}

static void add_aggregate(bool allows_window) {
  static const char *const OF_ANY[] = {"count(*)",
                                       "count(*)",
                                       "count(a.%s)",
                                       "count(DISTINCT a.%s)",
                                       "count(DISTINCT %s)",
                                       "min(a.%s)",
                                       "max(a.%s COLLATE NOCASE)",
                                       "sum(a.%s IS NULL)",
                                       "avg(length(a.%s))",
                                       "count(DISTINCT file_id)",
                                       "group_concat(DISTINCT a.%s)",
                                       "sum(CASE WHEN a.%s > 'f' THEN 1.0 ELSE 0 END)"};
  static const char *const OF_INTEGER[] = {"sum(a.%s)", "avg(a.%s)", "total(%s)",
                                           "min(a.%s)", "max(%s)",   "sum(a.%s * 2 - 1)"};
  static const char *const OF_ORDER[] = {"group_concat(a.%s)", "sum(length(a.%s) / 7.0)"};
  bool has_window = allows_window && sample_one_in(8), is_integer = sample_one_in(3);
  buffer_printf(&sql, has_window ? "max(" : "(");
  if (is_integer)
    buffer_printf(&sql, PICK(OF_INTEGER), pick_column(TABLES->integer_columns));
  else
    buffer_printf(&sql, sample_one_in(12) ? PICK(OF_ORDER) : PICK(OF_ANY), pick_token_column());
  if (sample_one_in(8)) {
    buffer_printf(&sql, " FILTER (WHERE ");
    add_term(TABLES, "a");
    buffer_printf(&sql, ")");
  }
  buffer_printf(&sql, has_window ? ") OVER (ORDER BY count(*))" : ")");
}

// The plain table is read in the order of `tokens`, so that even bare columns must be equal.
static void write_aggregation() {
  static const char *const KEYS[] = {
      "a.%s", "a.%s", "a.%s", "a.%s", "%s", "a.%s COLLATE NOCASE", "lower(a.%s)"};
  static const char *const ORDERS[] = {"", "", "n DESC, ", "count(*) DESC, ", "n, ", "1 DESC, "};
  static const char *const SUFFIXES[] = {"", "", " LIMIT 3", " LIMIT 7 OFFSET 2",
                                         " LIMIT -1 OFFSET 1"};
  int key_count = (int)random_below(&rng, 4);
  bool is_nested = sample_one_in(5), is_distinct = key_count && sample_one_in(8);
  buffer_printf(&sql, "%sSELECT %s", is_nested ? "SELECT * FROM (" : "",
                is_distinct ? "DISTINCT " : "");
  for (int i = 0; i < key_count; i++) {
    buffer_printf(&sql, PICK(KEYS), pick_token_column());
    buffer_printf(&sql, ", ");
  }
  if (!is_distinct && sample_one_in(8)) buffer_printf(&sql, "a.%s, ", pick_token_column());
  while (!is_distinct && sample_one_in(2)) {
    add_aggregate(!is_nested);
    buffer_printf(&sql, sample_one_in(9) ? " + (SELECT count(*) FROM tokens NOT INDEXED), " : ", ");
  }
  static const char *const RANKS[] = {"count(*)", "count(DISTINCT a.file_id)", "sum(len)",
                                      "count(DISTINCT text)"};
  buffer_printf(&sql, "%s AS n FROM tokens a NOT INDEXED", is_distinct ? "1" : PICK(RANKS));
  if (sample_one_in(10))
    buffer_printf(&sql, sample_one_in(2) ? " LEFT JOIN operands b ON b.word = a.text"
                                         : " CROSS JOIN operands b");
  if (sample_one_in(2)) {
    buffer_printf(&sql, " WHERE ");
    add_condition(TABLES, "a");
  }
  for (int i = 0; !is_distinct && i < key_count; i++)
    buffer_printf(&sql, "%s%d", i ? ", " : " GROUP BY ", i + 1);
  if (key_count && !is_distinct && sample_one_in(5)) {
    buffer_printf(&sql, " HAVING ");
    add_aggregate(false);
    buffer_printf(&sql, " > 1");
  }
  if (key_count && !is_distinct && sample_one_in(4)) key_count = 0; // GROUP BY sorts too
  if (key_count) buffer_printf(&sql, " ORDER BY %s", is_distinct ? "" : PICK(ORDERS));
  for (int i = 0; i < key_count; i++) buffer_printf(&sql, "%s%d", i ? ", " : "", i + 1);
  buffer_printf(&sql, "%s%s", PICK(SUFFIXES), is_nested ? ")" : "");
}

static void write_join() {
  static const struct {
    size_t table_index;
    const char *condition;
  } JOINS[] = {
      {0, "b.file_id = a.file_id AND b.seq = a.seq + 1"},
      {0, "b.file_id = a.file_id AND b.seq = a.partner"},
      {0, "b.file_id = a.file_id AND b.seq BETWEEN a.seq - 2 AND a.seq + 0.5"},
      {0, "b.file_id = a.file_id AND b.seq IN (a.parent, a.seq - 1)"},
      {0, "b.file_id = a.file_id AND b.parent = a.seq"},
      {0, "b.file_id = a.file_id AND b.line = a.line AND b.text = a.next_text"},
      {0, "b.path = a.path AND b.seq = a.seq"},
      {1, "b.name = a.text"},
      {3, "b.file_id = a.file_id AND b.line = a.line"},
      {4, "b.text = a.text"},
  };
  size_t join = random_below(&rng, COUNT_OF(JOINS));
  const TableSchema *joined_table = &TABLES[JOINS[join].table_index];
  bool exists = sample_one_in(4);
  buffer_printf(&sql, "SELECT ");
  add_columns(exists ? TABLES : joined_table, exists ? "a" : "b");
  buffer_printf(&sql,
                exists ? " FROM tokens a WHERE %sEXISTS (SELECT 1 FROM %s b WHERE %s AND "
                       : " FROM tokens a %sJOIN %s b ON (%s AND ",
                sample_one_in(3) ? exists ? "NOT " : "LEFT " : "", joined_table->name,
                JOINS[join].condition);
  if (sample_one_in(2))
    add_term(joined_table, "b");
  else
    buffer_printf(&sql, "1");
  buffer_printf(&sql, ") %s a.seq %% 7 = %d AND ", exists ? "AND" : "WHERE",
                (int)random_below(&rng, 7));
  add_condition(TABLES, "a");
  add_order_and_limit(TABLES, exists ? nullptr : joined_table);
}

static void write_text_join() {
  static const char *const JOINS[] = {
      "macros b JOIN tokens a ON a.text = b.name",
      "macros b CROSS JOIN tokens a ON b.name = a.text AND b.line BETWEEN 2 AND 30",
      "macros b LEFT JOIN tokens a ON (a.text = lower(b.name) AND a.line > 1)",
      "tokens a JOIN macros b ON a.text = b.name AND b.params IS NULL",
      "tokens a LEFT JOIN macros b ON b.name = a.next_text",
      "includes b, files f JOIN tokens a ON a.text = b.system AND f.id = b.file_id",
      "(SELECT name AS word, path FROM macros) b JOIN tokens a ON word = text",
  };
  bool is_grouped = sample_one_in(2);
  const char *column = pick_token_column();
  buffer_printf(&sql, "SELECT a.%s, b.path, %s FROM %s WHERE ", column,
                is_grouped ? "count(*)" : "a.seq", PICK(JOINS));
  if (sample_one_in(3))
    buffer_printf(&sql, "a.kind IS NULL OR b.path > 'm'");
  else
    add_condition(TABLES, "a");
  buffer_printf(&sql, "%s ORDER BY 1, 2, 3", is_grouped ? " GROUP BY 1, 2" : "");
}

static void write_join_to_plain_table() {
  static const char *const JOINS[] = {
      "files b JOIN tokens a ON a.file_id = b.id",
      "files b CROSS JOIN tokens a ON a.file_id = b.id",
      "files b LEFT JOIN tokens a ON a.file_id = b.id AND a.text = 'ring'",
      "files b CROSS JOIN tokens a ON (a.package, a.path) = (b.package, b.path)",
      "operands b CROSS JOIN tokens a ON a.text = b.number",
      "operands b CROSS JOIN tokens a ON a.package = b.number",
      "operands b CROSS JOIN tokens a ON b.word = a.text",
      "operands b CROSS JOIN tokens a ON b.word = a.kind",
      "operands b CROSS JOIN tokens a ON a.seq = b.word",
      "operands b CROSS JOIN tokens a ON a.directive IS b.anything",
      "operands b JOIN tokens a ON (a.file_id, a.seq) IN (SELECT id, b.number FROM files)",
      "operands b JOIN tokens a ON (a.kind, a.seq) IN (SELECT lower(word), number FROM operands)",
      "operands b JOIN tokens a ON (a.text, a.lang) IN (SELECT word, 'c' FROM operands)",
      "operands b JOIN tokens a ON (a.seq, a.package) IN (SELECT 1, number FROM operands)",
      "operands b JOIN tokens a ON (a.text, 1) IN (SELECT word COLLATE NOCASE, 1 FROM operands)",
  };
  buffer_printf(&sql, "SELECT ");
  add_columns(TABLES, "a");
  buffer_printf(&sql, " FROM %s WHERE ", PICK(JOINS));
  add_condition(TABLES, "a");
  add_order_and_limit(TABLES, nullptr);
}

// With `is_rewritten`, prepares `query` as `lexmill query` does.
static Buffer fetch_rows(const Database *database, const char *query, bool is_rewritten) {
  Buffer rows = {};
  sqlite3_stmt *statement;
  int code = SQLITE_ERROR;
  if (is_rewritten)
    ASSERT_OK(
        statement_prepare(database->connection, &(const char *){query}, &statement, &test_message));
  else
    sqlite3_prepare_v2(database->connection, query, -1, &statement, nullptr);
  for (int i = 0; statement && i < sqlite3_column_count(statement); i++)
    buffer_append_string(&rows, sqlite3_column_name(statement, i));
  buffer_append(&rows, "\n", 1);
  while (statement && (code = sqlite3_step(statement)) == SQLITE_ROW) {
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
      buffer_append(&rows, (char[]){'|', (char)sqlite3_column_type(statement, i)}, 2);
      const void *text = sqlite3_column_text(statement, i);
      buffer_append(&rows, text, (size_t)sqlite3_column_bytes(statement, i));
    }
  }
  ck_assert_msg(code == SQLITE_DONE, "%s\n%.3000s", sqlite3_errmsg(database->connection), query);
  sqlite3_finalize(statement);
  return rows;
}

static bool check_query_has_rows(const char *query) {
  Buffer expected = fetch_rows(&materialized_database, query, false);
  for (int is_rewritten = 0; is_rewritten < (getenv("LEXMILL_EXTENSION") ? 1 : 2); is_rewritten++) {
    Buffer actual = fetch_rows(&virtual_database, query, is_rewritten);
    ck_assert_msg(text_equal(text_from_buffer(&actual), text_from_buffer(&expected)),
                  "%zu bytes of rows, not %zu, with is_rewritten=%d:\n%.3000s", actual.size,
                  expected.size, is_rewritten, query);
    buffer_free(&actual);
  }
  bool has_rows = expected.bytes[expected.size - 1] != '\n';
  buffer_free(&expected);
  return has_rows;
}

START_TEST(virtual_tables_equal_materialized_tables) {
  ck_assert(check_query_has_rows("SELECT * FROM tokens"));
  ck_assert(check_query_has_rows("SELECT * FROM spellings ORDER BY text, kind, lang"));
  ck_assert(check_query_has_rows("SELECT text, count FROM spellings ORDER BY count DESC, text"));
  ck_assert(check_query_has_rows("SELECT package_count FROM spellings ORDER BY 1 DESC"));
  ck_assert(check_query_has_rows("SELECT kind, lang, sum(len) FROM tokens GROUP BY kind, lang"));
  ck_assert(check_query_has_rows("SELECT text FROM tokens ORDER BY lang, kind, file_id, seq"));
  ck_assert(
      check_query_has_rows("SELECT (SELECT group_concat(seq || ':' || line) FROM tokens t WHERE "
                           "t.text = s.text) FROM spellings s ORDER BY text, kind, lang"));
  static void (*const WRITERS[])() = {
      write_join,      write_join_to_plain_table, write_selection,   write_selection,
      write_selection, write_aggregation,         write_aggregation, write_aggregation};
  const char *count_text = getenv("LEXMILL_QUERIES");
  unsigned long count =
      count_text ? strtoul(count_text, nullptr, 10) : (unsigned)scale_iterations(480);
  unsigned long nonempty_count = 0;
  for (unsigned long i = 0; i < count; i++) {
    sql.size = 0;
    // A small budget makes the aggregation spill its runs.
    setenv("LEXMILL_GROUP_MEMORY", sample_one_in(3) ? "30000" : "", true);
    WRITERS[i % COUNT_OF(WRITERS)]();
    nonempty_count += check_query_has_rows((const char *)sql.bytes);
  }
  ck_assert_uint_gt(nonempty_count, count / 3);

  // Expressions and joins are rewritten only if no table has a collation.
  ASSERT_OK(database_execute_script(&virtual_database, "DROP TABLE operands", &test_message));
  for (unsigned long i = nonempty_count = 0; i < count / 4; i++) {
    sql.size = 0;
    setenv("LEXMILL_GROUP_MEMORY", sample_one_in(3) ? "30000" : "", true);
    if (i % 4)
      append_expression_query(&rng, &sql);
    else
      write_aggregation();
    if (!strstr((const char *)sql.bytes, "operands"))
      nonempty_count += check_query_has_rows((const char *)sql.bytes);
  }
  ck_assert_uint_gt(nonempty_count, count / 10);

  ASSERT_OK(database_execute_script(&materialized_database,
                                    "CREATE INDEX by_text ON tokens (text);"
                                    "CREATE INDEX by_name ON macros (name)",
                                    &test_message));
  for (unsigned long i = nonempty_count = 0; i < count / 16; i++) {
    sql.size = 0;
    write_text_join();
    if (!strstr((const char *)sql.bytes, "operands"))
      nonempty_count += check_query_has_rows((const char *)sql.bytes);
  }
  ck_assert_uint_gt(nonempty_count, count / 64);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, virtual_tables_equal_materialized_tables);
}
