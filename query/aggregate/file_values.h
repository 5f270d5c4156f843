// Evaluates the per-file columns and conditions of a request. Workers cannot use the connection, so
// this runs on its thread, before a worker groups the segment.
//
// The code of a text is its index plus 1. file_values_sort then gives each text a sorted code.
#pragma once

#include "query/aggregate/radix_sort.h"
#include "query/aggregate/request.h"
#include "query/scan/scan.h"

// A zeroed FileValues is valid input to file_values_reset.
typedef struct {
  const AggregateRequest *request;
  SegmentCache *cache;
  ColumnMask columns, conditions, inputs;
  sqlite3_stmt *attributes; // reads the inputs that are FILE_ATTRIBUTES, if there are any
  FileNames names;
  FormulaScratch scratch;
  TextSet texts; // each with a trailing NUL
  Buffer text;
  TextSorter sorter;
  uint32_t *sorted_codes; // indexed by code
  size_t code_capacity;
} FileValues;

// `columns` has the columns and conditions that `request` uses, per file or not.
Status file_values_reset(FileValues *values, SegmentCache *cache, const AggregateRequest *request,
                         ColumnMask columns, Message *message);
void file_values_free(FileValues *values);

// Removes the files of `item` that fail a condition. Replaces `rows` with, for each other file, its
// id and then the code (see record.h) of each of `values->columns`.
Status file_values_read(FileValues *values, ScanItem *item, IdList *rows, Message *message);

// Returns the index of the code of `column` in a file's row. That of column 64 is the row's size.
static inline size_t file_values_get_index(const FileValues *values, unsigned column) {
  ColumnMask earlier = column < GROUP_COLUMN_COUNT ? get_column_bit(column) - 1 : UINT64_MAX;
  return 1 + (size_t)__builtin_popcountll(values->columns & earlier);
}

Status file_values_sort(FileValues *values, Message *message);

// `sorted_code` is not 0. A NUL follows the result.
static inline Text file_values_get_text(const FileValues *values, uint64_t sorted_code) {
  Text text = text_sorter_get(&values->sorter, sorted_code - 1);
  return (Text){text.bytes, text.size - 1};
}
