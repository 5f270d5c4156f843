// Classifies the function calls of a statement by how they depend on the rows that they see.
#pragma once

#include "query/sql/sql_text.h"

typedef enum {
  CALL_NONE,    // the token starts no call
  CALL_UNKNOWN, // it may be nondeterministic, or depend on the order of its rows
  CALL_SCALAR,  // a deterministic scalar function
  CALL_WINDOW,  // it has an OVER clause, so it runs after grouping
  // The rest are aggregates whose result depends on the order of first occurrences at most.
  CALL_COUNT,
  CALL_SUM, // sum or total. The argument of these two is an integer, so no addition rounds
  CALL_AVG,
  CALL_MIN,
  CALL_MAX,
  CALL_DISTINCT,
} CallKind;

typedef struct {
  CallKind kind;
  SqlRange arguments; // without DISTINCT
  size_t end;         // the token after the call and its FILTER clause
} SqlCall;

SqlCall sql_parse_call(const SqlText *sql, size_t index);

// Returns the public TokenColumn or the derived column that token `index` names, or -1.
int sql_find_token_column(const SqlText *sql, size_t index);
const char *get_derived_column_name(unsigned column);
