// Query plans: which terms of a WHERE clause are pushed down to a table, and their estimated cost.
//
// A plan is encoded as text, which EXPLAIN QUERY PLAN prints: "file_id =, seq >=, text GLOB". Each
// term consumes one argument of xFilter, in order. The plan number has a bit for each column that
// the query uses, two flags for the table, and the statement traits that the plan assumes absent.
//
// A table may return more rows than a term allows, since SQLite evaluates the term again. `omit` is
// set only where both evaluations are known to agree. LIMIT is never pushed down, since SQLite
// offers it even when it has terms left to evaluate; scans are lazy, so this costs nothing.
#pragma once

#include "query/scan/file_filter.h"

typedef enum {
  ROLE_FILE_ID,
  ROLE_PACKAGE,
  ROLE_PATH,
  ROLE_LANG,
  ROLE_TOKEN_TEXT,     // the text of some token of the file
  ROLE_TEXT,           // any other text that the table can filter on
  ROLE_SEQ,            // with the file's id, the key of a row
  ROLE_MONOTONIC,      // an integer that is non-decreasing in seq
  ROLE_PARENT,         // an integer whose value restricts rows to a short token range
  ROLE_INTEGER,        // any other integer that the table can filter on
  ROLE_OUTPUT_TEXT,    // text that only SQLite filters on
  ROLE_OUTPUT_INTEGER, // an integer that only SQLite filters on
  ROLE_HIDDEN,         // hidden, and only SQLite filters on it
  ROLE_ARGUMENT,       // hidden: the argument of a table-valued function
} TableColumnRole;

typedef struct {
  const char *name;
  TableColumnRole role;
} TableColumn;

// Only the first MAX_TABLE_COLUMNS columns can be constrained, or have a bit in a plan number.
enum { MAX_TABLE_COLUMNS = 24, MAX_PLAN_TERMS = 16 };
enum { PLAN_FLAG_SHIFT = MAX_TABLE_COLUMNS, PLAN_TRAIT_SHIFT = PLAN_FLAG_SHIFT + 2 };

// Sets the traits (see statement_traits.h) of the statements that this thread prepares next.
void plan_set_traits(unsigned traits);
unsigned plan_get_traits();

typedef struct {
  const TableColumn *items;
  int count;
} TableColumns;

bool role_is_integer(TableColumnRole role);

// Returns the index of the first column with `role`, or -1.
int find_column_by_role(TableColumns columns, TableColumnRole role);

// The selectivity of the pushed-down terms.
typedef struct {
  bool one_file, one_row, short_range; // each implies the first
  bool exact_text, text_pattern;       // by = or IN; by a pattern
  bool one_path, some_files, any_term;
} PlanSelectivity;

// Implements xBestIndex, except for costs and order, and adds the pushed-down terms to
// `selectivity`. Returns a SQLite result code.
int plan_select_terms(TableColumns columns, sqlite3_index_info *info, PlanSelectivity *selectivity);

// Sets the estimated cost and consumed order for a table whose rows are ordered by file and seq.
void plan_estimate_cost(TableColumns columns, PlanSelectivity selectivity,
                        sqlite3_index_info *info);

// The comparison operators, with their symbols in the plan text.
#define COMPARISONS(X)                                                                             \
  X(EQUAL, "=")                                                                                    \
  X(IS, "IS")                                                                                      \
  X(SIMILAR, "~") /* equal under NOCASE or RTRIM */                                                \
  X(IN, "IN")                                                                                      \
  X(NE, "!=")                                                                                      \
  X(LT, "<")                                                                                       \
  X(LE, "<=")                                                                                      \
  X(GT, ">")                                                                                       \
  X(GE, ">=")                                                                                      \
  X(GLOB, "GLOB")                                                                                  \
  X(LIKE, "LIKE")                                                                                  \
  X(REGEXP, "REGEXP")                                                                              \
  X(NULL, "ISNULL")                                                                                \
  X(NOT_NULL, "NOTNULL")                                                                           \
  X(ASCENDING, "ASC") /* from here on, notes, which consume no argument */                         \
  X(DESCENDING, "DESC")                                                                            \
  X(CHECKED, "checked") /* SQLite evaluates a term on the column */

#define AS_COMPARISON(id, symbol) COMPARE_##id,
typedef enum { COMPARISONS(AS_COMPARISON) COMPARE_NONE } TermComparison;
#undef AS_COMPARISON
extern const char *const COMPARISON_SYMBOLS[COMPARE_NONE];

// Appends `note` on column `name` to the plan. Returns false when out of memory.
bool plan_add_note(sqlite3_index_info *info, const char *name, TermComparison note);
