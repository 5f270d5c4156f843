// The state that the threads of one aggregation share.
#pragma once

#include "query/aggregate/file_values.h"
#include "query/aggregate/partitions.h"

// The key of a record in `distinct_values` is a row's key, a value of the measure's column, and the
// index of the measure as one byte. Its one total is the size of the row's key.
constexpr TotalLayout DISTINCT_VALUE_TOTALS = {1, {MEASURE_MAX}};

typedef struct {
  AggregateRequest request;
  TotalLayout totals;
  bool has_one_file_per_row; // the key columns determine the file
  size_t file_measure;       // the index of a MEASURE_DISTINCT that counts files, or 0
  FileValues file_values;
  Partitions partial_rows, distinct_values;
} GroupPlan;

// Whether measure `index` needs its own pass over the tokens.
static inline bool plan_has_distinct_pass(const GroupPlan *plan, size_t index) {
  return plan->request.measures[index].kind == MEASURE_DISTINCT && index != plan->file_measure;
}
