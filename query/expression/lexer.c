#include "query/expression/lexer.h"

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_'; }
static bool is_line_end(char c) { return c == '\n' || c == '\r' || c == '\0'; }

static const char *find_number_end(const char *text) {
  char exponent = (text[1] | 0x20) == 'x' ? 'p' : 'e';
  const char *cursor = text + 1;
  while (is_letter(*cursor) || is_digit(*cursor) || *cursor == '.' ||
         ((*cursor == '+' || *cursor == '-') && (cursor[-1] | 0x20) == exponent))
    cursor++;
  return cursor;
}

// Returns null if the string is not closed on its line.
static const char *find_string_end(const char *text) {
  for (const char *cursor = text + 1; !is_line_end(*cursor); cursor++) {
    if (*cursor == *text) return cursor + 1;
    if (*cursor == '\\' && !is_line_end(cursor[1])) cursor++;
  }
  return nullptr;
}

static const char *find_symbol_end(const char *text) {
  static const char *const PAIRS[] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
  for (size_t i = 0; i < COUNT_OF(PAIRS); i++)
    if (strncmp(text, PAIRS[i], 2) == 0) return text + 2;
  do text++;
  while ((*text & 0xC0) == 0x80); // a whole UTF-8 character, for the error message
  return text;
}

static MetricToken make_token(const char *text, const char *end, MetricTokenKind kind) {
  return (MetricToken){text, (uint32_t)(end - text), kind};
}

MetricToken lex_metric_token(const char *text) {
  text += strspn(text, " \t\f\v");
  if (*text == '#') text += strcspn(text, "\r\n");
  if (is_line_end(*text)) return make_token(text, text, METRIC_TOKEN_END);
  if (is_digit(text[*text == '.']))
    return make_token(text, find_number_end(text), METRIC_TOKEN_NUMBER);
  const char *end = *text == '"' || *text == '\'' ? find_string_end(text) : nullptr;
  if (end) return make_token(text, end, METRIC_TOKEN_STRING);
  for (end = text; is_letter(*end) || is_digit(*end);) end++;
  if (end > text) return make_token(text, end, METRIC_TOKEN_NAME);
  return make_token(text, find_symbol_end(text), METRIC_TOKEN_SYMBOL);
}

int find_token_in_names(MetricToken token, const char *const names[], int count) {
  for (int i = 0; i < count; i++)
    if (names[i] && is_spelled(token, names[i])) return i;
  return -1;
}
