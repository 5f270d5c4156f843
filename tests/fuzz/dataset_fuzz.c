// Parses the input as one line of JSON Lines. The content must be decoded inside the line.
#include "base/cleanup.h"
#include "ingest/dataset/row_parser.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  IngestOptions options = INGEST_DEFAULTS;
  options.package_column = "repo";
  SCOPED(row_parser_close) RowParser parser = {};
  SCOPED_FREE uint8_t *line = calloc(size + 1, 1);
  Message message;
  if (!line || row_parser_open(&parser, false, &options, &message) != STATUS_OK) abort();
  if (size) memcpy(line, data, size);
  RowField fields[ROW_FIELD_COUNT];
  if (row_parser_parse(&parser, line, size, fields, &message) != STATUS_OK) return 0;
  RowField content = fields[ROW_CONTENT];
  if (content.bytes < line || content.bytes + content.size > line + size) abort();
  return 0;
}
