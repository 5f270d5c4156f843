#include "store/write/bulk_insert.h"

Status bulk_add_row(BulkInsert *bulk, const SqlValue *row, size_t column_count, Message *message) {
  bulk->column_count = column_count;
  memcpy(bulk->values + bulk->row_count * column_count, row, column_count * sizeof *row);
  return ++bulk->row_count < BULK_ROWS ? STATUS_OK : bulk_flush(bulk, message);
}

static Status insert_rows(BulkInsert *bulk, const char *sql, SqlValue *values, size_t count,
                          Message *message) {
  SqlValue next = values[count];
  values[count] = (SqlValue){};
  Status status = query_execute(database_query(bulk->database, sql, values), message);
  values[count] = next;
  return status;
}

Status bulk_flush(BulkInsert *bulk, Message *message) {
  SqlValue *values = bulk->values;
  for (size_t size = BULK_SIZES, rows = BULK_ROWS; size-- > 0; rows /= 2)
    for (; bulk->row_count >= rows; bulk->row_count -= rows) {
      TRY(insert_rows(bulk, bulk->statements[size], values, rows * bulk->column_count, message));
      values += rows * bulk->column_count;
    }
  return STATUS_OK;
}
