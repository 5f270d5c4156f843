// Evaluates the derived columns of a request that are not per file, once for each distinct input in
// a segment.
//
// A value is a uint32_t, as that of a token column is. That of a text is an index in `texts`.
#pragma once

#include "query/aggregate/request.h"
#include "query/scan/selection.h"

enum { BLOCK_TOKENS = 512 };
typedef uint32_t ValueBlock[BLOCK_TOKENS];

// A zeroed ValueArray is empty.
typedef struct {
  uint32_t *values;
  size_t count, capacity;
} ValueArray;

// Fills `array` with `count` zeros. Returns false when out of memory.
bool value_array_reset(ValueArray *array, size_t count);

// One thread's working memory. Zero-initialize it.
typedef struct {
  const AggregateRequest *request;
  SegmentColumns *columns;
  ColumnMask conditions;
  ValueArray caches[GROUP_COLUMN_COUNT]; // indexed by the input plus 1: the result plus 2, or 0
  TextSet texts;
  FormulaScratch scratch;
} DerivedValues;

// Starts a segment. Unless its selection `is_counted`, removes the tokens that fail a condition.
Status derived_values_begin(DerivedValues *derived, const AggregateRequest *request, ScanItem *item,
                            Message *message);
void derived_values_free(DerivedValues *derived);

// Replaces `values`, those of request_get_source, with those of the derived `column`.
Status derived_values_map(DerivedValues *derived, unsigned column, uint32_t values[], size_t count,
                          Message *message);
