#include "query/sql/table.h"

#include "query/sql/functions.h"

static int declare_table(sqlite3 *db, const TableDefinition *definition) {
  sqlite3_str *sql = sqlite3_str_new(db);
  sqlite3_str_appendf(sql, "CREATE TABLE %s (", definition->name);
  for (int i = 0; i < definition->columns.count; i++) {
    TableColumn column = definition->columns.items[i];
    sqlite3_str_appendf(sql, "%s %s%s, ", column.name,
                        role_is_integer(column.role) ? "INTEGER" : "TEXT",
                        column.role >= ROLE_HIDDEN ? " HIDDEN" : "");
  }
  // SQLite needs a primary key to evaluate `a OR b` as the union of two scans.
  sqlite3_str_appendf(sql, "PRIMARY KEY (%s)) WITHOUT ROWID", definition->key);
  char *text = sqlite3_str_finish(sql);
  int result = text ? sqlite3_declare_vtab(db, text) : SQLITE_NOMEM;
  sqlite3_free(text);
  return result == SQLITE_OK ? sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS) : result;
}

int table_connect(sqlite3 *db, void *client_data, int, const char *const *arguments,
                  sqlite3_vtab **connected, char **error) {
  if (strcmp(arguments[1], "main") != 0 && strcmp(arguments[1], "temp") != 0) {
    *error = sqlite3_mprintf("%s reads only the main database", arguments[0]);
    return SQLITE_ERROR;
  }
  const TableBinding *binding = client_data;
  int result = declare_table(db, binding->definition);
  if (result != SQLITE_OK) return result;
  VirtualTable *table = calloc(1, max_size(sizeof *table, binding->definition->table_size));
  if (!table) return SQLITE_NOMEM;
  *table = (VirtualTable){.definition = binding->definition, .cache = binding->cache};
  *connected = &table->base;
  return SQLITE_OK;
}

// sqlite3_close disconnects the tables, and then fails if any statement is not finalized.
int table_disconnect(sqlite3_vtab *base) {
  VirtualTable *table = (VirtualTable *)base;
  if (table->cache->open_scans == 0) segment_cache_free(table->cache);
  sqlite3_free(base->zErrMsg);
  free(table);
  return SQLITE_OK;
}

// Overloads REGEXP on these tables' columns, pushed down or not, regardless of the host's regexp().
int table_find_function(sqlite3_vtab *, int count, const char *name,
                        void (**function)(sqlite3_context *, int, sqlite3_value **), void **data) {
  if (count != 2 || sqlite3_stricmp(name, "regexp") != 0) return 0;
  *function = regexp_function;
  *data = nullptr;
  return 1;
}

int table_plan_scan(sqlite3_vtab *table, sqlite3_index_info *info, PlanSelectivity *selectivity) {
  TableColumns columns = ((VirtualTable *)table)->definition->columns;
  int result = plan_select_terms(columns, info, selectivity);
  if (result == SQLITE_OK) plan_estimate_cost(columns, *selectivity, info);
  return result;
}

Status table_check_statement(VirtualTable *table, unsigned *traits, Message *message) {
  plan_set_traits(0);
  TRY(running_statements_update(&table->running, table->cache->database.connection,
                                table->cache->epoch, message));
  *traits = table->running.traits;
  return STATUS_OK;
}

int table_check_plan(VirtualTable *table, int plan_number, unsigned traits) {
  unsigned violated = (unsigned)plan_number >> PLAN_TRAIT_SHIFT & traits;
  if (!violated) return SQLITE_OK;
  bool is_invalid = violated & STATEMENT_HAS_OPAQUE_IN; // otherwise the plan is only slow
  if (running_statement_can_restart(table->cache->database.connection, is_invalid)) {
    plan_set_traits(traits);
    return SQLITE_SCHEMA;
  }
  if (!is_invalid) return SQLITE_OK;
  Message message;
  message_set(&message,
              "SQLite would ignore the collation and affinity of an IN subquery on %s; "
              "rewrite it with EXISTS, or use 'lexmill query'",
              table->definition->name);
  return table_report_status(table, STATUS_USAGE, &message);
}

int table_report_status(VirtualTable *table, Status status, const Message *message) {
  if (status == STATUS_OK) return SQLITE_OK;
  sqlite3_free(table->base.zErrMsg);
  table->base.zErrMsg = sqlite3_mprintf("%s", message->text);
  switch (status) {
  case STATUS_NO_MEMORY: return SQLITE_NOMEM;
  case STATUS_INTERRUPTED: return SQLITE_INTERRUPT;
  case STATUS_CORRUPT: return SQLITE_CORRUPT_VTAB;
  default: return SQLITE_ERROR;
  }
}

enum { MAX_C_STRING_BYTES = 256 };

static bool is_short_c_string(Text text) {
  return text.size < MAX_C_STRING_BYTES && (text.size == 0 || !memchr(text.bytes, 0, text.size));
}

static char *copy_c_string(char *output, Text text) {
  if (text.size) memcpy(output, text.bytes, text.size);
  output[text.size] = '\0';
  return output;
}

