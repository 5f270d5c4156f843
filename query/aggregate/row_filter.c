#include "query/aggregate/row_filter.h"

bool row_filter_reset(RowFilter *filter, const AggregateRequest *request) {
  filter->request = request;
  filter->has_bounds = false;
  for (size_t i = 0; i < request->measure_count; i++)
    filter->has_bounds |= request->measures[i].min || request->measures[i].limit;
  if (!ARRAY_RESERVE(filter->top_values, filter->capacity, request->top_count + 1)) return false;
  memset(filter->top_values, 0, request->top_count * sizeof *filter->top_values);
  return true;
}

void row_filter_free(RowFilter *filter) { free(filter->top_values); }

static uint64_t get_rank(const AggregateRequest *request, const uint64_t measures[]) {
  uint64_t value = measures[request->top_measure];
  return request->is_top_ascending ? ~value : value;
}

bool row_filter_accepts(const RowFilter *filter, const uint64_t measures[]) {
  const AggregateRequest *request = filter->request;
  if (request->top_count && get_rank(request, measures) < filter->top_values[0]) return false;
  for (size_t i = 0; filter->has_bounds && i < request->measure_count; i++)
    if (measures[i] < request->measures[i].min || measures[i] > request->measures[i].limit - 1)
      return false;
  return true;
}

void row_filter_observe(RowFilter *filter, const uint64_t measures[]) {
  size_t count = filter->request->top_count, index = 0;
  if (!count || !row_filter_accepts(filter, measures)) return;
  uint64_t *heap = filter->top_values, rank = get_rank(filter->request, measures);
  for (size_t child; (child = 2 * index + 1) < count; index = child) {
    child += child + 1 < count && heap[child + 1] < heap[child];
    if (heap[child] >= rank) break;
    heap[index] = heap[child];
  }
  heap[index] = rank;
}
