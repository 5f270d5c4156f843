// functions: a row for each function definition with a body, anchored at its name.
//
//   SELECT path, name, end_line - line + 1 AS lines FROM functions ORDER BY lines DESC LIMIT 10;
#include "query/sql/record_table.h"
#include "query/structure/functions.h"

enum { COLUMN_NAME = 4, COLUMN_END_LINE = 6, COLUMN_LAST_SEQ = 8 };
static const TableColumn COLUMNS[] = {
    {"file_id", ROLE_FILE_ID},  {"package", ROLE_PACKAGE}, {"path", ROLE_PATH},
    {"lang", ROLE_LANG},        {"name", ROLE_TOKEN_TEXT}, {"line", ROLE_MONOTONIC},
    {"end_line", ROLE_INTEGER}, {"seq", ROLE_SEQ},         {"last_seq", ROLE_INTEGER},
};

static Status find_functions(SourceView *source, IndexRange range, RecordSet *records,
                             Message *message) {
  // The ends of nested definitions are not in ascending order, so they need random access.
  bool needs_end_line = record_uses_column(records, COLUMN_END_LINE);
  TRY(source_decode(source, DECODE_FUNCTIONS | (needs_end_line ? DECODE_POSITIONS : 0), message));
  for (uint32_t seq = range.begin; seq < range.end; seq++) {
    uint32_t last_seq = function_get_last_seq(source, seq);
    if (!last_seq) continue;
    record_begin(records, source, seq);
    record_set_text(records, COLUMN_NAME, token_get_text(source, seq));
    if (needs_end_line)
      record_set_integer(records, COLUMN_END_LINE, token_get_line(source, last_seq));
    record_set_integer(records, COLUMN_LAST_SEQ, last_seq);
    record_end(records);
  }
  return STATUS_OK;
}

const RecordTableDefinition FUNCTIONS_TABLE = {
    {"functions", {COLUMNS, COUNT_OF(COLUMNS)}, "file_id, seq", .module = &RECORD_MODULE},
    1 << LANGUAGE_C | 1 << LANGUAGE_RUST,
    DECODE_FUNCTIONS | DECODE_POSITIONS,
    .extract = find_functions};
