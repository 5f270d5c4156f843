// matches(PATTERN): a row for each match of a search pattern.
//
//   SELECT path, line, captures ->> 'P' FROM matches('kmalloc(sizeof($P), $$$)');
#include "query/search/search.h"
#include "query/sql/table.h"

#define MATCH_COLUMNS(X)                                                                           \
  X(FILE_ID, file_id, ROLE_FILE_ID)                                                                \
  X(PACKAGE, package, ROLE_PACKAGE)                                                                \
  X(PATH, path, ROLE_PATH)                                                                         \
  X(LINE, line, ROLE_OUTPUT_INTEGER)                                                               \
  X(COL, col, ROLE_OUTPUT_INTEGER)                                                                 \
  X(SEQ, seq, ROLE_SEQ)                                                                            \
  X(TEXT, text, ROLE_OUTPUT_TEXT)                                                                  \
  X(CAPTURES, captures, ROLE_OUTPUT_TEXT)                                                          \
  X(LAST_SEQ, last_seq, ROLE_OUTPUT_INTEGER)                                                       \
  X(LANG, lang, ROLE_LANG)                                                                         \
  X(FUNCTION, function, ROLE_OUTPUT_TEXT)                                                          \
  X(PATTERN, pattern, ROLE_ARGUMENT)

#define AS_ID(id, name, role) COLUMN_##id,
typedef enum { MATCH_COLUMNS(AS_ID) COLUMN_COUNT } MatchColumn;
#define AS_COLUMN(id, name, role) {#name, role},
static const TableColumn COLUMNS[] = {MATCH_COLUMNS(AS_COLUMN)};

enum { LOCATION_COLUMNS = 1 << COLUMN_LINE | 1 << COLUMN_COL };

typedef struct {
  FileCursor files;
  PatternSearch search;
  Pattern *pattern; // cached while the argument is unchanged, as in a join
  Buffer pattern_text, text;
} MatchCursor;

// Ranked slightly cheaper than a token text search, so that `tokens` is the inner loop of a join.
static int matches_best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
  PlanSelectivity selectivity = {.exact_text = true};
  int result = table_plan_scan(table, info, &selectivity);
  if (!selectivity.one_file) info->estimatedCost /= 2;
  return result;
}

static Status find_matches(void *cursor, ScanItem *item, Message *message) {
  return search_run_item(&((MatchCursor *)cursor)->search, item, message);
}

static int matches_close(sqlite3_vtab_cursor *base) {
  MatchCursor *cursor = (MatchCursor *)base;
  scan_stop(cursor->files.scan);
  pattern_free(cursor->pattern);
  buffer_free(&cursor->pattern_text);
  buffer_free(&cursor->text);
  return file_cursor_close(base);
}

static Status set_pattern(MatchCursor *cursor, Text text, Message *message) {
  if (cursor->pattern && text_equal(text, text_from_buffer(&cursor->pattern_text)))
    return STATUS_OK;
  pattern_free(cursor->pattern);
  size_t error_offset;
  Status status = pattern_compile(text, &cursor->pattern, &error_offset, message);
  if (status == STATUS_USAGE) message_prefix(message, "matches(): at byte %zu", error_offset + 1);
  TRY(status);
  cursor->pattern_text.size = 0;
  buffer_append(&cursor->pattern_text, text.bytes, text.size);
  return cursor->pattern_text.failed ? fail_no_memory(message) : STATUS_OK;
}

static Status start_search(FileCursor *files, Message *message) {
  MatchCursor *cursor = (MatchCursor *)files;
  QueryConditions *conditions = &files->conditions;
  sqlite3_value *argument = conditions->argument;
  if (!argument)
    return fail(message, STATUS_USAGE,
                "matches() needs a pattern, as in matches('gets($X)'); after RIGHT JOIN, write "
                "(SELECT * FROM matches(...))");
  if (sqlite3_value_type(argument) == SQLITE_NULL) return STATUS_OK;
  TRY(set_pattern(cursor, get_value_text(argument), message));
  cursor->search = (PatternSearch){
      .pattern = cursor->pattern,
      .seqs = conditions->bounded >> COLUMN_SEQ & 1 ? conditions->ranges[COLUMN_SEQ] : FULL_RANGE,
      .detail = conditions->used & LOCATION_COLUMNS ? DETAIL_LOCATION : DETAIL_SPAN,
  };
  TRY(search_start(&cursor->search, files->scan, &conditions->file_filter, message));
  return file_cursor_advance(files, message);
}

static int matches_open(sqlite3_vtab *table, sqlite3_vtab_cursor **opened) {
  return file_cursor_open(table, sizeof(MatchCursor), search_create_task(find_matches, nullptr),
                          start_search, file_cursor_advance, opened);
}

static Status return_column(MatchCursor *cursor, sqlite3_context *context, MatchColumn column,
                            Message *message) {
  const FileCursor *files = &cursor->files;
  Database *database = &cursor_get_table(files)->cache->database;
  uint32_t index = files->rows.begin - files->item->rows[files->file].begin;
  PatternMatch match = search_get_match(files->item, files->file, index);
  if (column == COLUMN_SEQ || column == COLUMN_LAST_SEQ) {
    sqlite3_result_int64(context,
                         column == COLUMN_SEQ ? match.span.begin.seq : match_get_last_seq(&match));
  } else if (column == COLUMN_LINE || column == COLUMN_COL) {
    MatchLocation location;
    TRY(match_locate(&match, database, &location, message));
    sqlite3_result_int64(context, column == COLUMN_LINE ? location.line : location.col);
  } else if (column == COLUMN_FUNCTION) {
    Text name;
    TRY(match_get_function(&match, database, &name, message));
    if (name.size) result_set_text(context, name);
  } else {
    cursor->text.size = 0;
    TRY(column == COLUMN_TEXT
            ? match_append_text(&match, database, PLAIN_STYLE, &cursor->text, message)
            : match_append_captures(&match, database, &cursor->text, message));
    result_set_text(context, text_from_buffer(&cursor->text));
    if (column == COLUMN_CAPTURES) sqlite3_result_subtype(context, 'J'); // as json() does
  }
  return STATUS_OK;
}

static int matches_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
  MatchCursor *cursor = (MatchCursor *)base;
  TableColumnRole role = COLUMNS[column].role;
  if (role < ROLE_TOKEN_TEXT) return file_cursor_column(&cursor->files, context, role);
  if (role == ROLE_ARGUMENT) {
    sqlite3_result_value(context, cursor->files.conditions.argument);
    return SQLITE_OK;
  }
  Message message;
  Status status = return_column(cursor, context, (MatchColumn)column, &message);
  return table_report_status(cursor_get_table(&cursor->files), status, &message);
}

static const sqlite3_module MODULE = {FILE_CURSOR_METHODS, .xBestIndex = matches_best_index,
                                      .xOpen = matches_open, .xClose = matches_close,
                                      .xColumn = matches_column};

const TableDefinition MATCHES_TABLE = {
    "matches", {COLUMNS, COLUMN_COUNT}, "file_id, seq, last_seq, pattern", &MODULE, 0};
