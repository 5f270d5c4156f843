// A plan's terms bound to their values, which xFilter receives as arguments.
//
// Values are compared as SQLite compares them with a column declared INTEGER or TEXT.
#pragma once

#include "query/sql/plan.h"

typedef struct {
  uint8_t column, comparison;
} PlanTerm;

// The terms of a plan, with their values. A zeroed QueryConditions is empty.
typedef struct {
  FileFilter file_filter; // for the roles up to ROLE_TOKEN_TEXT
  uint32_t used;          // these three are bit masks of columns
  uint32_t bounded;       // must be non-NULL, and within its range or satisfy its predicates
  uint32_t null;          // must be NULL
  IntRange ranges[MAX_TABLE_COLUMNS];
  TextPredicates predicates[MAX_TABLE_COLUMNS];
  sqlite3_value *argument;
  PredicateScratch scratch;

  TableColumns columns;
  const char *parsed_plan;
  PlanTerm terms[MAX_PLAN_TERMS];
  int term_count;
  uint8_t order[64]; // the columns of the plan's ASC and DESC notes
  size_t order_count;
  uint64_t descending, checked; // bit masks of the columns that have those notes
} QueryConditions;

// Implements xFilter's argument parsing. If no row can match, the file filter selects no file.
Status conditions_read(QueryConditions *conditions, TableColumns columns, int plan_number,
                       const char *plan, sqlite3_value **values, Message *message);

// Returns the predicates of text column `column`, whatever its role.
TextPredicates *conditions_get_predicates(QueryConditions *conditions, int column);

// Sets a bit in `matching` for each of `names` that `column` may equal. names[0] may be null.
Status conditions_match_names(QueryConditions *conditions, int column, const char *const names[],
                              int count, uint32_t *matching, Message *message);

Text get_value_text(sqlite3_value *value);

void conditions_free(QueryConditions *conditions);
