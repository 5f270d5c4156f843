#include "query/sql/sql_call.h"

#include "query/sql/token_groups.h"

constexpr char KEYWORDS[] =
    "ALL AND AS BETWEEN BY CASE CAST DISTINCT ELSE ESCAPE EXISTS FILTER FROM HAVING IN IS JOIN "
    "LIMIT MATERIALIZED NOT OFFSET ON OR OVER SELECT THEN USING VALUES WHEN WHERE";
constexpr char INTEGER_FUNCTIONS[] =
    "count glob instr length like octet_length regexp sign unicode";
// Each returns one of its arguments, or an integer if they are integers.
constexpr char SELECTING_FUNCTIONS[] = "abs coalesce ifnull likely max min nullif sum unlikely";
constexpr char OTHER_FUNCTIONS[] =
    "ceil ceiling char concat concat_ws exp floor format hex if iif json json_array json_each "
    "json_extract json_object lexmill_avg lexmill_count lexmill_groups ln log log10 log2 lower "
    "ltrim "
    "matches mod number_value pow power printf quote replace round rtrim sqrt substr substring "
    "trim trunc typeof upper";

int sql_find_token_column(const SqlText *sql, size_t index) {
  SqlTokenType type = sql_get_token(sql, index).type;
  bool is_name = type == SQL_WORD || type == SQL_QUOTED || sql_is(sql, index - 1, ".");
  for (int column = 0; is_name && column < PUBLIC_COLUMN_COUNT; column++)
    if (sql_equals_name(sql, index, text_from_string(TOKEN_COLUMN_NAMES[column]))) return column;
  if (type != SQL_WORD || strncmp(sql->bytes + sql->tokens[index].begin, "lexmill_", 8) != 0)
    return -1;
  for (unsigned column = FIRST_NUMBER_COLUMN; column < FIRST_CONDITION_COLUMN; column++)
    if (sql_is(sql, index, get_derived_column_name(column))) return (int)column;
  return -1;
}

const char *get_derived_column_name(unsigned column) { return GROUP_TABLE_COLUMNS[column].name; }

// A real literal with an integral value, such as 100.0, keeps sums exact unless it is divided.
typedef struct {
  bool has_real, has_division;
} Arithmetic;

static bool is_integral(const SqlText *sql, SqlRange range, Arithmetic *arithmetic);

static bool is_integral_number(Text number, Arithmetic *arithmetic) {
  size_t size = strspn((const char *)number.bytes, "0123456789");
  if (size == number.size) return true;
  arithmetic->has_real = true;
  return number.bytes[size] == '.' &&
         size + 1 + strspn((const char *)number.bytes + size + 1, "0") == number.size;
}

static bool is_integral_call(const SqlText *sql, size_t index, Arithmetic *arithmetic) {
  SqlRange arguments = sql_get_contents(sql, index + 1);
  if (sql_is(sql, index, INTEGER_FUNCTIONS)) return true;
  if (sql_is(sql, index, "CAST")) return sql_is(sql, arguments.end - 1, "INTEGER INT");
  if (sql_is(sql, index, "iif"))
    arguments.begin = sql_find(sql, arguments, ",") + 1;
  else if (!sql_is(sql, index, SELECTING_FUNCTIONS))
    return false;
  for (size_t end; arguments.begin < arguments.end; arguments.begin = end + 1) {
    end = sql_find(sql, arguments, ",");
    if (!is_integral(sql, (SqlRange){arguments.begin, end}, arithmetic)) return false;
  }
  return true;
}

// Whether the operator of lowest precedence in `range` gives an integer: a comparison or a shift.
static bool is_predicate(const SqlText *sql, SqlRange range) {
  size_t index = sql_find(sql, range, "= < > AND OR NOT IS IN LIKE GLOB REGEXP ISNULL NOTNULL");
  return index < range.end && !sql_is(sql, index - 1, "-") && // not the JSON operator ->
         sql_find(sql, range, "CASE SELECT VALUES WITH") == range.end;
}

