// spellings: `tokens` grouped by text, kind and language, with three counts.
//
//   SELECT text, count FROM spellings WHERE kind = 'identifier' ORDER BY count DESC LIMIT 20;
//   SELECT package_count FROM spellings WHERE text = 'gen';
#include "query/sql/sqlite_compat.h"
#include "query/sql/token_groups.h"
#include "store/catalog/queries.h"

enum { TEXT, KIND, LANG, USES, FILES, PACKAGES, COLUMN_COUNT };
static const TableColumn COLUMNS[COLUMN_COUNT] = {
    {"text", ROLE_TOKEN_TEXT},
    {"kind", ROLE_TEXT},
    {"lang", ROLE_LANG},
    {"count", ROLE_OUTPUT_INTEGER},
    {"file_count", ROLE_OUTPUT_INTEGER},
    {"package_count", ROLE_OUTPUT_INTEGER},
};
static const unsigned KEY_COLUMNS[USES] = {TOKEN_TEXT, TOKEN_KIND, TOKEN_LANG};

// A join looks up one text at a time. Each is counted by a separate scan until the total cost of
// those scans approaches that of counting all tokens; then all tokens are counted, once.
typedef struct {
  VirtualTable base;
  size_t cursor_count, scan_cost;
  Aggregation *all_spellings;
} SpellingsTable;

typedef struct {
  sqlite3_vtab_cursor base;
  unsigned traits;
  QueryConditions conditions;
  Aggregation *aggregation;
  int measure_indexes[COLUMN_COUNT];
  const GroupRow *row;
  bool is_lookup; // the rows are `found_rows`, not those of `aggregation`
  GroupRow *found_rows;
  size_t found_count, found_capacity;
} SpellingsCursor;

static bool is_limit(const sqlite3_index_info *info, int term) {
  return SINCE_3_38(info->aConstraint[term].op == SQLITE_INDEX_CONSTRAINT_LIMIT ||
                        info->aConstraint[term].op == SQLITE_INDEX_CONSTRAINT_OFFSET,
                    false);
}

// Under `ORDER BY count DESC LIMIT n`, with no condition left to SQLite, passes LIMIT and OFFSET to
// xFilter. SQLite still sorts the rows and applies both.
static int plan_top_count(sqlite3_index_info *info) {
  if (!info->nOrderBy || info->aOrderBy[0].iColumn < USES || !info->aOrderBy[0].desc)
    return SQLITE_OK;
  int argument_count = 0;
  for (int i = 0; i < info->nConstraint; i++) {
    if (is_limit(info, i) ? !info->aConstraint[i].usable : !info->aConstraintUsage[i].omit)
      return SQLITE_OK;
    argument_count += !is_limit(info, i);
  }
  for (int i = 0; i < info->nConstraint; i++)
    if (is_limit(info, i)) info->aConstraintUsage[i].argvIndex = ++argument_count;
  const char *name = COLUMNS[info->aOrderBy[0].iColumn].name;
  return plan_add_note(info, name, COMPARE_DESCENDING) ? SQLITE_OK : SQLITE_NOMEM;
}

static int spellings_best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
  PlanSelectivity selectivity = {};
  int result = plan_select_terms(((VirtualTable *)table)->definition->columns, info, &selectivity);
  if (result != SQLITE_OK) return result;
  // On the scale of plan_estimate_cost. Only a few texts should drive searches of `tokens`.
  info->estimatedCost = selectivity.exact_text ? 10 : selectivity.text_pattern ? 1e11 : 1e12;
  info->estimatedRows = selectivity.exact_text ? 2 : selectivity.text_pattern ? 1000 : 10000000000;
  if (!selectivity.any_term) info->estimatedCost *= 2;
  info->orderByConsumed = info->nOrderBy <= USES;
  for (int i = 0; i < info->nOrderBy; i++)
    info->orderByConsumed &= info->aOrderBy[i].iColumn == i && !info->aOrderBy[i].desc;
  return plan_top_count(info);
}

// Returns the request for the columns in the bit mask `used`, and sets `measure_indexes`.
static AggregateRequest build_request(SpellingsCursor *cursor, uint32_t used) {
  AggregateRequest request = {MERGE_ALL, .key_count = USES, .measure_count = 1};
  memcpy(request.keys, KEY_COLUMNS, sizeof KEY_COLUMNS);
  for (int column = FILES; column <= PACKAGES; column++) {
    TokenColumn counted = column == FILES ? TOKEN_FILE_ID : TOKEN_PACKAGE;
    if (used >> column & 1)
      cursor->measure_indexes[column] = request_add_measure(&request, MEASURE_DISTINCT, counted);
  }
  return request;
}

