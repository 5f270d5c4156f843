#include "query/sql/group_argument.h"

#include "query/sql/sql_call.h"

#include <inttypes.h>

void group_argument_format(const AggregateRequest *request, ColumnMask ignored_columns,
                           Buffer *argument) {
  buffer_printf(argument, "%" PRIu64 " %zu %zu %d %u", ignored_columns, request->top_count,
                request->top_measure, request->is_top_ascending, request->mode);
  for (size_t i = 0; i < request->measure_count; i++) {
    Measure measure = request->measures[i];
    buffer_printf(argument, ", %u %u %" PRIu64 " %" PRIu64, measure.kind, measure.column,
                  measure.min, measure.limit);
  }
}

void group_argument_append_input(unsigned input, Buffer *argument) {
  if (input < FIRST_ATTRIBUTE) {
    buffer_printf(argument, " %s", TOKEN_COLUMN_NAMES[input]);
  } else {
    FileAttribute attribute = FILE_ATTRIBUTES[input - FIRST_ATTRIBUTE];
    buffer_printf(argument, " %s.%s", attribute.table, attribute.name);
  }
}

static int resolve_input(const void *, const SqlText *sql, SqlRange reference) {
  int column = sql_find_token_column(sql, reference.begin);
  if (reference.end == reference.begin + 1) return column < PUBLIC_COLUMN_COUNT ? column : -1;
  for (int i = 0; i < ATTRIBUTE_COUNT; i++)
    if (sql_is(sql, reference.begin, FILE_ATTRIBUTES[i].table) &&
        sql_is(sql, reference.end - 1, FILE_ATTRIBUTES[i].name))
      return FIRST_ATTRIBUTE + i;
  return -1;
}

bool formula_has_one_source(const Formula *formula) {
  ColumnMask inputs = formula->inputs;
  return formula->kind != FORMULA_OPAQUE && inputs &&
         (!(inputs & ~FILE_INPUTS) || !(inputs & ~ENTRY_INPUTS) || !(inputs & (inputs - 1)));
}

unsigned formula_get_column_class(const Formula *formula) {
  if (!formula_has_one_source(formula) || !formula->type) return 0;
  if (formula->type == SCALAR_TEXT) return FIRST_STRING_COLUMN;
  if (formula->bounds.min < DERIVED_BOUNDS.min) return 0;
  if (formula->inputs & FILE_INPUTS) return FIRST_INTEGER_COLUMN;
  if (formula->bounds.max > DERIVED_BOUNDS.max) return 0;
  return formula->is_nullable ? FIRST_INTEGER_COLUMN : FIRST_NUMBER_COLUMN;
}

unsigned get_column_class_end(unsigned column) {
  if (column < FIRST_INTEGER_COLUMN) return FIRST_INTEGER_COLUMN;
  if (column < FIRST_STRING_COLUMN) return FIRST_STRING_COLUMN;
  return column < FIRST_CONDITION_COLUMN ? FIRST_CONDITION_COLUMN : GROUP_COLUMN_COUNT;
}

static uint64_t read_number(const SqlText *sql, size_t index) {
  return strtoull(sql->bytes + sql_get_token(sql, index).begin, nullptr, 10);
}

// `rest` starts at the first semicolon.
static bool parse_formulas(GroupArgument *argument, SqlRange rest, AggregateRequest *request) {
  const SqlText *sql = &argument->sql;
  for (size_t end; rest.begin < rest.end; rest.begin = end) {
    end = sql_find(sql, (SqlRange){rest.begin + 1, rest.end}, ";");
    uint64_t column = read_number(sql, rest.begin + 1);
    const Formula *formula = formula_parse(&argument->parser, (SqlRange){rest.begin + 2, end});
    if (!formula || column >= GROUP_COLUMN_COUNT || !formula_has_one_source(formula)) return false;
    unsigned first = column >= FIRST_CONDITION_COLUMN ? FIRST_CONDITION_COLUMN
                                                      : formula_get_column_class(formula);
    if (!first || column < first || column >= get_column_class_end(first)) return false;
    request->formulas[column] = formula;
  }
  return true;
}

static bool parse_measures(const SqlText *sql, SqlRange range, AggregateRequest *request) {
  enum { COMMA, KIND, COLUMN, MIN, LIMIT, TOKEN_COUNT };
  for (size_t i = range.begin; i < range.end; i += TOKEN_COUNT) {
    uint64_t kind = read_number(sql, i + KIND), column = read_number(sql, i + COLUMN);
    if (kind > MEASURE_DISTINCT || column >= FIRST_CONDITION_COLUMN ||
        (column >= PUBLIC_COLUMN_COUNT && !request->formulas[column]))
      return false;
    int index = kind ? request_add_measure(request, (MeasureKind)kind, (unsigned)column) : 0;
    if (index < 0) return false;
    request->measures[index].min = read_number(sql, i + MIN);
    request->measures[index].limit = read_number(sql, i + LIMIT);
  }
  return true;
}

Status group_argument_parse(GroupArgument *argument, const char *text, AggregateRequest *request,
                            Message *message) {
  enum { IGNORED, TOP_COUNT, TOP_MEASURE, IS_ASCENDING, MODE, FIRST_MEASURE };
  group_argument_free(argument);
  const SqlText *sql = &argument->sql;
  if (!sql_text_parse(&argument->sql, text ? text : "")) return fail_no_memory(message);
  argument->parser = (FormulaParser){sql, .resolve_input = resolve_input};
  argument->ignored_columns = read_number(sql, IGNORED);
  request->top_count = read_number(sql, TOP_COUNT);
  request->top_measure = read_number(sql, TOP_MEASURE);
  request->is_top_ascending = read_number(sql, IS_ASCENDING);
  request->mode = read_number(sql, MODE) == MERGE_ALL ? MERGE_ALL : MERGE_STABLE;
  size_t end = sql_find(sql, (SqlRange){0, sql->count}, ";");
  if (end <= FIRST_MEASURE || !parse_formulas(argument, (SqlRange){end, sql->count}, request) ||
      !parse_measures(sql, (SqlRange){FIRST_MEASURE, end}, request) ||
      request->top_measure >= request->measure_count || request->top_count > MAX_TOP_COUNT)
    return fail(message, STATUS_USAGE, "lexmill_groups is internal; use tokens and row_weight");
  return STATUS_OK;
}

void group_argument_free(GroupArgument *argument) {
  formula_parser_free(&argument->parser);
  sql_text_free(&argument->sql);
  *argument = (GroupArgument){};
}
