// Code shared by the virtual tables: their declaration, and a cursor over the files of a scan.
//
// A table is a TableDefinition whose module starts with TABLE_METHODS, and an entry in tables.c.
// Each is eponymous, read-only, reads the `main` database, and is innocuous, so views may use it.
#pragma once

#include "query/scan/selection.h"
#include "query/sql/conditions.h"
#include "query/sql/statement_traits.h"

typedef struct {
  const char *name;
  TableColumns columns;
  const char *key; // the primary key columns
  const sqlite3_module *module;
  size_t table_size; // of a struct that starts with a VirtualTable; 0 for no extra state
} TableDefinition;

// The client data of a module.
typedef struct {
  const TableDefinition *definition;
  SegmentCache *cache;
} TableBinding;

typedef struct {
  sqlite3_vtab base;
  const TableDefinition *definition;
  SegmentCache *cache;
  RunningStatements running;
} VirtualTable;

int table_connect(sqlite3 *db, void *client_data, int count, const char *const *arguments,
                  sqlite3_vtab **connected, char **error);
int table_disconnect(sqlite3_vtab *base);
int table_find_function(sqlite3_vtab *table, int count, const char *name,
                        void (**function)(sqlite3_context *, int, sqlite3_value **), void **data);
#define TABLE_METHODS                                                                              \
  .xCreate = table_connect, .xConnect = table_connect, .xDestroy = table_disconnect,               \
  .xDisconnect = table_disconnect, .xFindFunction = table_find_function

// Implements xBestIndex for rows ordered by file and seq. Adds the plan's terms to `selectivity`.
int table_plan_scan(sqlite3_vtab *table, sqlite3_index_info *info, PlanSelectivity *selectivity);

// Call from xOpen, once the scan has begun. Sets `traits` to those of the running statement.
Status table_check_statement(VirtualTable *table, unsigned *traits, Message *message);
// Call from xFilter. Returns SQLITE_SCHEMA if the statement must be planned again with `traits`.
int table_check_plan(VirtualTable *table, int plan_number, unsigned traits);

// Converts `status` to a SQLite result code. On failure, copies `message` to the table's zErrMsg.
int table_report_status(VirtualTable *table, Status status, const Message *message);

// Returns NUL-terminated text to SQLite. Given a size instead, SQLite stores no NUL, and each SQL
// function that reads the text reallocates it to add one, which dominates the cost of a row.
void result_set_text(sqlite3_context *context, Text text);

// Returns a static string from token.h, or NULL if `name` is null.
static inline void result_set_name(sqlite3_context *context, const char *name) {
  sqlite3_result_text(context, name, -1, SQLITE_STATIC);
}

// A segment dictionary's entries as C strings, built once by a worker and reused for many rows.
typedef struct {
  const char **items; // for each entry; null if it contains NUL, is long or was not decoded
  size_t capacity;
  Buffer bytes;
} EntryStrings;

Status entry_strings_build(EntryStrings *strings, const SegmentColumns *view, Message *message);
void entry_strings_free(EntryStrings *strings);

typedef struct FileCursor FileCursor;
typedef Status FileCursorStep(FileCursor *cursor, Message *message);

// The base struct of a cursor whose rows are grouped by file.
struct FileCursor {
  sqlite3_vtab_cursor base;
  FileCursorStep *start;           // starts the scan for `conditions`, and moves to its first row
  FileCursorStep *enter_next_file; // file_cursor_advance, or a function that calls it
  ScanItem *item;                  // null at the end
  size_t file;                     // index in `item`
  IndexRange rows;                 // of the current file; begins at the current row
  Scan *scan;
  FileNames names;
  int plan_number;
  unsigned traits; // of the statement
  QueryConditions conditions;
};

static inline VirtualTable *cursor_get_table(const FileCursor *cursor) {
  return (VirtualTable *)cursor->base.pVtab;
}

// Allocates a zeroed cursor of `size` bytes, which becomes the context of `work`.
int file_cursor_open(sqlite3_vtab *base, size_t size, ScanTask work, FileCursorStep *start,
                     FileCursorStep *enter_next_file, sqlite3_vtab_cursor **opened);
int file_cursor_close(sqlite3_vtab_cursor *base);
int file_cursor_eof(sqlite3_vtab_cursor *cursor);
int file_cursor_filter(sqlite3_vtab_cursor *base, int plan_number, const char *plan, int count,
                       sqlite3_value **values);
int file_cursor_next(sqlite3_vtab_cursor *base);
#define FILE_CURSOR_METHODS                                                                        \
  TABLE_METHODS, .xFilter = file_cursor_filter, .xNext = file_cursor_next, .xEof = file_cursor_eof

// Moves to the first row of the next file. The task must have called scan_item_select_rows.
Status file_cursor_advance(FileCursor *cursor, Message *message);

// Returns a column whose role is ROLE_FILE_ID, ROLE_PACKAGE, ROLE_PATH or ROLE_LANG to SQLite.
int file_cursor_column(FileCursor *cursor, sqlite3_context *context, TableColumnRole role);