static Status count_all_spellings(SpellingsTable *table, const AggregateRequest *request,
                                  Message *message) {
  SCOPED(file_filter_free) FileFilter all = {};
  file_filter_reset(&all);
  TokenFilter filter = {ALL_KINDS, ALL_DIRECTIVES, &all.token_texts, .text_flags = DECODE_TEXT};
  SCOPED_POINTER(aggregation_close) Aggregation *aggregation = nullptr;
  TRY(aggregation_open(table->base.cache, &aggregation, message));
  TRY(aggregation_compute(aggregation, request, &all, &filter, message));
  table->all_spellings = take_pointer(&aggregation);
  return STATUS_OK;
}

static bool is_name_in(Scalar key, const char *const names[], int count, uint32_t mask) {
  return mask >> find_name_index(names, count, (const char *)key.text.bytes) & 1;
}

// A NUL follows `text`, which outlives the rows.
static Status look_up_text(SpellingsCursor *cursor, SpellingsTable *table,
                           const TokenFilter *filter, Text text, Message *message) {
  AggregateRequest request = build_request(cursor, UINT32_MAX);
  if (!table->all_spellings) TRY(count_all_spellings(table, &request, message));
  QueryConditions *conditions = &cursor->conditions;
  if (!text_predicates_match(filter->texts, text, &conditions->scratch))
    return predicate_scratch_check(&conditions->scratch, message);
  TRY(aggregation_seek(table->all_spellings, text, message));
  cursor->found_count = 0;
  for (const GroupRow *row;;) {
    TRY(aggregation_next(table->all_spellings, &row, message));
    if (!row || !text_equal(row->keys[TEXT].text, text)) break;
    if (!is_name_in(row->keys[KIND], KIND_NAMES, KIND_COUNT, filter->kinds) ||
        !is_name_in(row->keys[LANG], LANGUAGE_NAMES, LANGUAGE_COUNT,
                    conditions->file_filter.languages))
      continue;
    if (!ARRAY_RESERVE(cursor->found_rows, cursor->found_capacity, cursor->found_count + 1))
      return fail_no_memory(message);
    cursor->found_rows[cursor->found_count] = *row;
    cursor->found_rows[cursor->found_count++].keys[TEXT].text = text;
  }
  cursor->row = cursor->found_count ? cursor->found_rows : nullptr;
  return STATUS_OK;
}

static Status add_scan_cost(SpellingsTable *table, size_t segment_count, Message *message) {
  enum { FILTERS_PER_SEGMENT_READ = 100, READS_PER_FULL_COUNT = 4 };
  int64_t total;
  TRY(QUERY_INTEGER(&table->base.cache->database, &total, message, SQL_SEGMENT_COUNT));
  table->scan_cost += segment_count + (size_t)total / FILTERS_PER_SEGMENT_READ + 1;
  if (table->scan_cost > READS_PER_FULL_COUNT * (size_t)total) table->scan_cost = SIZE_MAX;
  return STATUS_OK;
}

static Status count_spellings(SpellingsCursor *cursor, SpellingsTable *table, uint64_t top_count,
                              Message *message) {
  QueryConditions *conditions = &cursor->conditions;
  TokenFilter filter = {.directives = ALL_DIRECTIVES,
                        .texts = &conditions->file_filter.token_texts};
  TRY(conditions_match_names(conditions, KIND, KIND_NAMES, KIND_COUNT, &filter.kinds, message));
  filter.text_flags = kinds_get_flags(filter.kinds) & predicates_get_text_flags(filter.texts);
  if (!filter.text_flags) return STATUS_OK;
  Text exact = text_predicates_get_exact(filter.texts);
  cursor->is_lookup = exact.bytes && table->scan_cost == SIZE_MAX;
  if (cursor->is_lookup) return look_up_text(cursor, table, &filter, exact, message);

  AggregateRequest request = build_request(cursor, conditions->used);
  request.top_count = top_count <= MAX_TOP_COUNT ? top_count : 0;
  if (top_count) request.top_measure = (size_t)cursor->measure_indexes[conditions->order[0]];
  TRY(aggregation_compute(cursor->aggregation, &request, &conditions->file_filter, &filter,
                          message));
  TRY(aggregation_next(cursor->aggregation, &cursor->row, message));
  if (!exact.bytes) return STATUS_OK;
  return add_scan_cost(table, aggregation_count_segments(cursor->aggregation), message);
}

