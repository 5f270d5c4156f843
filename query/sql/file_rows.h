// Iterates over the rows of `files` that satisfy a condition, with each file's original bytes.
//
//   SCOPED(file_rows_close) FileRows rows = {};
//   TRY(file_rows_open(&rows, &database, "lang = 'c'", message));
//   TRY(file_rows_next(&rows, &has_row, message)); // then read `statement` and `content`
//
// Rows are in the order of their ids, so each segment is decoded once. They are one snapshot.
#pragma once

#include "store/catalog/reader.h"

typedef struct {
  Database *database;
  sqlite3_stmt *statement; // its columns are those of `files`
  Buffer content;          // of the current row; `bytes` is not null
  bool is_utf8;
  Segment segment;
} FileRows;

// The first columns of `files`.
enum { FILES_COLUMN_ID, FILES_COLUMN_PACKAGE, FILES_COLUMN_PATH };

// A null `condition` selects every file. Close `rows` even on failure.
Status file_rows_open(FileRows *rows, Database *database, const char *condition, Message *message);
Status file_rows_next(FileRows *rows, bool *has_row, Message *message);
void file_rows_close(FileRows *rows);

// Registers file_content(id), which is TEXT if the file is UTF-8, a BLOB if it is not, and NULL if
// there is no such file. Returns a SQLite result code.
int file_content_register(sqlite3 *db);
