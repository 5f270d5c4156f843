// tokens: a row for each token of each live file.
//
//   SELECT path, line FROM tokens WHERE text = 'gets';   -- reads the segments whose filter matches
//   ... JOIN tokens b ON b.file_id = a.file_id AND b.seq = a.seq + 1   -- reuses decoded segments
//   SELECT text, count(*) FROM tokens GROUP BY text;     -- see token_groups.h
#include "query/sql/token_groups.h"

// The primary key is `row_key`, since recent SQLite reports the key's columns as always used.
#define AS_COLUMN(id, name, domain, trait, flags, role) {#name, ROLE_##role},
#define HIDDEN_COLUMN(name) {name, ROLE_HIDDEN},
#define FOUR_COLUMNS(prefix, a, b, c, d)                                                           \
  HIDDEN_COLUMN(#prefix #a)                                                                        \
  HIDDEN_COLUMN(#prefix #b) HIDDEN_COLUMN(#prefix #c) HIDDEN_COLUMN(#prefix #d)
#define EIGHT_COLUMNS(prefix) FOUR_COLUMNS(prefix, 0, 1, 2, 3) FOUR_COLUMNS(prefix, 4, 5, 6, 7)
#define TWELVE_COLUMNS(prefix) EIGHT_COLUMNS(prefix) FOUR_COLUMNS(prefix, 8, 9, 10, 11)
#define NUMBERED_COLUMNS                                                                           \
  TWELVE_COLUMNS(lexmill_number_)                                                                  \
  EIGHT_COLUMNS(lexmill_integer_) EIGHT_COLUMNS(lexmill_string_) TWELVE_COLUMNS(measure_)
#define PUBLIC_COLUMNS PUBLIC_TOKEN_COLUMNS(AS_COLUMN)
static const TableColumn COLUMNS[] = {PUBLIC_COLUMNS{"row_weight", ROLE_HIDDEN},
                                      {"row_key", ROLE_HIDDEN}};
const TableColumn GROUP_TABLE_COLUMNS[] = {
    PUBLIC_COLUMNS{"measure_request", ROLE_ARGUMENT}, {"row_key", ROLE_HIDDEN}, NUMBERED_COLUMNS};
static_assert((int)COLUMN_ROW_KEY + 1 == FIRST_NUMBER_COLUMN &&
              COLUMN_ROW_KEY < (int)MAX_TABLE_COLUMNS);

typedef struct {
  FileCursor files;
  GroupCursor groups; // replaces the scan in a plan with PLAN_GROUPED
  TokenFilter filter;
  uint32_t flags_column_mask; // the column mask for which `column_flags` was computed
  unsigned column_flags;
  bool returns_text; // a column of that mask is a dictionary entry
  SourceView source;
  const TokenSelection *selection;
  const char *const *strings; // null unless the worker built them
} TokenCursor;

static bool is_grouped(const TokenCursor *cursor) {
  return cursor->files.plan_number & PLAN_GROUPED;
}

static int tokens_best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
  PlanSelectivity selectivity = {};
  int result = table_plan_scan(table, info, &selectivity);
  return result == SQLITE_OK ? token_groups_plan((VirtualTable *)table, selectivity, info) : result;
}

// A worker's result for one segment.
typedef struct {
  TokenSelection selection; // first, for selection_build
  EntryStrings strings;
  bool has_strings;
} PreparedRows;

static Status prepare_rows(void *context, ScanItem *item, Message *message) {
  const TokenCursor *cursor = context;
  PreparedRows *prepared = item->result;
  TRY(selection_build(&cursor->filter, item, message));
  size_t row_count = 0;
  for (size_t i = 0; i < item->file_count; i++)
    row_count += item->rows[i].end - item->rows[i].begin;
  prepared->has_strings = cursor->returns_text && row_count > item->columns->segment.entry_count;
  return prepared->has_strings ? entry_strings_build(&prepared->strings, item->columns, message)
                               : STATUS_OK;
}

static void free_prepared_rows(void *result) {
  PreparedRows *prepared = result;
  selection_free(&prepared->selection);
  entry_strings_free(&prepared->strings);
}

// Selects the decode flags for the column mask `used`. return_text decodes other text on demand.
static void select_columns(TokenCursor *cursor, uint32_t used) {
  cursor->returns_text = false;
  for (int column = 0; column < PUBLIC_COLUMN_COUNT; column++)
    cursor->returns_text |= used >> column & 1 && column_is_entry((TokenColumn)column);
  cursor->column_flags = columns_get_flags(used & ALL_PUBLIC_COLUMNS);
  cursor->flags_column_mask = used;
}

// Adds the conditions on `column`, which is another token's text, such as next_text.
static Status add_text_column(TokenCursor *cursor, TokenColumn column, Message *message) {
  QueryConditions *conditions = &cursor->files.conditions;
  cursor->filter.null_texts |= conditions->null & 1U << column;
  cursor->filter.bounded_texts |= conditions->bounded & 1U << column;
  Text exact = text_predicates_get_exact(&conditions->predicates[column]);
  if (!exact.bytes) return STATUS_OK;
  return text_predicates_add(&conditions->file_filter.required_texts, PREDICATE_EQUAL, exact,
                             message);
}

static Status build_filter(TokenCursor *cursor, Message *message) {
  QueryConditions *conditions = &cursor->files.conditions;
  FileFilter *file_filter = &conditions->file_filter;
  TokenFilter *filter = &cursor->filter;
  TRY(conditions_match_names(conditions, TOKEN_KIND, KIND_NAMES, KIND_COUNT, &filter->kinds,
                             message));
  TRY(conditions_match_names(conditions, TOKEN_DIRECTIVE, DIRECTIVE_NAMES, DIRECTIVE_COUNT,
                             &filter->directives, message));
  if (is_grouped(cursor))
    TRY(group_cursor_prepare(&cursor->groups, &cursor->files, filter, message));
  if (!(filter->directives & 1 << DIRECTIVE_NONE))
    for (Language language = 0; language < LANGUAGE_COUNT; language++)
      if (!describe_language(language).has_preprocessor)
        file_filter->languages &= ~(1U << language);
  filter->texts = &file_filter->token_texts;
  filter->text_flags = kinds_get_flags(filter->kinds) & predicates_get_text_flags(filter->texts);
  if (!filter->text_flags || !filter->directives) file_filter->languages = 0;

  filter->column_texts = conditions->predicates;
  filter->bounded = filter->null_texts = filter->bounded_texts = 0;
  for (uint32_t remaining = conditions->bounded | conditions->null; remaining;
       remaining &= remaining - 1) {
    TokenColumn column = (TokenColumn)__builtin_ctz(remaining);
    if (column != TOKEN_TEXT && column_is_entry(column))
      TRY(add_text_column(cursor, column, message));
    if (column == TOKEN_FILE_ID || TOKEN_COLUMNS[column].domain != DOMAIN_NUMBER) continue;
    filter->bounded |= 1U << column;
    filter->ranges[column] = conditions->ranges[column];
  }
  return STATUS_OK;
}

static Status enter_next_file(FileCursor *files, Message *message) {
  TokenCursor *cursor = (TokenCursor *)files;
  TRY(file_cursor_advance(files, message));
  const ScanItem *item = files->item;
  if (!item) return STATUS_OK;
  const PreparedRows *prepared = item->result;
  cursor->selection = &prepared->selection;
  cursor->strings = prepared->has_strings ? prepared->strings.items : nullptr;
  return source_open(&cursor->source, item->columns, item->files[files->file].source, 0, message);
}

static Status start_scan(FileCursor *files, Message *message) {
  TokenCursor *cursor = (TokenCursor *)files;
  QueryConditions *conditions = &files->conditions;
  TokenFilter *filter = &cursor->filter;
  TRY(build_filter(cursor, message));
  if (is_grouped(cursor)) return group_cursor_start(&cursor->groups, files, filter, message);

  if (conditions->used != cursor->flags_column_mask) select_columns(cursor, conditions->used);
  filter->output_flags = cursor->column_flags;
  // Lookups are in random order, and only decoded positions give a line without a linear scan.
  bool one_file = conditions->file_filter.ids.min == conditions->file_filter.ids.max;
  if (one_file && (filter->output_flags & DECODE_LINES)) filter->output_flags |= DECODE_POSITIONS;
  // A single token is probably a name, and the other two text frames are large.
  bool one_token = (filter->bounded >> TOKEN_SEQ & 1) && one_file;
  if (conditions->used & 1 << TOKEN_TEXT)
    filter->output_flags |= filter->text_flags & (one_token ? DECODE_NAMES : DECODE_TEXT);
  TRY(scan_start(files->scan, &conditions->file_filter, token_filter_get_flags(filter), message));
  return enter_next_file(files, message);
}

static int tokens_next(sqlite3_vtab_cursor *base) {
  TokenCursor *cursor = (TokenCursor *)base;
  if (!is_grouped(cursor)) return file_cursor_next(base);
  if (--cursor->groups.repeat_count) return SQLITE_OK;
  Message message;
  Status status = group_cursor_advance(&cursor->groups, &message);
  return table_report_status(cursor_get_table(&cursor->files), status, &message);
}

static int tokens_eof(sqlite3_vtab_cursor *base) {
  const TokenCursor *cursor = (TokenCursor *)base;
  return is_grouped(cursor) ? !cursor->groups.row : !cursor->files.item;
}

static int tokens_close(sqlite3_vtab_cursor *base) {
  group_cursor_free(&((TokenCursor *)base)->groups);
  return file_cursor_close(base);
}

static int tokens_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor) {
  ScanTask work = {prepare_rows, nullptr, sizeof(PreparedRows), free_prepared_rows};
  return file_cursor_open(table, sizeof(TokenCursor), work, start_scan, enter_next_file, cursor);
}