// Returns the sum of LIMIT and OFFSET, or 0 if there is no usable limit.
static uint64_t get_top_count(sqlite3_value **values, int count) {
  uint64_t total = 0;
  for (int i = 0; i < count; i++) {
    int64_t value = sqlite3_value_int64(values[i]);
    if (sqlite3_value_type(values[i]) != SQLITE_INTEGER || value < 0 || value > UINT32_MAX)
      return 0;
    total += (uint64_t)value;
  }
  return total;
}

static int spellings_filter(sqlite3_vtab_cursor *base, int plan_number, const char *plan, int count,
                            sqlite3_value **values) {
  SpellingsCursor *cursor = (SpellingsCursor *)base;
  SpellingsTable *table = (SpellingsTable *)base->pVtab;
  cursor->row = nullptr;
  int result = table_check_plan(&table->base, plan_number, cursor->traits);
  if (result != SQLITE_OK) return result;
  Message message;
  Status status = conditions_read(&cursor->conditions, table->base.definition->columns, plan_number,
                                  plan, values, &message);
  int term_count = cursor->conditions.term_count;
  if (status == STATUS_OK)
    status = count_spellings(cursor, table, get_top_count(values + term_count, count - term_count),
                             &message);
  return table_report_status(&table->base, status, &message);
}

static int spellings_next(sqlite3_vtab_cursor *base) {
  SpellingsCursor *cursor = (SpellingsCursor *)base;
  if (cursor->is_lookup) {
    if (++cursor->row == cursor->found_rows + cursor->found_count) cursor->row = nullptr;
    return SQLITE_OK;
  }
  Message message;
  Status status = aggregation_next(cursor->aggregation, &cursor->row, &message);
  return table_report_status((VirtualTable *)base->pVtab, status, &message);
}

static int spellings_eof(sqlite3_vtab_cursor *cursor) { return !((SpellingsCursor *)cursor)->row; }

static int spellings_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
  const SpellingsCursor *cursor = (SpellingsCursor *)base;
  if (column < USES)
    result_set_key(context, cursor->row, (size_t)column, KEY_COLUMNS[column]);
  else
    sqlite3_result_int64(context, (int64_t)cursor->row->measures[cursor->measure_indexes[column]]);
  return SQLITE_OK;
}

static int spellings_close(sqlite3_vtab_cursor *base) {
  SpellingsCursor *cursor = (SpellingsCursor *)base;
  SpellingsTable *table = (SpellingsTable *)base->pVtab;
  if (--table->cursor_count == 0) {
    aggregation_close(take_pointer(&table->all_spellings));
    table->scan_cost = 0;
  }
  aggregation_close(cursor->aggregation);
  conditions_free(&cursor->conditions);
  free(cursor->found_rows);
  free(cursor);
  return SQLITE_OK;
}

static int spellings_open(sqlite3_vtab *base, sqlite3_vtab_cursor **opened) {
  SpellingsTable *table = (SpellingsTable *)base;
  SpellingsCursor *cursor = calloc(1, sizeof *cursor);
  if (!cursor) return SQLITE_NOMEM;
  cursor->base.pVtab = base;
  table->cursor_count++;
  Message message;
  Status status = aggregation_open(table->base.cache, &cursor->aggregation, &message);
  if (status == STATUS_OK) status = table_check_statement(&table->base, &cursor->traits, &message);
  if (status == STATUS_OK)
    *opened = &cursor->base;
  else
    spellings_close(&cursor->base);
  return table_report_status(&table->base, status, &message);
}

static const sqlite3_module MODULE = {
    TABLE_METHODS,
    .xBestIndex = spellings_best_index,
    .xOpen = spellings_open,
    .xClose = spellings_close,
    .xFilter = spellings_filter,
    .xNext = spellings_next,
    .xEof = spellings_eof,
    .xColumn = spellings_column,
};

const TableDefinition SPELLINGS_TABLE = {
    "spellings", {COLUMNS, COLUMN_COUNT}, "text, kind, lang", &MODULE, sizeof(SpellingsTable)};
