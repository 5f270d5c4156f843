// Extracts string columns from one line of JSON Lines. Other columns may hold any value.
//
// SQLite parses the line's outline, in which each string literal is replaced with its index:
// {"path": "a.c", "size": 7} becomes {"0": "1", "2": 7}. json_string.h decodes the literals, since
// SQLite is slower at that, and truncates a string at \u0000.
#pragma once

#include "base/memory.h"
#include "base/status.h"
#include "ingest/dataset/row.h"

typedef struct {
  const char *name;    // null for an unused column
  bool accepts_number; // as its JSON text
  RowField value;      // set by json_parser_parse_row, outside the line; valid until its next call
} JsonColumn;

// Used by one thread at a time. A zeroed JsonParser is valid.
typedef struct {
  struct sqlite3 *connection;
  struct sqlite3_stmt *members;
  Buffer outline, texts;
  struct JsonLiteral *literals;
  size_t literal_count, literal_capacity;
} JsonParser;

void json_parser_free(JsonParser *parser);

// A bad row fails with STATUS_CORRUPT or STATUS_LIMIT, and a message that continues "row N ".
Status json_parser_parse_row(JsonParser *parser, const uint8_t *line, size_t size,
                             JsonColumn *columns, size_t column_count, Message *message);
