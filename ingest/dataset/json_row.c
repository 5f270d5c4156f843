#include "ingest/dataset/json_row.h"

#include "base/cleanup.h"
#include "base/utf8.h"
#include "ingest/dataset/json_string.h"

#include <sqlite3.h>

// SQLite needs up to 16 bytes of memory per byte of an outline.
enum { MAX_OUTLINE_MEGABYTES = 64 };

// json_each alone accepts JSON5 from SQLite 3.42 on, but fails on the empty string.
static const char SQL_MEMBERS[] =
    "SELECT key, type, atom FROM json_each(CASE WHEN json_valid(?1) THEN ?1 ELSE '' END)";

typedef struct JsonLiteral {
  uint8_t *text; // at the literal's own offset in `texts`, which is as large as the line
  JsonString string;
} JsonLiteral;

void json_parser_free(JsonParser *parser) {
  sqlite3_finalize(parser->members);
  sqlite3_close(parser->connection);
  buffer_free(&parser->outline);
  buffer_free(&parser->texts);
  free(parser->literals);
}

static Status prepare_statement(JsonParser *parser, Message *message) {
  if (parser->members) return STATUS_OK;
  int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
  int result = sqlite3_open_v2(":memory:", &parser->connection, flags, nullptr);
  if (result == SQLITE_OK)
    result = sqlite3_prepare_v2(parser->connection, SQL_MEMBERS, -1, &parser->members, nullptr);
  if (result == SQLITE_OK) return STATUS_OK;
  if (result == SQLITE_NOMEM) return fail_no_memory(message);
  return fail(message, STATUS_ENGINE, "JSON Lines needs SQLite's JSON functions: %s",
              sqlite3_errmsg(parser->connection));
}

static Status fail_invalid_json(Message *message) {
  return fail(message, STATUS_CORRUPT, "is not valid JSON");
}

static void append_quoted_index(Buffer *outline, size_t index) {
  char text[24], *end = text + sizeof text, *begin = end;
  *--begin = '"';
  do *--begin = (char)('0' + index % 10);
  while (index /= 10);
  *--begin = '"';
  buffer_append(outline, begin, (size_t)(end - begin));
}

// Python writes these for floats, as in a column of scores. Each becomes an empty array.
static void replace_nonfinite_numbers(char *outline) {
  static const char *const SPELLINGS[] = {"NaN", "-Infinity", "Infinity"};
  for (size_t i = 0; i < COUNT_OF(SPELLINGS); i++) {
    size_t length = strlen(SPELLINGS[i]);
    for (char *match = outline; (match = strstr(match, SPELLINGS[i]));) {
      memset(match, ' ', length);
      match[0] = '[';
      match[1] = ']';
    }
  }
}

static Status build_outline(JsonParser *parser, const uint8_t *line, size_t size,
                            Message *message) {
  Buffer *outline = &parser->outline;
  outline->size = parser->literal_count = 0;
  uint8_t *texts = buffer_reserve(&parser->texts, size + JSON_STRING_OUTPUT_PADDING);
  if (!texts) return fail_no_memory(message);
  for (const uint8_t *cursor = line, *end = line + size;;) {
    const uint8_t *quote = memchr(cursor, '"', (size_t)(end - cursor));
    size_t length = (size_t)((quote ? quote : end) - cursor);
    if (outline->size + length > (size_t)MAX_OUTLINE_MEGABYTES << 20)
      return fail(message, STATUS_LIMIT, "has more than %d MB of JSON outside its strings",
                  MAX_OUTLINE_MEGABYTES);
    if (memchr(cursor, 0, length)) return fail_invalid_json(message); // SQLite would stop there
    buffer_append(outline, cursor, length);
    if (!quote) return outline->failed ? fail_no_memory(message) : STATUS_OK;
    uint8_t *text = texts + (quote - line);
    JsonString string = json_string_decode(quote + 1, end, text);
    if (!string.end) return fail_invalid_json(message);
    if (!ARRAY_RESERVE(parser->literals, parser->literal_capacity, parser->literal_count + 1))
      return fail_no_memory(message);
    append_quoted_index(outline, parser->literal_count);
    parser->literals[parser->literal_count++] = (JsonLiteral){text, string};
    cursor = string.end;
  }
}

static const JsonLiteral *get_literal(const JsonParser *parser, int result_column) {
  return &parser->literals[sqlite3_column_int(parser->members, result_column)];
}

// Reads the current member, whose key is `key`.
static Status read_member(const JsonParser *parser, const JsonLiteral *key, JsonColumn *column,
                          Message *message) {
  const char *type = (const char *)sqlite3_column_text(parser->members, 1);
  if (!type) return fail_no_memory(message);
  if (strcmp(type, "text") == 0) {
    const JsonLiteral *literal = get_literal(parser, 2);
    if (literal->string.has_unpaired_surrogate)
      return fail(message, STATUS_CORRUPT, "has a column '%s' that has an unpaired surrogate",
                  column->name);
    column->value = (RowField){literal->text, literal->string.size};
  } else if (strcmp(type, "null") == 0) {
    column->value = (RowField){};
  } else if (column->accepts_number && (!strcmp(type, "integer") || !strcmp(type, "real"))) {
    // SQLite rounds a large number. The object's closing brace ends both scans.
    const uint8_t *number = key->string.end;
    while (strchr(": \t\r\n", *number)) number++;
    size_t length = 0;
    while (strchr("0123456789+-.eE", number[length])) length++;
    column->value = (RowField){memcpy(key->text + key->string.size, number, length), length};
  } else {
    return fail(message, STATUS_CORRUPT, "has a column '%s' that is not a string", column->name);
  }
  return STATUS_OK;
}

static bool is_column_key(const JsonLiteral *key, const char *name) {
  return name && strlen(name) == key->string.size && !key->string.has_unpaired_surrogate &&
         memcmp(name, key->text, key->string.size) == 0;
}

static Status read_members(const JsonParser *parser, JsonColumn *columns, size_t column_count,
                           Message *message) {
  int result;
  while ((result = sqlite3_step(parser->members)) == SQLITE_ROW) {
    if (sqlite3_column_type(parser->members, 0) != SQLITE_TEXT)
      return fail(message, STATUS_CORRUPT, "is not a JSON object");
    const JsonLiteral *key = get_literal(parser, 0);
    for (size_t i = 0; i < column_count; i++)
      if (is_column_key(key, columns[i].name)) TRY(read_member(parser, key, &columns[i], message));
  }
  if (result == SQLITE_NOMEM) return fail_no_memory(message);
  return result == SQLITE_DONE ? STATUS_OK : fail_invalid_json(message);
}

Status json_parser_parse_row(JsonParser *parser, const uint8_t *line, size_t size,
                             JsonColumn *columns, size_t column_count, Message *message) {
  for (size_t i = 0; i < column_count; i++) columns[i].value = (RowField){};
  if (utf8_get_valid_length(line, size) < size)
    return fail(message, STATUS_CORRUPT, "is not valid UTF-8");
  TRY(prepare_statement(parser, message));
  TRY(build_outline(parser, line, size, message));
  buffer_append(&parser->outline, "", 1);
  if (parser->outline.failed) return fail_no_memory(message);
  char *outline = (char *)parser->outline.bytes;
  replace_nonfinite_numbers(outline);
  if (sqlite3_bind_text(parser->members, 1, outline, -1, SQLITE_STATIC) != SQLITE_OK)
    return fail_no_memory(message);
  Status status = read_members(parser, columns, column_count, message);
  sqlite3_reset(parser->members);
  return status;
}
