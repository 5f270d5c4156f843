#include "query/sql/token_groups.h"

#include "query/sql/condition_pushdown.h"
#include "query/sql/sqlite_compat.h"

constexpr ColumnMask FILE_COLUMNS = 1 << TOKEN_FILE_ID | 1 << TOKEN_PACKAGE | 1 << TOKEN_PATH;
enum { DISTINCT_NONE, DISTINCT_GROUP_BY, DISTINCT_UNORDERED }; // from sqlite3_vtab_distinct

// Returns the bit mask of the ORDER BY columns, or 0 if one cannot be a key.
static ColumnMask get_order_columns(const sqlite3_index_info *info) {
  ColumnMask columns = 0;
  for (int i = 0; i < info->nOrderBy; i++) {
    int column = info->aOrderBy[i].iColumn;
    if (column < 0 || column == COLUMN_WEIGHT || column == COLUMN_ROW_KEY || column >= MAX_KEYS)
      return 0;
    columns |= get_column_bit((size_t)column);
  }
  return columns;
}

// Returns the statement traits under which sorting by the ORDER BY columns would be slower.
static unsigned get_adverse_traits(const sqlite3_index_info *info, int distinct) {
  bool scatters_files = info->colUsed & (1 << TOKEN_FILE_ID | 1 << TOKEN_PATH) &&
                        !(FILE_COLUMNS >> info->aOrderBy[0].iColumn & 1);
  return (scatters_files ? STATEMENT_HAS_LOOKUPS : 0U) |
         (distinct == DISTINCT_UNORDERED ? STATEMENT_STOPS_EARLY : 0U);
}

static bool consume_order(TableColumns columns, sqlite3_index_info *info) {
  ColumnMask seen = 0;
  for (int i = 0; i < info->nOrderBy; i++) {
    int column = info->aOrderBy[i].iColumn;
    TermComparison direction = info->aOrderBy[i].desc ? COMPARE_DESCENDING : COMPARE_ASCENDING;
    if (!(seen >> column & 1) && !plan_add_note(info, columns.items[column].name, direction))
      return false;
    seen |= get_column_bit((size_t)column);
  }
  info->orderByConsumed = true;
  return true;
}

// Lists the columns that SQLite reads to evaluate a constraint, whatever `ignored_columns` says.
static bool note_checked_columns(TableColumns columns, sqlite3_index_info *info) {
  uint32_t seen = 0;
  for (int i = 0; i < info->nConstraint; i++) {
    int column = info->aConstraint[i].iColumn;
    if (column < 0 || column >= PUBLIC_COLUMN_COUNT || info->aConstraintUsage[i].omit ||
        seen >> column & 1 || !(info->colUsed >> column & 1))
      continue;
    seen |= 1U << column;
    if (!plan_add_note(info, columns.items[column].name, COMPARE_CHECKED)) return false;
  }
  return true;
}

int token_groups_plan(const VirtualTable *table, PlanSelectivity selectivity,
                      sqlite3_index_info *info) {
  TableColumns columns = table->definition->columns;
  bool has_argument = columns.count > COLUMN_MEASURES;
  ColumnMask used = info->colUsed & ALL_PUBLIC_COLUMNS, order_columns = get_order_columns(info);
  int distinct = SINCE_3_38(sqlite3_vtab_distinct(info), DISTINCT_NONE);
  unsigned adverse_traits = order_columns ? get_adverse_traits(info, distinct) : 0;
  if (adverse_traits & plan_get_traits()) order_columns = 0;
  if (has_argument || info->colUsed >> COLUMN_WEIGHT & 1) {
    if (!has_argument && used >> TOKEN_FILE_ID & used >> TOKEN_SEQ & 1) return SQLITE_OK;
    info->idxNum |= PLAN_OMITS_DUPLICATES;
  } else if (!order_columns || info->orderByConsumed || selectivity.one_file ||
             (distinct == DISTINCT_NONE && used != order_columns)) {
    return SQLITE_OK;
  }
  info->idxNum |= PLAN_GROUPED | (distinct >= DISTINCT_UNORDERED ? PLAN_OMITS_DUPLICATES : 0);
  info->orderByConsumed = false;
  if (order_columns) info->idxNum |= (int)adverse_traits << PLAN_TRAIT_SHIFT;
  bool is_allocated = (!order_columns || consume_order(columns, info)) &&
                      (!has_argument || note_checked_columns(columns, info));
  return is_allocated ? SQLITE_OK : SQLITE_NOMEM;
}

static Status add_keys(AggregateRequest *request, const QueryConditions *conditions,
                       ColumnMask ignored_columns, Message *message) {
  ColumnMask available = ALL_PUBLIC_COLUMNS;
  for (unsigned column = FIRST_NUMBER_COLUMN; column < MAX_KEYS; column++)
    if (request->formulas[column]) available |= get_column_bit(column);
  ColumnMask remaining = available & (conditions->used | ~(ColumnMask)ALL_PUBLIC_COLUMNS) &
                         ~(ignored_columns & ~conditions->checked);
  for (; request->key_count < conditions->order_count; request->key_count++) {
    unsigned column = request->keys[request->key_count] = conditions->order[request->key_count];
    if (!(available >> column & 1))
      return fail(message, STATUS_USAGE, "lexmill_groups is internal; use tokens and row_weight");
    remaining &= ~get_column_bit(column);
  }
  if (!remaining) request->mode = MERGE_ALL;
  for (; remaining; remaining &= remaining - 1)
    request->keys[request->key_count++] = get_first_column(remaining);
  return STATUS_OK;
}

