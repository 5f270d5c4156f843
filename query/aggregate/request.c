#include "query/aggregate/request.h"

ValueDomain column_get_domain(unsigned column) {
  if (column < FIRST_NUMBER_COLUMN) return TOKEN_COLUMNS[column].domain;
  return column >= FIRST_STRING_COLUMN && column < FIRST_CONDITION_COLUMN ? DOMAIN_TEXT
                                                                          : DOMAIN_NUMBER;
}

static bool is_summable(unsigned column) {
  if (column >= FIRST_NUMBER_COLUMN) return column < FIRST_INTEGER_COLUMN;
  ColumnDescriptor descriptor = TOKEN_COLUMNS[column];
  return descriptor.domain == DOMAIN_NUMBER && descriptor.trait != TRAIT_NULLABLE &&
         descriptor.trait != TRAIT_PER_FILE;
}

int request_add_measure(AggregateRequest *request, MeasureKind kind, unsigned column) {
  if (kind != MEASURE_DISTINCT && !is_summable(column)) return -1;
  for (size_t i = 1; i < request->measure_count; i++)
    if (request->measures[i].kind == kind && request->measures[i].column == column) return (int)i;
  if (request->measure_count == MAX_MEASURES) return -1;
  request->measures[request->measure_count] = (Measure){kind, .column = column};
  return (int)request->measure_count++;
}
