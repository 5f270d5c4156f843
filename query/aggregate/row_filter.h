// Rejects the complete rows that a request allows to be omitted, by `top_count` and by the bounds
// of its measures. Each thread has its own RowFilter, so some such rows are still accepted.
#pragma once

#include "query/aggregate/request.h"

// A zeroed RowFilter is valid input to row_filter_reset.
typedef struct {
  const AggregateRequest *request;
  bool has_bounds;
  uint64_t *top_values; // a min-heap of the `top_count` greatest ranks so far
  size_t capacity;
} RowFilter;

// Returns false when out of memory.
bool row_filter_reset(RowFilter *filter, const AggregateRequest *request);
void row_filter_free(RowFilter *filter);

// Call row_filter_observe once for each row. Call row_filter_accepts later, as late as possible.
void row_filter_observe(RowFilter *filter, const uint64_t measures[]);
bool row_filter_accepts(const RowFilter *filter, const uint64_t measures[]);

static inline bool row_filter_is_active(const RowFilter *filter) {
  return filter->has_bounds || filter->request->top_count;
}
