#include "query/sql/functions.h"

#include "base/cleanup.h"
#include "query/sql/conditions.h"

#include <locale.h>

typedef struct {
  Regex *regex;
  RegexScratch scratch;
} CachedRegex;

static void free_cached_regex(void *pointer) {
  CachedRegex *compiled = pointer;
  regex_free(compiled->regex);
  regex_scratch_free(&compiled->scratch);
  free(compiled);
}

void regexp_function(sqlite3_context *context, int, sqlite3_value **arguments) {
  Text pattern = get_value_text(arguments[0]), text = get_value_text(arguments[1]);
  if (!pattern.bytes || !text.bytes) return;

  CachedRegex *cached = sqlite3_get_auxdata(context, 0);
  CachedRegex *compiled = cached ? cached : calloc(1, sizeof *compiled);
  if (!compiled) {
    sqlite3_result_error_nomem(context);
    return;
  }
  Message message;
  bool matched = false;
  Status status = STATUS_OK;
  if (!cached)
    status = regex_compile(pattern, REGEX_UNANCHORED, &compiled->regex, nullptr, &message);
  if (status == STATUS_OK)
    status = regex_match(compiled->regex, &compiled->scratch, text, &matched, &message);
  if (status == STATUS_OK)
    sqlite3_result_int(context, matched);
  else
    sqlite3_result_error(context, message.text, -1);
  if (!cached) sqlite3_set_auxdata(context, 0, compiled, free_cached_regex);
}

// The value of a number literal: 16 for 0x10, 020u, 0b1'0000 and 1_6_u8.
typedef struct {
  enum { NUMBER_MALFORMED, NUMBER_INTEGER, NUMBER_REAL } type;
  int64_t integer;
  double real; // a floating literal, or an integer greater than INT64_MAX
} NumberValue;

typedef struct {
  char separator;
  bool separator_needs_digits; // on both sides
  bool ignores_case;           // of the base prefix and the suffix
  bool has_octal_prefix;       // 0o17; otherwise a leading zero denotes octal
  bool has_leading_point;      // .5
  bool has_hex_reals;          // 0x1p3
  bool suffix_implies_real;    // 1f32
  const char *integer_suffixes, *real_suffixes;
} NumberSyntax;

static const NumberSyntax SYNTAXES[LANGUAGE_COUNT] = {
    [LANGUAGE_C] =
        {'\'', .separator_needs_digits = true, .ignores_case = true, .has_leading_point = true,
         .has_hex_reals = true,
         .integer_suffixes =
             " u l ll ul lu ull llu wb uwb wbu z uz zu i8 i16 i32 i64 ui8 ui16 ui32 ui64 ",
         .real_suffixes = " f l q w d df dd dl bf16 f16 f32 f64 f128 f32x f64x f128x "},
    [LANGUAGE_RUST] = {'_', .has_octal_prefix = true, .suffix_implies_real = true,
                       .integer_suffixes = " u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize ",
                       .real_suffixes = " f16 f32 f64 f128 "},
};

typedef struct {
  const char *position, *end;
  const NumberSyntax *syntax;
  Buffer normalized; // the consumed bytes without separators, as input for strtod
} NumberParser;

static int peek_lower(const NumberParser *parser, size_t offset) {
  int byte = offset < (size_t)(parser->end - parser->position) ? parser->position[offset] : 0;
  return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
}

static int decode_digit(int lower) {
  if (lower >= '0' && lower <= '9') return lower - '0';
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
}

static bool accept_byte(NumberParser *parser, int lower) {
  if (peek_lower(parser, 0) != lower) return false;
  buffer_append(&parser->normalized, parser->position++, 1);
  return true;
}

static size_t accept_digits(NumberParser *parser, int base) {
  for (size_t count = 0;;) {
    int next = peek_lower(parser, 0);
    if (decode_digit(next) < base) {
      count += accept_byte(parser, next);
    } else if (next == parser->syntax->separator &&
               (!parser->syntax->separator_needs_digits ||
                (count && decode_digit(peek_lower(parser, 1)) < base))) {
      parser->position++;
    } else {
      return count;
    }
  }
}

