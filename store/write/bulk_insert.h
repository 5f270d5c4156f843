// Inserts multiple rows per statement, which takes SQLite less than half the time.
//
//   BulkInsert bulk = BULK_INSERT_INTO(database, "members", "(?, ?)");
//   for (...) TRY(BULK_ADD_ROW(&bulk, message, sql_integer(id), sql_text(path)));
//   TRY(bulk_flush(&bulk, message));
//
// Text and blobs are not copied, so they must stay valid until bulk_flush.
#pragma once

#include "base/memory.h"
#include "store/catalog/database.h"

// There is one statement for each power of 2 up to 64 rows.
enum { BULK_SIZES = 7, BULK_ROWS = 64, BULK_MAX_COLUMNS = 9 };

typedef struct {
  Database *database;
  const char *statements[BULK_SIZES];
  size_t row_count, column_count;
  SqlValue values[BULK_ROWS * BULK_MAX_COLUMNS + 1];
} BulkInsert;

// OR FAIL avoids the statement journal, with which SQLite would roll back the earlier rows.
#define BULK_INSERT_INTO(connection, table, row)                                                   \
  {                                                                                                \
    .database = (connection), .statements = {                                                      \
      BULK_INSERT_SQL(table, row),                                                                 \
      BULK_INSERT_SQL(table, row ", " row),                                                        \
      BULK_INSERT_SQL(table, BULK_REPEAT_4(row)),                                                  \
      BULK_INSERT_SQL(table, BULK_REPEAT_4(row ", " row)),                                         \
      BULK_INSERT_SQL(table, BULK_REPEAT_4(BULK_REPEAT_4(row))),                                   \
      BULK_INSERT_SQL(table, BULK_REPEAT_4(BULK_REPEAT_4(row ", " row))),                          \
      BULK_INSERT_SQL(table, BULK_REPEAT_4(BULK_REPEAT_4(BULK_REPEAT_4(row)))),                    \
    }                                                                                              \
  }
#define BULK_INSERT_SQL(table, rows) ("INSERT OR FAIL INTO " table " VALUES " rows)
#define BULK_REPEAT_4(rows) rows ", " rows ", " rows ", " rows

#define BULK_ADD_ROW(bulk, message, ...)                                                           \
  bulk_add_row(bulk, (const SqlValue[]){__VA_ARGS__}, COUNT_OF(((const SqlValue[]){__VA_ARGS__})), \
               message)
Status bulk_add_row(BulkInsert *bulk, const SqlValue *row, size_t column_count, Message *message);

Status bulk_flush(BulkInsert *bulk, Message *message);
