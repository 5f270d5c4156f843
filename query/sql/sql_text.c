#include "query/sql/sql_text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
static int fold_case(uint8_t byte) { return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte; }

static bool is_word_byte(char byte) {
  int lower = fold_case((uint8_t)byte);
  return lower >= 0x80 || (lower >= 'a' && lower <= 'z') || is_digit(byte) || byte == '_' ||
         byte == '$';
}

// Returns the size of the whitespace, BOM or comment at `text`, or 0.
static size_t measure_space(const char *text) {
  if (strncmp(text, "--", 2) == 0) return strcspn(text, "\n");
  if (strncmp(text, "\xEF\xBB\xBF", 3) == 0) return 3;
  if (strncmp(text, "/*", 2) != 0) return strspn(text, " \t\n\f\r");
  const char *end = strstr(text + 2, "*/");
  return end ? (size_t)(end + 2 - text) : strlen(text);
}

// Returns the size of the token at `text`, which is not empty, and sets its `type`.
static size_t measure_token(const char *text, SqlTokenType *type) {
  size_t size = 1;
  if (strchr("'\"`[", *text)) {
    *type = *text == '\'' ? SQL_STRING : SQL_QUOTED;
    int quote = *text == '[' ? ']' : *text;
    for (; text[size]; size += text[size] == quote ? 2 : 1)
      if (text[size] == quote && (quote == ']' || text[size + 1] != quote)) return size + 1;
  } else if (is_digit(*text) || (*text == '.' && is_digit(text[1]))) {
    *type = SQL_NUMBER;
    while (is_word_byte(text[size]) || text[size] == '.') size++;
  } else {
    *type = is_word_byte(*text) ? SQL_WORD : SQL_SYMBOL;
    while (*type == SQL_WORD && is_word_byte(text[size])) size++;
  }
  return size;
}

bool sql_text_parse(SqlText *sql, const char *bytes) {
  sql->bytes = bytes;
  size_t offset = 0, open = SIZE_MAX; // unclosed parentheses are linked through `partner`
  for (sql->count = 0;; sql->count++) {
    for (size_t size; (size = measure_space(bytes + offset));) offset += size;
    if (!ARRAY_RESERVE(sql->tokens, sql->capacity, sql->count + 1)) return false;
    SqlToken *token = &sql->tokens[sql->count];
    *token = (SqlToken){SQL_END, offset, offset, sql->count, nullptr};
    if (!bytes[offset]) break;
    token->end = offset += measure_token(bytes + offset, &token->type);
    if (bytes[token->begin] == '(') {
      token->partner = open;
      open = sql->count;
    } else if (bytes[token->begin] == ')' && open != SIZE_MAX) {
      token->partner = open;
      open = sql->tokens[token->partner].partner;
      sql->tokens[token->partner].partner = sql->count;
    }
  }
  for (size_t outer; open != SIZE_MAX; open = outer) {
    outer = sql->tokens[open].partner;
    sql->tokens[open].partner = open;
  }
  return true;
}

void sql_text_free(SqlText *sql) {
  free(sql->tokens);
  arena_free(&sql->replacements);
}

static Text get_current_text(const SqlText *sql, const SqlToken *token) {
  if (token->replacement) return text_from_string(token->replacement);
  return (Text){(const uint8_t *)sql->bytes + token->begin, token->end - token->begin};
}

void sql_replace(SqlText *sql, size_t index, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text;
  if (vasprintf(&text, format, arguments) < 0) text = nullptr;
  va_end(arguments);
  SqlToken *token = &sql->tokens[index];
  Text self = get_current_text(sql, token);
  const char *marker = text && strstr(format, SQL_SELF) ? strstr(text, SQL_SELF) : nullptr;
  if (marker)
    token->replacement = arena_printf(&sql->replacements, "%.*s%.*s%s", (int)(marker - text), text,
                                      (int)self.size, self.bytes, marker + 1);
  else if (text)
    token->replacement = arena_copy(&sql->replacements, text, strlen(text));
  sql->is_edited = true;
  sql->failed |= !text || !token->replacement;
  free(text);
}

