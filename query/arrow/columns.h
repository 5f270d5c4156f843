// Builds Arrow record batches from the columns of `tokens`. Each batch comes from one segment.
//
//   builder.next_file = builder.next_seq = 0; // for each item
//   TRY(record_batch_build(&builder, &projection, item, message)); // any thread
//   if (builder.batch.release) TRY(record_batch_add_file_names(&builder, &projection, ...));
//   ... move builder.batch out, and repeat until no batch is built ...
//
// A batch's dictionaries contain only the distinct texts of its rows, so that no token of a removed
// file reaches a Parquet file. A zeroed RecordBatchBuilder is empty and valid.
#pragma once

#include "query/arrow/array.h"
#include "query/scan/scan.h"
#include "query/token_columns.h"

typedef struct {
  uint8_t columns[PUBLIC_COLUMN_COUNT];
  size_t count;
  unsigned flags;
} ArrowProjection;

// If `names` is null, selects every column in table order.
Status projection_select_columns(ArrowProjection *projection, const char *const *names,
                                 size_t name_count, Message *message);
bool projection_create_schema(const ArrowProjection *projection, ArrowSchema *schema);

// Tokens [begin, end) of item->files[file].
typedef struct {
  size_t file;
  uint32_t begin, end;
  SourceView source;
} RowRange;

typedef struct {
  ArrowArray batch; // released when the item has no more rows
  size_t next_file;
  uint32_t next_seq;
  RowRange *ranges; // the batch's rows
  size_t range_count, range_capacity;

  TextSet texts;         // the dictionary of the current column
  uint32_t *indices;     // per segment entry, its index in `texts`
  uint32_t *wide_values; // 32-bit values of a column, before narrowing to its Arrow type
  size_t index_capacity, wide_capacity;
} RecordBatchBuilder;

// Builds the next batch, except for the columns that query the database (package and path).
Status record_batch_build(RecordBatchBuilder *builder, const ArrowProjection *projection,
                          const ScanItem *item, Message *message);
// Adds the package and path columns. Call on the connection's thread.
Status record_batch_add_file_names(RecordBatchBuilder *builder, const ArrowProjection *projection,
                                   const ScanItem *item, SegmentCache *cache, Message *message);
void record_batch_builder_free(RecordBatchBuilder *builder);