Status group_cursor_prepare(GroupCursor *groups, FileCursor *files, TokenFilter *filter,
                            Message *message) {
  QueryConditions *conditions = &files->conditions;
  AggregateRequest *request = &groups->request;
  groups->row = nullptr;
  *request = (AggregateRequest){MERGE_STABLE, .descending = conditions->descending,
                                .order_count = conditions->order_count, .measure_count = 1};
  if (conditions->columns.count > COLUMN_MEASURES) {
    const uint8_t *text = conditions->argument ? sqlite3_value_text(conditions->argument) : nullptr;
    TRY(group_argument_parse(&groups->argument, (const char *)text, request, message));
    TRY(push_down_conditions(request, conditions, filter, message));
  } else if (conditions->used >> COLUMN_WEIGHT & 1) {
    request->mode = MERGE_ALL;
  } else if (files->traits & STATEMENT_DEPENDS_ON_ORDER) {
    request->mode = MERGE_NONE;
  }
  return add_keys(request, conditions, groups->argument.ignored_columns, message);
}

Status group_cursor_start(GroupCursor *groups, FileCursor *files, const TokenFilter *filter,
                          Message *message) {
  const AggregateRequest *request = &groups->request;
  if (!groups->aggregation)
    TRY(aggregation_open(cursor_get_table(files)->cache, &groups->aggregation, message));
  TRY(aggregation_compute(groups->aggregation, request, &files->conditions.file_filter, filter,
                          message));
  memset(groups->key_indexes, -1, sizeof groups->key_indexes);
  for (size_t i = 0; i < request->key_count; i++) groups->key_indexes[request->keys[i]] = (int8_t)i;
  bool is_weighted = files->conditions.used >> COLUMN_WEIGHT & 1;
  groups->repeats_rows = !(files->plan_number & PLAN_OMITS_DUPLICATES) ||
                         (!is_weighted && files->traits & STATEMENT_DEPENDS_ON_ORDER);
  return group_cursor_advance(groups, message);
}

Status group_cursor_advance(GroupCursor *groups, Message *message) {
  TRY(aggregation_next(groups->aggregation, &groups->row, message));
  groups->repeat_count = groups->row && groups->repeats_rows ? groups->row->measures[0] : 1;
  return STATUS_OK;
}

void group_cursor_free(GroupCursor *groups) {
  aggregation_close(groups->aggregation);
  group_argument_free(&groups->argument);
}

void result_set_key(sqlite3_context *context, const GroupRow *row, size_t index, unsigned column) {
  const Scalar *key = &row->keys[index];
  if (key->type == SCALAR_INTEGER) sqlite3_result_int64(context, key->integer);
  if (key->type != SCALAR_TEXT) return;
  const char *bytes = (const char *)key->text.bytes;
  if (column == TOKEN_KIND || column == TOKEN_DIRECTIVE || column == TOKEN_LANG) {
    result_set_name(context, bytes);
  } else { // see result_set_text
    bool has_nul = row->may_contain_nul && memchr(bytes, 0, key->text.size);
    sqlite3_result_text(context, bytes, has_nul ? (int)key->text.size : -1, SQLITE_TRANSIENT);
  }
}

static int return_row_key(const GroupCursor *groups, sqlite3_context *context) {
  SCOPED(buffer_free) Buffer bytes = {};
  buffer_append(&bytes, &groups->repeat_count, sizeof groups->repeat_count);
  for (size_t column = 0; column < MAX_KEYS; column++) {
    if (groups->key_indexes[column] < 0) continue;
    const Scalar *key = &groups->row->keys[groups->key_indexes[column]];
    Text value = key->type ? scalar_get_bytes(key) : (Text){};
    buffer_append(&bytes, &(size_t){value.size + key->type}, sizeof value.size);
    buffer_append(&bytes, value.bytes, value.size);
  }
  if (bytes.failed) return SQLITE_NOMEM;
  sqlite3_result_blob64(context, bytes.bytes, bytes.size, SQLITE_TRANSIENT);
  return SQLITE_OK;
}

int group_cursor_column(const GroupCursor *groups, sqlite3_context *context, int column) {
  if (column == COLUMN_ROW_KEY) return return_row_key(groups, context);
  if (column != COLUMN_WEIGHT && column < COLUMN_MEASURES) {
    if (groups->key_indexes[column] < 0) return SQLITE_INTERNAL;
    result_set_key(context, groups->row, (size_t)groups->key_indexes[column], (unsigned)column);
    return SQLITE_OK;
  }
  size_t measure = column == COLUMN_WEIGHT ? 0 : (size_t)(column - COLUMN_MEASURES);
  if (measure < groups->request.measure_count)
    sqlite3_result_int64(context, (int64_t)groups->row->measures[measure]);
  return SQLITE_OK;
}