void sql_erase(SqlText *sql, SqlRange range) {
  for (size_t i = range.begin; i < range.end; i++) sql_replace(sql, i, " ");
}

void sql_render_range(const SqlText *sql, SqlRange range, Buffer *output) {
  size_t offset = sql->tokens[range.begin].begin;
  for (size_t i = range.begin; i < range.end; offset = sql->tokens[i++].end) {
    Text text = get_current_text(sql, &sql->tokens[i]);
    buffer_append(output, sql->bytes + offset, sql->tokens[i].begin - offset);
    buffer_append(output, text.bytes, text.size);
  }
}

char *sql_render(const SqlText *sql) {
  Buffer output = {};
  sql_render_range(sql, (SqlRange){0, sql->count + 1}, &output);
  buffer_append(&output, "", 1);
  if (output.failed || sql->failed) buffer_free(&output);
  return (char *)output.bytes;
}

void sql_normalize_comments(char *bytes) {
  while (*bytes) {
    if (strncmp(bytes, "--", 2) == 0) {
      bytes += strcspn(bytes, "\r\n");
      if (bytes[0] == '\r' && bytes[1] != '\n') *bytes = '\n';
    } else {
      size_t size = measure_space(bytes);
      bytes += size ? size : measure_token(bytes, &(SqlTokenType){SQL_END});
    }
  }
}

Text sql_get_name(const SqlText *sql, size_t index) {
  SqlToken token = sql_get_token(sql, index);
  size_t size = token.end - token.begin;
  size_t quote_size = (token.type == SQL_QUOTED || token.type == SQL_STRING) && size > 1;
  return (Text){(const uint8_t *)sql->bytes + token.begin + quote_size, size - 2 * quote_size};
}

Text sql_unquote(const SqlText *sql, size_t index, Arena *arena) {
  Text quoted = sql_get_name(sql, index);
  char *bytes = arena_copy(arena, quoted.bytes, quoted.size);
  size_t size = 0;
  for (size_t i = 0; bytes && i < quoted.size; i += quoted.bytes[i] == '\'' ? 2 : 1)
    bytes[size++] = bytes[i];
  return (Text){(const uint8_t *)bytes, size};
}

bool sql_equals_name(const SqlText *sql, size_t index, Text name) {
  Text actual = sql_get_name(sql, index);
  int quote = (uint8_t)sql->bytes[sql_get_token(sql, index).begin];
  size_t i = 0, j = 0;
  for (; i < actual.size && j < name.size; i++, j++) {
    if (fold_case(actual.bytes[i]) != fold_case(name.bytes[j])) return false;
    i += actual.bytes[i] == quote && strchr("'\"`", quote); // a doubled quote
  }
  return i >= actual.size && j == name.size;
}

bool sql_is_name(const SqlText *sql, size_t index, const char *names) {
  for (size_t size; *names; names += size + (names[size] != '\0')) {
    size = strcspn(names, " ");
    if (sql_equals_name(sql, index, (Text){(const uint8_t *)names, size})) return true;
  }
  return false;
}

bool sql_is(const SqlText *sql, size_t index, const char *words) {
  SqlTokenType type = sql_get_token(sql, index).type;
  return (type == SQL_WORD || type == SQL_SYMBOL) && sql_is_name(sql, index, words);
}

bool sql_is_alias(const SqlText *sql, size_t index) {
  SqlTokenType type = sql_get_token(sql, index).type;
  return type != SQL_END && type != SQL_SYMBOL &&
         !sql_is(
             sql, index,
             "AS ON USING WHERE GROUP HAVING WINDOW ORDER LIMIT UNION INTERSECT EXCEPT JOIN LEFT "
             "RIGHT FULL INNER OUTER CROSS NATURAL NOT INDEXED RETURNING");
}

size_t sql_find(const SqlText *sql, SqlRange range, const char *words) {
  while (range.begin < range.end && !sql_is(sql, range.begin, words))
    range.begin = sql_skip(sql, range.begin);
  return min_size(range.begin, range.end);
}

bool sql_contains(const SqlText *sql, SqlRange range, const char *words) {
  for (size_t i = range.begin; i < range.end; i++)
    if (sql_is(sql, i, words)) return true;
  return false;
}
