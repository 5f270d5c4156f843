// Splits one SELECT of a statement into its clauses. A compound SELECT has several.
#pragma once

#include "query/sql/sql_text.h"

typedef enum {
  CLAUSE_RESULTS,
  CLAUSE_FROM,
  CLAUSE_WHERE,
  CLAUSE_GROUP,
  CLAUSE_HAVING,
  CLAUSE_WINDOW,
  CLAUSE_ORDER,
  CLAUSE_LIMIT,
  CLAUSE_COUNT,
} SelectClause;

typedef struct {
  SqlRange clauses[CLAUSE_COUNT]; // without their keywords; empty if absent
  SqlRange range;
  bool is_distinct, is_nested;
} SelectCore;

// `index` is a SELECT keyword. The ORDER BY and LIMIT of a compound belong to none of its cores.
SelectCore select_parse(const SqlText *sql, size_t index);

static inline bool select_has_clause(const SelectCore *core, SelectClause clause) {
  return core->clauses[clause].begin < core->clauses[clause].end;
}

// Removes the first item from the comma-separated `list`, and returns it.
SqlRange sql_take_item(const SqlText *sql, SqlRange *list);

// Returns a result column without its alias.
SqlRange select_strip_alias(const SqlText *sql, SqlRange result);

// Returns the expression of the result column that `term` numbers or names, or else `term`.
SqlRange select_resolve_term(const SqlText *sql, const SelectCore *core, SqlRange term);

// Gives each edited result column its original text as an alias, so that its name is unchanged.
void select_keep_result_names(SqlText *sql, const SelectCore *core);

// A table that a FROM clause names, outside any parentheses.
typedef struct {
  size_t name, alias; // token indexes; equal if it has no alias
  SqlRange range;     // from the schema name to the alias
  SqlRange condition; // of its ON clause; empty if it has none
} TableReference;

// Removes the first table or subquery from `from`, with its ON clause. False if none is left.
bool select_take_table(const SqlText *sql, SqlRange *from, TableReference *table);

enum { MAX_CONJUNCTS = 32 };

// The operands of the AND operators of some conditions. A zeroed Conjuncts is empty.
typedef struct {
  SqlRange items[MAX_CONJUNCTS];
  size_t count;
  bool is_truncated; // there are more
} Conjuncts;

void conjuncts_add(Conjuncts *conjuncts, const SqlText *sql, SqlRange condition);
