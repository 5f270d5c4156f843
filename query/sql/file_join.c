#include "query/sql/file_join.h"

#include "query/aggregate/formula.h"
#include "query/sql/probe.h"
#include "query/sql/sql_call.h"

static const char *const TABLE_NAMES[JOINED_TABLE_COUNT] = {"tokens", "files", "packages"};

static int find_input(const SqlText *sql, size_t name, JoinedTable table) {
  int column = sql_find_token_column(sql, name);
  if (table == JOINED_TOKENS) return column < PUBLIC_COLUMN_COUNT ? column : -1;
  if (table == JOINED_FILES && sql_is_name(sql, name, "package path lang")) return column;
  if (table == JOINED_FILES && sql_is_name(sql, name, "id")) return TOKEN_FILE_ID;
  if (table == JOINED_PACKAGES && sql_is_name(sql, name, "name")) return TOKEN_PACKAGE;
  for (int i = 0; i < ATTRIBUTE_COUNT; i++)
    if (strcmp(FILE_ATTRIBUTES[i].table, TABLE_NAMES[table]) == 0 &&
        sql_is_name(sql, name, FILE_ATTRIBUTES[i].name))
      return FIRST_ATTRIBUTE + i;
  return -1;
}

// SQLite has accepted the statement, so a name without a qualifier is in one table at most.
int file_join_resolve(const FileJoin *join, const SqlText *sql, SqlRange reference,
                      JoinedTable *table) {
  bool is_qualified = reference.end == reference.begin + 3 && sql_is(sql, reference.begin + 1, ".");
  SqlTokenType type = sql_get_token(sql, reference.begin).type;
  if (!is_qualified && (reference.end != reference.begin + 1 || type == SQL_STRING)) return -1;
  for (*table = 0; *table < JOINED_TABLE_COUNT; ++*table) {
    size_t alias = join->aliases[*table];
    if (!alias ||
        (is_qualified && !sql_equals_name(sql, reference.begin, sql_get_name(sql, alias))))
      continue;
    int input = find_input(sql, reference.end - 1, *table);
    if (input >= 0) return input;
  }
  return -1;
}

static bool add_table(FileJoin *join, sqlite3 *db, const SqlText *sql, TableReference table) {
  JoinedTable kind = JOINED_TOKENS;
  if (!probe_is_virtual_table(db, sql, table.name, "tokens")) {
    kind = sql_is_name(sql, table.name, "files") ? JOINED_FILES : JOINED_PACKAGES;
    if (!probe_is_stored_table(db, sql, table.name, TABLE_NAMES[kind])) return false;
    join->is_join = true;
  }
  if (join->aliases[kind] || sql_is(sql, table.name + 1, "(")) return false;
  join->aliases[kind] = table.alias;
  return true;
}

// If `condition` equates the same input of two tables, adds it to the element of `links` for them.
static bool read_link(const FileJoin *join, const SqlText *sql, SqlRange condition,
                      ColumnMask links[]) {
  size_t equals = sql_find(sql, condition, "=");
  SqlRange sides[] = {{condition.begin, equals},
                      {equals + 1 + sql_is(sql, equals + 1, "="), condition.end}};
  JoinedTable left, right;
  int input = equals < condition.end ? file_join_resolve(join, sql, sides[0], &left) : -1;
  if (input < 0 || input != file_join_resolve(join, sql, sides[1], &right) || left == right)
    return false;
  links[1 << left | 1 << right] |= get_column_bit((size_t)input);
  return true;
}

// Removes the conditions that join the tables. Returns false unless they leave one row per token.
static bool remove_links(FileJoin *join, const SqlText *sql) {
  enum { TOKENS = 1 << JOINED_TOKENS, FILES = 1 << JOINED_FILES, PACKAGES = 1 << JOINED_PACKAGES };
  ColumnMask links[1 << JOINED_TABLE_COUNT] = {};
  Conjuncts *conditions = &join->conditions;
  size_t count = 0;
  for (size_t i = 0; i < conditions->count; i++)
    if (!read_link(join, sql, conditions->items[i], links))
      conditions->items[count++] = conditions->items[i];
  conditions->count = count;
  ColumnMask file_links = links[TOKENS | FILES];
  bool has_file =
      file_links >> TOKEN_FILE_ID & 1 || file_links >> TOKEN_PACKAGE & file_links >> TOKEN_PATH & 1;
  return (has_file || !join->aliases[JOINED_FILES]) &&
         (links[TOKENS | PACKAGES] || links[FILES | PACKAGES] || !join->aliases[JOINED_PACKAGES]);
}

bool file_join_read(FileJoin *join, sqlite3 *db, const SqlText *sql, const SelectCore *core) {
  *join = (FileJoin){};
  SqlRange from = core->clauses[CLAUSE_FROM];
  if (sql_find(sql, from, "LEFT RIGHT FULL NATURAL USING") < from.end) return false;
  for (TableReference table; select_take_table(sql, &from, &table);) {
    if (!add_table(join, db, sql, table)) return false;
    conjuncts_add(&join->conditions, sql, table.condition);
  }
  conjuncts_add(&join->conditions, sql, core->clauses[CLAUSE_WHERE]);
  return join->aliases[JOINED_TOKENS] && !join->conditions.is_truncated && remove_links(join, sql);
}