static int accept_base(NumberParser *parser) {
  if (peek_lower(parser, 0) != '0') return 10;
  int letter = peek_lower(parser, 1);
  bool is_octal = letter == 'o' && parser->syntax->has_octal_prefix;
  int base = letter == 'x' ? 16 : letter == 'b' ? 2 : is_octal ? 8 : 10;
  if (base == 10 || (!parser->syntax->ignores_case && parser->position[1] != letter)) return 10;
  accept_byte(parser, '0');
  accept_byte(parser, letter);
  return base;
}

// Returns true if the remaining bytes are empty or one of the space-delimited `suffixes`.
static bool has_suffix(const NumberParser *parser, const char *suffixes) {
  char suffix[12] = " ";
  size_t size = (size_t)(parser->end - parser->position);
  if (size == 0) return true;
  if (size + 3 > sizeof suffix) return false;
  for (size_t i = 0; i < size; i++) {
    suffix[i + 1] =
        (char)(parser->syntax->ignores_case ? peek_lower(parser, i) : parser->position[i]);
    if (suffix[i + 1] <= ' ') return false;
  }
  suffix[size + 1] = ' ';
  return strstr(suffixes, suffix);
}

static NumberValue parse_integer(const uint8_t *digits, size_t count, int base) {
  NumberValue number = {.type = NUMBER_INTEGER};
  long double wide = 0;
  for (size_t i = 0; i < count; i++) {
    int digit = decode_digit(digits[i] | 0x20);
    if (digit >= base) return (NumberValue){.type = NUMBER_MALFORMED};
    wide = wide * base + digit;
    if (__builtin_mul_overflow(number.integer, base, &number.integer) ||
        __builtin_add_overflow(number.integer, digit, &number.integer))
      number.type = NUMBER_REAL;
  }
  number.real = (double)wide;
  return number;
}

static NumberValue parse_real(Buffer *normalized) {
  buffer_append(normalized, "", 1);
  // The host program of the extension may use a locale with a decimal comma.
  locale_t c_locale = normalized->failed ? nullptr : newlocale(LC_ALL_MASK, "C", nullptr);
  if (!c_locale) return (NumberValue){.type = NUMBER_MALFORMED};
  NumberValue number = {NUMBER_REAL,
                        .real = strtod_l((const char *)normalized->bytes, nullptr, c_locale)};
  freelocale(c_locale);
  return number;
}

static NumberValue parse_literal(NumberParser *parser) {
  const NumberValue malformed = {.type = NUMBER_MALFORMED};
  const NumberSyntax *syntax = parser->syntax;
  int first = peek_lower(parser, 0);
  if (decode_digit(first) > 9 && !(syntax->has_leading_point && first == '.')) return malformed;

  int base = accept_base(parser);
  size_t prefix = parser->normalized.size, digits = accept_digits(parser, base);
  bool may_be_real = base == 10 || (base == 16 && syntax->has_hex_reals);
  bool has_point = may_be_real && accept_byte(parser, '.');
  if (has_point) digits += accept_digits(parser, base);
  bool has_exponent = may_be_real && accept_byte(parser, base == 16 ? 'p' : 'e');
  if (has_exponent && !accept_byte(parser, '+')) accept_byte(parser, '-');
  if (!digits || (has_exponent && !accept_digits(parser, 10)) || parser->normalized.failed)
    return malformed;

  if (!has_point && !has_exponent && has_suffix(parser, syntax->integer_suffixes)) {
    bool is_octal = !syntax->has_octal_prefix && base == 10 && parser->normalized.bytes[0] == '0';
    return parse_integer(parser->normalized.bytes + prefix, digits, is_octal ? 8 : base);
  }
  bool is_real = has_exponent || (base == 10 && (has_point || syntax->suffix_implies_real));
  if (!is_real || !has_suffix(parser, syntax->real_suffixes)) return malformed;
  return parse_real(&parser->normalized);
}