// Whether the expression `range` is NULL or has an integral value. False if that is unknown.
static bool is_integral(const SqlText *sql, SqlRange range, Arithmetic *arithmetic) {
  if (is_predicate(sql, range)) return true;
  for (size_t i = range.begin; i < range.end; i = sql_skip(sql, i)) {
    bool is_valid = true;
    if (sql_is(sql, i, "CASE WHEN")) {
      i = sql_find(sql, (SqlRange){i + 1, range.end}, "THEN CASE");
      is_valid = sql_is(sql, i, "THEN");
    } else if (sql_is(sql, i, "+ - * / % & ~ . ELSE END NULL")) {
      arithmetic->has_division |= sql_is(sql, i, "/");
    } else if (sql_is(sql, i, "(")) {
      is_valid = is_integral(sql, sql_get_contents(sql, i), arithmetic);
    } else if (sql->tokens[i].type == SQL_NUMBER) {
      is_valid = is_integral_number(sql_get_name(sql, i), arithmetic);
    } else if (sql_is(sql, i + 1, "(")) {
      is_valid = is_integral_call(sql, i++, arithmetic);
    } else if (!sql_is(sql, i + 1, ".")) {
      int column = sql_find_token_column(sql, i);
      is_valid = column >= 0 && column_get_domain((unsigned)column) == DOMAIN_NUMBER;
    }
    if (!is_valid) return false;
  }
  return true;
}

static CallKind classify_call(const SqlText *sql, size_t index, SqlCall call) {
  if (sql_is(sql, call.end, "OVER")) return CALL_WINDOW;
  if (sql_find(sql, call.arguments, "ALL ORDER") < call.arguments.end) return CALL_UNKNOWN;
  if (sql_is(sql, index + 2, "DISTINCT"))
    return sql_is(sql, index, "count sum total avg min max group_concat") ? CALL_DISTINCT
                                                                          : CALL_UNKNOWN;
  if (sql_is(sql, index, "count")) return CALL_COUNT;
  if (sql_is(sql, index, "min max") && sql_find(sql, call.arguments, ",") == call.arguments.end)
    return sql_is(sql, index, "min") ? CALL_MIN : CALL_MAX;
  if (sql_is(sql, index, "sum total avg")) {
    Arithmetic arithmetic = {};
    if (!is_integral(sql, call.arguments, &arithmetic) ||
        (arithmetic.has_real && arithmetic.has_division))
      return CALL_UNKNOWN;
    return sql_is(sql, index, "avg") ? CALL_AVG : CALL_SUM;
  }
  bool is_scalar = sql_is(sql, index, INTEGER_FUNCTIONS) ||
                   sql_is(sql, index, SELECTING_FUNCTIONS) || sql_is(sql, index, OTHER_FUNCTIONS);
  return is_scalar ? CALL_SCALAR : CALL_UNKNOWN;
}

SqlCall sql_parse_call(const SqlText *sql, size_t index) {
  SqlTokenType type = sql_get_token(sql, index).type;
  if ((type != SQL_WORD && type != SQL_QUOTED) || !sql_is(sql, index + 1, "(") ||
      sql_is(sql, index, KEYWORDS))
    return (SqlCall){};
  SqlCall call = {.arguments = sql_get_contents(sql, index + 1), .end = sql_skip(sql, index + 1)};
  // The column list of a common table expression or a view.
  if (sql_is(sql, call.end, "AS") && sql_is(sql, call.end + 1, "( NOT MATERIALIZED SELECT WITH"))
    return (SqlCall){};
  call.arguments.begin += sql_is(sql, index + 2, "DISTINCT");
  if (sql_is(sql, call.end, "FILTER") && sql_is(sql, call.end + 1, "("))
    call.end = sql_skip(sql, call.end + 1);
  call.kind = classify_call(sql, index, call);
  return call;
}
