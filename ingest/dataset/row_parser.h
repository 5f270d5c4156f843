// Decodes and validates the rows of a RowSplitter. A parser is used by one thread at a time.
#pragma once

#include "base/memory.h"
#include "ingest/dataset/json_row.h"
#include "ingest/options.h"

typedef struct {
  bool is_binary;
  JsonParser json;
  JsonColumn columns[ROW_FIELD_COUNT + 1];
  Buffer base64_column_name;
} RowParser;

// `parser` must be zeroed, and must be closed even on failure.
Status row_parser_open(RowParser *parser, bool is_binary, const IngestOptions *options,
                       Message *message);
void row_parser_close(RowParser *parser);

// Sets `fields`, which are valid until the next call. The content is decoded in place, so it is
// inside `row`. A bad row fails with STATUS_CORRUPT or STATUS_LIMIT, and a message that continues
// "row N ".
Status row_parser_parse(RowParser *parser, uint8_t *row, size_t size,
                        RowField fields[ROW_FIELD_COUNT], Message *message);