static void free_parser(NumberParser *parser) { buffer_free(&parser->normalized); }

// Parses `size` bytes of `text` by the rules of `language`: 020 is 16 in C and 20 in Rust.
static NumberValue parse_number_literal(const char *text, size_t size, Language language) {
  SCOPED(free_parser) NumberParser parser = {text, text + size, &SYNTAXES[language], {}};
  return parse_literal(&parser);
}

static void number_value_function(sqlite3_context *context, int count, sqlite3_value **arguments) {
  const char *text = (const char *)sqlite3_value_text(arguments[0]);
  const char *name = count > 1 ? (const char *)sqlite3_value_text(arguments[1]) : "c";
  if (!text || !name) return;
  int language = find_name_index(LANGUAGE_NAMES, LANGUAGE_COUNT, name);
  if (language < 0) {
    sqlite3_result_error(context, "number_value: the language must be 'c' or 'rust'", -1);
    return;
  }
  size_t size = (size_t)sqlite3_value_bytes(arguments[0]);
  NumberValue number = parse_number_literal(text, size, (Language)language);
  for (Language other = 1; count == 1 && other < LANGUAGE_COUNT; other++)
    if (number.type == NUMBER_MALFORMED) number = parse_number_literal(text, size, other);
  if (number.type == NUMBER_INTEGER) sqlite3_result_int64(context, number.integer);
  if (number.type == NUMBER_REAL) sqlite3_result_double(context, number.real);
}

// The weighted aggregates of weighting.h: lexmill_count(weight), lexmill_count(weight, value) and
// lexmill_avg(sum, weight). The last two skip a row whose `value` or `sum` is NULL.
typedef struct {
  int64_t count;
  double sum;
} WeightedTotal;

static void step_count(sqlite3_context *context, int count, sqlite3_value **arguments) {
  WeightedTotal *total = sqlite3_aggregate_context(context, sizeof *total);
  if (total && (count == 1 || sqlite3_value_type(arguments[1]) != SQLITE_NULL))
    total->count += sqlite3_value_int64(arguments[0]);
}

static void finish_count(sqlite3_context *context) {
  const WeightedTotal *total = sqlite3_aggregate_context(context, 0);
  sqlite3_result_int64(context, total ? total->count : 0);
}

static void step_average(sqlite3_context *context, int, sqlite3_value **arguments) {
  WeightedTotal *total = sqlite3_aggregate_context(context, sizeof *total);
  if (!total || sqlite3_value_type(arguments[0]) == SQLITE_NULL) return;
  total->sum += sqlite3_value_double(arguments[0]);
  total->count += sqlite3_value_int64(arguments[1]);
}

static void finish_average(sqlite3_context *context) {
  const WeightedTotal *total = sqlite3_aggregate_context(context, 0);
  if (total && total->count) sqlite3_result_double(context, total->sum / (double)total->count);
}

int functions_register(sqlite3 *db) {
  const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
  int result =
      sqlite3_create_function(db, "regexp", 2, flags, nullptr, regexp_function, nullptr, nullptr);
  // The sqlite3 shell has its own regexp(), which cannot be replaced while `SELECT
  // load_extension(...)` runs. The virtual tables still use regexp_function.
  if (result == SQLITE_BUSY) result = SQLITE_OK;
  for (int count = 1; count <= 2 && result == SQLITE_OK; count++)
    result = sqlite3_create_function(db, "number_value", count, flags, nullptr,
                                     number_value_function, nullptr, nullptr);
  for (int count = 1; count <= 2 && result == SQLITE_OK; count++)
    result = sqlite3_create_function(db, "lexmill_count", count, flags, nullptr, nullptr,
                                     step_count, finish_count);
  if (result == SQLITE_OK)
    result = sqlite3_create_function(db, "lexmill_avg", 2, flags, nullptr, nullptr, step_average,
                                     finish_average);
  return result;
}
