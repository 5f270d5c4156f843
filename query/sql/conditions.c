#include "query/sql/conditions.h"

#include "query/sql/sqlite_compat.h"

static const IntRange EMPTY_RANGE = {1, 0};

static void exclude_all_rows(QueryConditions *conditions) { conditions->file_filter.languages = 0; }

static bool token_equals(const char *position, size_t size, const char *expected) {
  return strncmp(position, expected, size) == 0 && expected[size] == '\0';
}

static void parse_plan(QueryConditions *conditions, TableColumns columns, const char *plan) {
  conditions->columns = columns;
  conditions->parsed_plan = plan;
  conditions->term_count = 0;
  conditions->order_count = conditions->descending = conditions->checked = 0;
  for (const char *position = plan; position && *position; position += strspn(position, ", ")) {
    PlanTerm term = {};
    size_t size = strcspn(position, " ");
    while (!token_equals(position, size, columns.items[term.column].name)) term.column++;
    position += size + 1;
    size = strcspn(position, ",");
    while (!token_equals(position, size, COMPARISON_SYMBOLS[term.comparison])) term.comparison++;
    position += size;
    if (term.comparison < COMPARE_ASCENDING)
      conditions->terms[conditions->term_count++] = term;
    else if (term.comparison == COMPARE_CHECKED)
      conditions->checked |= 1ULL << term.column;
    else
      conditions->order[conditions->order_count++] = term.column;
    if (term.comparison == COMPARE_DESCENDING) conditions->descending |= 1ULL << term.column;
  }
}

// Whether numeric affinity converts `text` to a number. sqlite3_value_numeric_type would modify an
// argument that SQLite still uses and, in SQLite 3.53, crashes on a copy of it.
static bool is_numeric_text(Text text) {
  static const char SPACES[] = " \t\n\v\f\r", DIGITS[] = "0123456789";
  const char *cursor = (const char *)text.bytes;
  if (!cursor) return false;
  cursor += strspn(cursor, SPACES);
  cursor += *cursor == '+' || *cursor == '-';
  size_t digit_count = strspn(cursor, DIGITS);
  cursor += digit_count;
  if (*cursor == '.') {
    digit_count += strspn(++cursor, DIGITS);
    cursor += strspn(cursor, DIGITS);
  }
  if (digit_count && (*cursor == 'e' || *cursor == 'E')) {
    cursor += cursor[1] == '+' || cursor[1] == '-' ? 2 : 1;
    cursor += digit_count = strspn(cursor, DIGITS);
  }
  return digit_count && cursor + strspn(cursor, SPACES) == (const char *)text.bytes + text.size;
}

// Rounds `value` up and down; false for NULL. Non-numeric text and blobs sort after every number.
static bool round_to_integers(sqlite3_value *value, int64_t *ceiling, int64_t *floor) {
  const int64_t limit = INT64_MAX / 2; // exceeds every column value, and adding 1 cannot overflow
  int type = sqlite3_value_type(value);
  if (type == SQLITE_TEXT && is_numeric_text(get_value_text(value))) type = SQLITE_FLOAT;
  double real = type == SQLITE_INTEGER || type == SQLITE_FLOAT ? sqlite3_value_double(value) : 1e19;
  if (real >= (double)limit || real <= (double)-limit) {
    *ceiling = *floor = real > 0 ? limit : -limit;
  } else if (type == SQLITE_INTEGER) {
    *ceiling = *floor = sqlite3_value_int64(value);
  } else {
    int64_t truncated = (int64_t)real;
    *ceiling = truncated + ((double)truncated < real);
    *floor = truncated - ((double)truncated > real);
  }
  return type != SQLITE_NULL;
}

static IntRange get_term_range(TermComparison comparison, sqlite3_value *value) {
  int64_t ceiling, floor;
  if (comparison == COMPARE_NOT_NULL) return FULL_RANGE;
  if (!round_to_integers(value, &ceiling, &floor)) return EMPTY_RANGE;
  switch (comparison) {
  case COMPARE_LT: return (IntRange){INT64_MIN, ceiling - 1};
  case COMPARE_LE: return (IntRange){INT64_MIN, floor};
  case COMPARE_GT: return (IntRange){floor + 1, INT64_MAX};
  case COMPARE_GE: return (IntRange){ceiling, INT64_MAX};
  default: return (IntRange){ceiling, floor};
  }
}