static int decode_and_return_text(TokenCursor *cursor, sqlite3_context *context, uint32_t entry) {
  VirtualTable *table = cursor_get_table(&cursor->files);
  SegmentColumns *view = cursor->source.columns;
  unsigned flag = kind_get_flag(view->segment.kinds[entry]);
  Message message;
  Status status = STATUS_OK;
  if (!(view->decoded & flag)) {
    status = segment_columns_fetch(view, &table->cache->database, view->segment.id, flag, &message);
    if (status == STATUS_OK) status = segment_columns_decode(view, flag, &message);
  }
  if (status == STATUS_OK) result_set_text(context, entry_get_text(&view->segment, entry));
  return table_report_status(table, status, &message);
}

static inline int return_text(TokenCursor *cursor, sqlite3_context *context, uint32_t entry) {
  if (!cursor->strings || !cursor->strings[entry])
    return decode_and_return_text(cursor, context, entry);
  sqlite3_result_text(context, cursor->strings[entry], -1, SQLITE_TRANSIENT);
  return SQLITE_OK;
}

static int return_hidden_column(const TokenCursor *cursor, sqlite3_context *context, int column) {
  const FileCursor *files = &cursor->files;
  int64_t key[] = {files->item->files[files->file].id,
                   selection_get_seq(cursor->selection, files->rows.begin)};
  if (column == COLUMN_WEIGHT)
    sqlite3_result_int(context, 1);
  else
    sqlite3_result_blob(context, key, sizeof key, SQLITE_TRANSIENT);
  return SQLITE_OK;
}

