// What an aggregation computes.
//
// A row stands for all selected tokens that agree on the key columns. Its measures summarize them.
// A column is a public TokenColumn, or a derived column: one whose value a Formula gives.
#pragma once

#include "query/aggregate/formula.h"

// The first derived column of each class. The inputs of its formula are all among FILE_INPUTS, or
// all among ENTRY_INPUTS, or a single column. Unless it is per file, an integer is in
// DERIVED_BOUNDS.
enum {
  FIRST_NUMBER_COLUMN = TOKEN_COLUMN_COUNT,        // an integer, neither nullable nor per file
  FIRST_INTEGER_COLUMN = FIRST_NUMBER_COLUMN + 12, // any other integer
  FIRST_STRING_COLUMN = FIRST_INTEGER_COLUMN + 8,
  FIRST_CONDITION_COLUMN = FIRST_STRING_COLUMN + 8, // selects the tokens for which it is true
  GROUP_COLUMN_COUNT = 64,
};
constexpr IntRange DERIVED_BOUNDS = {0, UINT32_MAX - 2};

typedef enum {
  MEASURE_COUNT,
  MEASURE_SUM, // these three take a number column that is neither nullable nor per file
  MEASURE_MIN,
  MEASURE_MAX,
  MEASURE_DISTINCT, // the number of distinct non-NULL values
} MeasureKind;

typedef struct {
  MeasureKind kind;
  unsigned column;
  uint64_t min,
      limit; // rows may be omitted whose value is below `min`, or at least a nonzero `limit`
} Measure;

enum { MAX_MEASURES = 12, MAX_KEYS = FIRST_CONDITION_COLUMN, MAX_TOP_COUNT = 1 << 20 };

typedef enum {
  MERGE_ALL,    // rows are sorted by all key columns
  MERGE_STABLE, // rows are sorted by `order_count` key columns, then by their first token
  MERGE_NONE,   // as MERGE_STABLE, with a row for each token. It allows only MEASURE_COUNT
} MergeMode;

typedef struct {
  MergeMode mode;
  unsigned keys[MAX_KEYS]; // distinct columns
  size_t key_count, order_count;
  ColumnMask descending;
  Measure measures[MAX_MEASURES]; // MEASURE_COUNT, then those of request_add_measure
  size_t measure_count;
  // If not 0, rows may be omitted that are not among the `top_count` greatest by `top_measure`, or
  // the least if `is_top_ascending`. At most MAX_TOP_COUNT.
  size_t top_count, top_measure;
  bool is_top_ascending;
  const Formula *formulas[GROUP_COLUMN_COUNT]; // of the derived columns, or null
} AggregateRequest;

// Returns the index of the measure, adding it if it is absent, or -1 if it is not supported.
int request_add_measure(AggregateRequest *request, MeasureKind kind, unsigned column);

ValueDomain column_get_domain(unsigned column);

static inline ColumnMask request_get_inputs(const AggregateRequest *request, unsigned column) {
  return request->formulas[column] ? request->formulas[column]->inputs : get_column_bit(column);
}

static inline bool request_is_per_file(const AggregateRequest *request, unsigned column) {
  return request_get_inputs(request, column) & FILE_INPUTS;
}

// Whether the value of `column` depends only on the token's dictionary entry.
static inline bool request_is_per_entry(const AggregateRequest *request, unsigned column) {
  return !(request_get_inputs(request, column) & ~ENTRY_INPUTS);
}

// Returns the token column whose value determines that of `column`, which is not per file.
static inline TokenColumn request_get_source(const AggregateRequest *request, unsigned column) {
  ColumnMask inputs = request_get_inputs(request, column);
  return inputs & (inputs - 1) ? TOKEN_TEXT : (TokenColumn)get_first_column(inputs);
}

// The number of measures in a partial row. Unless the mode is MERGE_ALL, the last is the position
// of the row's first token in the scan.
static inline size_t request_count_totals(const AggregateRequest *request) {
  return request->measure_count + (request->mode != MERGE_ALL);
}