// Iterates over an IN list. `*member` is null before the first value and after the last.
static Status get_next_member(sqlite3_value *list, sqlite3_value **member, Message *message) {
  int result =
      SINCE_3_38(*member ? sqlite3_vtab_in_next(list, member) : sqlite3_vtab_in_first(list, member),
                 SQLITE_MISUSE);
  if (result == SQLITE_OK || result == SQLITE_DONE) return STATUS_OK;
  return fail(message, STATUS_IO, "cannot read an IN list: %s", sqlite3_errstr(result));
}

// Narrows `range` to the bounds of `list`. Adds the list's integers to `ids`, unless that is null.
static Status read_integer_list(sqlite3_value *list, IntRange *range, IdList *ids,
                                Message *message) {
  IntRange span = {INT64_MAX, INT64_MIN};
  for (sqlite3_value *member = nullptr;;) {
    TRY(get_next_member(list, &member, message));
    if (!member) break;
    IntRange point = get_term_range(COMPARE_EQUAL, member);
    if (point.min != point.max) continue;
    if (point.min < span.min) span.min = point.min;
    if (point.max > span.max) span.max = point.max;
    if (ids && !id_list_add(ids, point.min)) return fail_no_memory(message);
  }
  range_intersect(range, span);
  return STATUS_OK;
}

static Status read_integer_term(QueryConditions *conditions, TableColumnRole role, PlanTerm term,
                                sqlite3_value *value, Message *message) {
  FileFilter *file_filter = &conditions->file_filter;
  IntRange *range = role == ROLE_FILE_ID ? &file_filter->ids : &conditions->ranges[term.column];
  if (term.comparison != COMPARE_IN) {
    range_intersect(range, get_term_range(term.comparison, value));
  } else if (role != ROLE_FILE_ID) {
    TRY(read_integer_list(value, range, nullptr, message));
  } else {
    IdList ids = {};
    Status status = read_integer_list(value, range, &ids, message);
    file_filter_intersect(file_filter, ids);
    TRY(status);
  }
  if (range->min > range->max) exclude_all_rows(conditions);
  return STATUS_OK;
}

Text get_value_text(sqlite3_value *value) {
  const uint8_t *bytes = sqlite3_value_text(value);
  return (Text){bytes, bytes ? (size_t)sqlite3_value_bytes(value) : 0};
}

// A number equals its text form or, with numeric affinity, any text that converts to it.
static Status add_alternative(TextPredicates *predicates, sqlite3_value *value, Message *message) {
  int type = sqlite3_value_type(value);
  if (type == SQLITE_TEXT)
    return text_predicates_add_similar(predicates, get_value_text(value), message);
  if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
    predicates->items[predicates->count - 1].matches_numbers = true;
  return STATUS_OK;
}

static Status read_text_list(TextPredicates *predicates, sqlite3_value *list, Message *message) {
  TRY(text_predicates_add(predicates, PREDICATE_SIMILAR, (Text){}, message));
  for (sqlite3_value *member = nullptr;;) {
    TRY(get_next_member(list, &member, message));
    if (!member) return STATUS_OK;
    TRY(add_alternative(predicates, member, message));
  }
}

static Status read_text_term(TextPredicates *predicates, TermComparison comparison,
                             sqlite3_value *value, Message *message) {
  static const PredicateKind PREDICATE_KINDS[COMPARE_NONE] = {
      [COMPARE_EQUAL] = PREDICATE_EQUAL, [COMPARE_IS] = PREDICATE_EQUAL,
      [COMPARE_GLOB] = PREDICATE_GLOB,   [COMPARE_NE] = PREDICATE_NOT_EQUAL,
      [COMPARE_LIKE] = PREDICATE_LIKE,   [COMPARE_REGEXP] = PREDICATE_REGEX,
  };
  if (comparison == COMPARE_NOT_NULL) return STATUS_OK;
  if (comparison == COMPARE_IN) return read_text_list(predicates, value, message);
  int type = sqlite3_value_type(value);
  if (type == SQLITE_TEXT && comparison != COMPARE_SIMILAR)
    return text_predicates_add(predicates, PREDICATE_KINDS[comparison], get_value_text(value),
                               message);
  if (type != SQLITE_NULL && comparison > COMPARE_IN) return STATUS_OK; // evaluated by SQLite
  TRY(text_predicates_add(predicates, PREDICATE_SIMILAR, (Text){}, message));
  return add_alternative(predicates, value, message);
}