void result_set_text(sqlite3_context *context, Text text) {
  char output[MAX_C_STRING_BYTES];
  if (is_short_c_string(text))
    sqlite3_result_text(context, copy_c_string(output, text), -1, SQLITE_TRANSIENT);
  else
    sqlite3_result_text(context, (const char *)text.bytes, (int)text.size, SQLITE_TRANSIENT);
}

static bool is_decoded(const SegmentColumns *view, uint32_t entry) {
  return view->decoded & kind_get_flag(view->segment.kinds[entry]);
}

Status entry_strings_build(EntryStrings *strings, const SegmentColumns *view, Message *message) {
  const Segment *segment = &view->segment;
  size_t size = 0;
  for (uint32_t i = 0; i < segment->entry_count; i++)
    size += min_size(segment->texts[i].length + 1, MAX_C_STRING_BYTES);
  char *output = (char *)buffer_reserve(&strings->bytes, size);
  if (!output || !ARRAY_RESERVE(strings->items, strings->capacity, segment->entry_count))
    return fail_no_memory(message);
  for (uint32_t i = 0; i < segment->entry_count; i++) {
    Text text = entry_get_text(segment, i);
    strings->items[i] =
        is_decoded(view, i) && is_short_c_string(text) ? copy_c_string(output, text) : nullptr;
    if (strings->items[i]) output += text.size + 1;
  }
  return STATUS_OK;
}

void entry_strings_free(EntryStrings *strings) {
  free(strings->items);
  buffer_free(&strings->bytes);
}

int file_cursor_open(sqlite3_vtab *base, size_t size, ScanTask work, FileCursorStep *start,
                     FileCursorStep *enter_next_file, sqlite3_vtab_cursor **opened) {
  VirtualTable *table = (VirtualTable *)base;
  SCOPED_FREE FileCursor *cursor = work.context = calloc(1, size);
  if (!cursor) return SQLITE_NOMEM;
  cursor->start = start;
  cursor->enter_next_file = enter_next_file;
  Message message;
  Status status = scan_open(table->cache, &work, &cursor->scan, &message);
  if (status == STATUS_OK) status = table_check_statement(table, &cursor->traits, &message);
  if (status == STATUS_OK)
    *opened = take_pointer(&cursor);
  else
    scan_close(cursor->scan);
  return table_report_status(table, status, &message);
}

int file_cursor_close(sqlite3_vtab_cursor *base) {
  FileCursor *cursor = (FileCursor *)base;
  scan_close(cursor->scan);
  file_names_free(&cursor->names);
  conditions_free(&cursor->conditions);
  free(cursor);
  return SQLITE_OK;
}

int file_cursor_eof(sqlite3_vtab_cursor *cursor) { return !((FileCursor *)cursor)->item; }

int file_cursor_filter(sqlite3_vtab_cursor *base, int plan_number, const char *plan, int,
                       sqlite3_value **values) {
  FileCursor *cursor = (FileCursor *)base;
  VirtualTable *table = cursor_get_table(cursor);
  scan_stop(cursor->scan);
  cursor->item = nullptr;
  cursor->plan_number = plan_number;
  int result = table_check_plan(table, plan_number, cursor->traits);
  if (result != SQLITE_OK) return result;
  Message message;
  Status status = conditions_read(&cursor->conditions, table->definition->columns, plan_number,
                                  plan, values, &message);
  if (status == STATUS_OK) status = cursor->start(cursor, &message);
  return table_report_status(table, status, &message);
}

int file_cursor_next(sqlite3_vtab_cursor *base) {
  FileCursor *cursor = (FileCursor *)base;
  if (++cursor->rows.begin < cursor->rows.end) return SQLITE_OK;
  Message message;
  Status status = cursor->enter_next_file(cursor, &message);
  return table_report_status(cursor_get_table(cursor), status, &message);
}

Status file_cursor_advance(FileCursor *cursor, Message *message) {
  if (!cursor->item || ++cursor->file == cursor->item->file_count) {
    cursor->file = 0;
    TRY(scan_next(cursor->scan, &cursor->item, message));
  }
  if (cursor->item) cursor->rows = cursor->item->rows[cursor->file];
  return STATUS_OK;
}

int file_cursor_column(FileCursor *cursor, sqlite3_context *context, TableColumnRole role) {
  const LiveFile *file = &cursor->item->files[cursor->file];
  if (role == ROLE_FILE_ID) {
    sqlite3_result_int64(context, file->id);
    return SQLITE_OK;
  }
  if (role == ROLE_LANG) {
    result_set_name(context, LANGUAGE_NAMES[cursor->item->columns->segment.language]);
    return SQLITE_OK;
  }
  VirtualTable *table = cursor_get_table(cursor);
  Message message;
  Text name;
  Status status = (role == ROLE_PATH ? file_get_path : file_get_package)(
      table->cache, file, &cursor->names, &name, &message);
  if (status == STATUS_OK)
    sqlite3_result_text(context, (const char *)name.bytes, -1, SQLITE_TRANSIENT);
  return table_report_status(table, status, &message);
}
