// The plans in which `tokens` returns the rows of an Aggregation instead of scanning.
//
// A query that reads `row_weight` gets each distinct row once. Otherwise the table consumes a GROUP
// BY, DISTINCT or ORDER BY, which saves SQLite's sort, and repeats each row `row_weight` times.
//
// lexmill_groups(ARGUMENT) is `tokens` with weights, derived columns and measure columns; see
// group_argument.h, derivation.h and weighting.h.
#pragma once

#include "query/aggregate/aggregation.h"
#include "query/sql/group_argument.h"
#include "query/sql/table.h"

// The hidden columns. `tokens` has the first two. In lexmill_groups the first is the argument, the
// derived columns have the indexes of request.h, and the weight is measure 0.
enum { COLUMN_WEIGHT = PUBLIC_COLUMN_COUNT, COLUMN_ROW_KEY, COLUMN_MEASURES = MAX_KEYS };
extern const TableColumn GROUP_TABLE_COLUMNS[(size_t)COLUMN_MEASURES + MAX_MEASURES];
enum { ALL_PUBLIC_COLUMNS = (1 << PUBLIC_COLUMN_COUNT) - 1 };

// Flags of a plan number.
enum { PLAN_GROUPED = 1 << PLAN_FLAG_SHIFT, PLAN_OMITS_DUPLICATES = 2 << PLAN_FLAG_SHIFT };

// Call at the end of xBestIndex. Returns a SQLite result code.
int token_groups_plan(const VirtualTable *table, PlanSelectivity selectivity,
                      sqlite3_index_info *info);

// A zeroed GroupCursor is valid.
typedef struct {
  GroupArgument argument;
  AggregateRequest request;
  Aggregation *aggregation;
  const GroupRow *row;   // null at the end
  uint64_t repeat_count; // of the current row, including this time
  bool repeats_rows;
  int8_t key_indexes[MAX_KEYS]; // -1 for a column that is not a key
} GroupCursor;

// These two implement xFilter for a plan with PLAN_GROUPED. The first may add to the conditions of
// `files`, and narrows the `kinds` and `directives` of `filter`.
Status group_cursor_prepare(GroupCursor *groups, FileCursor *files, TokenFilter *filter,
                            Message *message);
Status group_cursor_start(GroupCursor *groups, FileCursor *files, const TokenFilter *filter,
                          Message *message);
// Moves to the next distinct row. Call it when `repeat_count` reaches 0.
Status group_cursor_advance(GroupCursor *groups, Message *message);
// Implements xColumn.
int group_cursor_column(const GroupCursor *groups, sqlite3_context *context, int column);
void group_cursor_free(GroupCursor *groups);

// Returns key `index` of `row`, a value of `column`, to SQLite.
void result_set_key(sqlite3_context *context, const GroupRow *row, size_t index, unsigned column);
