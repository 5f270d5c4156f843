// Creates Arrow arrays and schemas that own their memory, and so can outlive the stream.
//
//   uint32_t *values = arrow_array_create(&array, row_count, sizeof *values * row_count);
//   ... fill `values`, with ARROW_NULL for NULL ...
//   arrow_array_mark_nulls(&array, values);
//   ARROW_RELEASE(&array);
#pragma once

#include "base/status.h"
#include "base/text_set.h"
#include "query/arrow/abi.h"

constexpr uint32_t ARROW_NULL = UINT32_MAX;

// Returns the value buffer, of `value_bytes` bytes, or null if out of memory.
void *arrow_array_create(ArrowArray *array, size_t length, size_t value_bytes);

// Marks the rows whose value is ARROW_NULL as null, and sets those values to 0.
void arrow_array_mark_nulls(ArrowArray *array, uint32_t *values);

// Dictionary-encodes `array`: its values index a copy of `texts`, which must be valid UTF-8.
Status arrow_array_set_dictionary(ArrowArray *array, const TextSet *texts, Message *message);

// Creates a record batch whose columns are initially released. False if out of memory.
bool arrow_batch_create(ArrowArray *batch, size_t length, size_t column_count);

typedef struct {
  const char *name;
  const char *format;  // Arrow format string of the value type
  bool has_dictionary; // the values are indices into a string dictionary
  bool is_nullable;
} ArrowField;

// Creates the schema of a record batch. The strings in `fields` must have static lifetime.
bool arrow_schema_create(ArrowSchema *schema, const ArrowField *fields, size_t field_count);

// Packs the lowest bit of each of `count` values into the bitmap `bits`.
void arrow_pack_bits(const uint32_t *values, size_t count, uint8_t *bits);
