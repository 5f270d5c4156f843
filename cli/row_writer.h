// Writes rows to a stream as a table, csv, tsv, json or jsonl. cell.h defines the value encodings.
//
//   SCOPED_POINTER(row_writer_close) RowWriter *writer = nullptr;
//   TRY(row_writer_open(get_row_style(), (const char *[]){"name", "n"}, 2, &writer, message));
//   TRY(row_writer_write(writer, cells, message));
//   TRY(row_writer_finish(writer, message));
//
// Memory use is bounded: a table computes its column widths from the first rows, and then streams.
#pragma once

#include "base/cleanup.h"
#include "cli/cell.h"
#include "cli/command.h"

#include <stdio.h>

typedef struct {
  FILE *stream;
  RowFormat format;
  bool no_header; // ignored by the JSON formats, which have no header
} RowStyle;

// --format and --no-header, and the RowStyle that they select for stdout. OPTIONAL_ROW_FLAGS is for
// a command that writes rows only if `is_format_specified`.
extern const Flag ROW_FLAGS[], OPTIONAL_ROW_FLAGS[];
extern bool is_format_specified;
RowStyle get_row_style();

typedef struct RowWriter RowWriter;

Status row_writer_open(RowStyle style, const char *const names[], size_t column_count,
                       RowWriter **result, Message *message);

// Writes one row. `cells` has one element per column, and is not referenced after the call.
Status row_writer_write(RowWriter *writer, const Cell cells[], Message *message);

// Flushes buffered output. Call it when the next row may be delayed.
Status row_writer_flush(RowWriter *writer, Message *message);

// Terminates the output. Otherwise a json array stays unclosed, so that parsers detect truncation.
Status row_writer_finish(RowWriter *writer, Message *message);

void row_writer_close(RowWriter *writer);
DEFINE_POINTER_CLEANUP(RowWriter, row_writer_close)
