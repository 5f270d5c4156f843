#include "ingest/dataset/row_parser.h"

#include <openssl/evp.h>

// The column that has the content of a file that is not UTF-8, as `export --files` writes it.
enum { ROW_BASE64_CONTENT = ROW_FIELD_COUNT };

static const char *const FIELD_NAMES[ROW_FIELD_COUNT] = {"package", "path", "content"};

Status row_parser_open(RowParser *parser, bool is_binary, const IngestOptions *options,
                       Message *message) {
  const char *content = options->content_column ? options->content_column : "content";
  buffer_printf(&parser->base64_column_name, "%s_base64", content);
  parser->columns[ROW_PACKAGE] = (JsonColumn){options->package_column, .accepts_number = true};
  parser->columns[ROW_PATH].name = options->path_column ? options->path_column : "path";
  parser->columns[ROW_CONTENT].name = content;
  parser->columns[ROW_BASE64_CONTENT].name = (const char *)parser->base64_column_name.bytes;
  parser->is_binary = is_binary;
  return parser->base64_column_name.failed ? fail_no_memory(message) : STATUS_OK;
}

void row_parser_close(RowParser *parser) {
  json_parser_free(&parser->json);
  buffer_free(&parser->base64_column_name);
}

static void parse_binary_row(const uint8_t *row, RowField *fields) {
  RowHeader header;
  memcpy(&header, row, sizeof header);
  row += sizeof header;
  for (size_t i = 0; i < ROW_FIELD_COUNT; i++) {
    fields[i] = header.sizes[i] == ROW_FIELD_NULL ? (RowField){} : (RowField){row, header.sizes[i]};
    row += fields[i].size;
  }
}

static Status decode_base64(const JsonColumn *column, uint8_t *output, RowField *content,
                            Message *message) {
  RowField text = column->value;
  int size = EVP_DecodeBlock(output, text.bytes, (int)text.size);
  if (size < 0 || (size_t)size * 4 != text.size * 3)
    return fail(message, STATUS_CORRUPT, "has a column '%s' that is not Base64", column->name);
  // OpenSSL decodes the padding as zeros.
  for (size_t i = 1; i <= 2 && size > 0 && text.bytes[text.size - i] == '='; i++) size--;
  *content = (RowField){output, (size_t)size};
  return STATUS_OK;
}

static Status parse_json_row(RowParser *parser, uint8_t *row, size_t size, RowField *fields,
                             Message *message) {
  JsonColumn *columns = parser->columns;
  TRY(json_parser_parse_row(&parser->json, row, size, columns, COUNT_OF(parser->columns), message));
  for (size_t i = 0; i < ROW_FIELD_COUNT; i++) fields[i] = columns[i].value;
  RowField *content = &fields[ROW_CONTENT];
  if (content->bytes)
    content->bytes = memcpy(row, content->bytes, content->size);
  else if (columns[ROW_BASE64_CONTENT].value.bytes)
    return decode_base64(&columns[ROW_BASE64_CONTENT], row, content, message);
  return STATUS_OK;
}

Status row_parser_parse(RowParser *parser, uint8_t *row, size_t size,
                        RowField fields[ROW_FIELD_COUNT], Message *message) {
  if (!parser->is_binary)
    TRY(parse_json_row(parser, row, size, fields, message));
  else
    parse_binary_row(row, fields);
  for (size_t i = 0; i < ROW_FIELD_COUNT; i++) {
    const char *name = parser->columns[i].name;
    if (!name) continue;
    if (!fields[i].bytes)
      return fail(message, STATUS_CORRUPT,
                  "has no value in column '%s'; --%s-column names another column", name,
                  FIELD_NAMES[i]);
    if (i != ROW_CONTENT && (fields[i].size == 0 || memchr(fields[i].bytes, 0, fields[i].size)))
      return fail(message, STATUS_CORRUPT, "has a column '%s' that is empty or contains a NUL",
                  name);
  }
  return STATUS_OK;
}