TextPredicates *conditions_get_predicates(QueryConditions *conditions, int column) {
  switch (conditions->columns.items[column].role) {
  case ROLE_PACKAGE: return &conditions->file_filter.packages;
  case ROLE_PATH: return &conditions->file_filter.paths;
  case ROLE_TOKEN_TEXT: return &conditions->file_filter.token_texts;
  default: return &conditions->predicates[column];
  }
}

static Status read_term(QueryConditions *conditions, PlanTerm term, sqlite3_value *value,
                        Message *message) {
  TableColumnRole role = conditions->columns.items[term.column].role;
  uint32_t bit = 1U << term.column;
  if (role == ROLE_ARGUMENT) {
    conditions->argument = sqlite3_value_dup(value);
    return conditions->argument ? STATUS_OK : fail_no_memory(message);
  }
  if (term.comparison == COMPARE_NULL ||
      (term.comparison == COMPARE_IS && sqlite3_value_type(value) == SQLITE_NULL)) {
    conditions->null |= bit;
    if (role != ROLE_TEXT) exclude_all_rows(conditions);
    return STATUS_OK;
  }
  if (!(conditions->bounded & bit)) conditions->ranges[term.column] = FULL_RANGE;
  conditions->bounded |= bit;
  if (role_is_integer(role)) return read_integer_term(conditions, role, term, value, message);
  TRY(read_text_term(conditions_get_predicates(conditions, term.column), term.comparison, value,
                     message));
  if (role != ROLE_LANG) return STATUS_OK;
  uint32_t languages;
  TRY(conditions_match_names(conditions, term.column, LANGUAGE_NAMES, LANGUAGE_COUNT, &languages,
                             message));
  conditions->file_filter.languages &= languages;
  return STATUS_OK;
}

Status conditions_read(QueryConditions *conditions, TableColumns columns, int plan_number,
                       const char *plan, sqlite3_value **values, Message *message) {
  if (!plan || plan != conditions->parsed_plan) parse_plan(conditions, columns, plan);
  for (uint32_t remaining = conditions->bounded; remaining; remaining &= remaining - 1)
    text_predicates_clear(&conditions->predicates[__builtin_ctz(remaining)]);
  file_filter_reset(&conditions->file_filter);
  sqlite3_value_free(take_pointer(&conditions->argument));
  conditions->used = (uint32_t)plan_number & ((1U << MAX_TABLE_COLUMNS) - 1);
  conditions->bounded = conditions->null = 0;
  for (int i = 0; i < conditions->term_count; i++)
    TRY(read_term(conditions, conditions->terms[i], values[i], message));
  if (conditions->bounded & conditions->null) exclude_all_rows(conditions);
  return STATUS_OK;
}

Status conditions_match_names(QueryConditions *conditions, int column, const char *const names[],
                              int count, uint32_t *matching, Message *message) {
  *matching = (1U << count) - 1;
  if (conditions->null >> column & 1) *matching = !names[0];
  if (!(conditions->bounded >> column & 1)) return STATUS_OK;
  const TextPredicates *predicates = &conditions->predicates[column];
  for (int i = 0; i < count; i++)
    if (!names[i] ||
        !text_predicates_match(predicates, text_from_string(names[i]), &conditions->scratch))
      *matching &= ~(1U << i);
  return predicate_scratch_check(&conditions->scratch, message);
}

void conditions_free(QueryConditions *conditions) {
  file_filter_free(&conditions->file_filter);
  for (size_t i = 0; i < MAX_TABLE_COLUMNS; i++) text_predicates_free(&conditions->predicates[i]);
  sqlite3_value_free(conditions->argument);
  predicate_scratch_free(&conditions->scratch);
}