static int tokens_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
  TokenCursor *cursor = (TokenCursor *)base;
  if (is_grouped(cursor)) return group_cursor_column(&cursor->groups, context, column);
  TableColumnRole role = COLUMNS[column].role;
  if (role == ROLE_HIDDEN) return return_hidden_column(cursor, context, column);
  if (role < ROLE_TOKEN_TEXT) return file_cursor_column(&cursor->files, context, role);
  uint32_t value = selection_get_value(cursor->selection, &cursor->source, cursor->files.rows.begin,
                                       (TokenColumn)column);
  if (value == NO_TOKEN) return SQLITE_OK;
  ValueDomain domain = TOKEN_COLUMNS[column].domain;
  if (domain == DOMAIN_TEXT) return return_text(cursor, context, value);
  if (domain == DOMAIN_NUMBER)
    sqlite3_result_int64(context, value);
  else
    result_set_name(context, VALUE_DOMAINS[domain].names[value]);
  return SQLITE_OK;
}

static const sqlite3_module MODULE = {
    TABLE_METHODS,          .xBestIndex = tokens_best_index, .xOpen = tokens_open,
    .xClose = tokens_close, .xFilter = file_cursor_filter,   .xNext = tokens_next,
    .xEof = tokens_eof,     .xColumn = tokens_column,
};

const TableDefinition TOKENS_TABLE = {
    "tokens", {COLUMNS, COUNT_OF(COLUMNS)}, "row_key", .module = &MODULE};
const TableDefinition TOKEN_GROUPS_TABLE = {"lexmill_groups",
                                            {GROUP_TABLE_COLUMNS, COUNT_OF(GROUP_TABLE_COLUMNS)},
                                            "row_key",
                                            .module = &MODULE};
