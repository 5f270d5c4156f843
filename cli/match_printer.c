#include "cli/match_printer.h"

#include "cli/terminal.h"

enum { MATCH_FLUSH_BYTES = 1 << 16 }; // a pipe's capacity

static const char *const MATCH_COLUMNS[] = {"file_id", "package", "path", "line",
                                            "col",     "seq",     "text", "captures"};

void match_row_free(MatchRow *row) {
  buffer_free(&row->package);
  buffer_free(&row->path);
  buffer_free(&row->text);
  buffer_free(&row->captures);
}

Status match_printer_open(MatchPrinter *printer, Message *message) {
  if (is_format_specified && is_context_specified)
    return fail(message, STATUS_USAGE, "-A, -B and -C print lines, so they exclude --format");
  if (is_format_specified)
    return row_writer_open(get_row_style(), MATCH_COLUMNS, COUNT_OF(MATCH_COLUMNS), &printer->rows,
                           message);
  printer->coloured = printer->context.coloured = is_colour_enabled(stdout);
  return STATUS_OK;
}

// Sets `text` to the name of the match's function, followed by its source lines.
static Status format_context(MatchPrinter *printer, Database *database, const PatternMatch *match,
                             Buffer *text, Message *message) {
  Text function;
  TRY(match_get_function(match, database, &function, message));
  buffer_append_string(text, function.size ? "in " : "outside functions");
  if (function.size) append_escaped(text, function.bytes, function.size);
  buffer_append_string(text, "\n");
  return match_context_append(&printer->context, database, match, text, message);
}

Status match_row_fill(MatchRow *row, MatchPrinter *printer, SegmentCache *corpus,
                      const LiveFile *file, const PatternMatch *match, Message *message) {
  MatchStyle style = {printer->rows ? buffer_append : append_escaped,
                      printer->coloured ? CAPTURE_COLOUR : nullptr, NO_COLOUR};
  if (!row->path.size || row->file_id != file->id) {
    Text package, path;
    TRY(file_get_package(corpus, file, &printer->names, &package, message));
    TRY(file_get_path(corpus, file, &printer->names, &path, message));
    row->file_id = file->id;
    row->package.size = row->path.size = 0;
    style.append(&row->package, package.bytes, package.size);
    style.append(&row->path, path.bytes, path.size);
    if (row->package.failed || row->path.failed) return fail_no_memory(message);
  }
  row->seq = match->span.begin.seq;
  row->text.size = row->captures.size = 0;
  TRY(match_locate(match, &corpus->database, &row->location, message));
  if (is_context_specified)
    return format_context(printer, &corpus->database, match, &row->text, message);
  TRY(match_append_text(match, &corpus->database, &style, &row->text, message));
  if (!printer->rows) return STATUS_OK;
  return match_append_captures(match, &corpus->database, &row->captures, message);
}

static void append_colour(MatchPrinter *printer, const char *colour) {
  if (printer->coloured) buffer_append_string(&printer->lines, colour);
}

static void append_number(MatchPrinter *printer, uint32_t number) {
  Cell cell = make_integer_cell(number);
  append_colour(printer, NUMBER_COLOUR);
  cell_append(&printer->lines, &cell, FORMAT_TSV);
  append_colour(printer, NO_COLOUR);
  buffer_append_string(&printer->lines, ":");
}

static void append_line(MatchPrinter *printer, const MatchRow *row) {
  Buffer *lines = &printer->lines;
  if (is_context_specified && printer->has_output) buffer_append_string(lines, "\n");
  printer->has_output = true;
  append_colour(printer, PATH_COLOUR);
  buffer_append(lines, row->package.bytes, row->package.size);
  buffer_append_string(lines, "/");
  buffer_append(lines, row->path.bytes, row->path.size);
  append_colour(printer, NO_COLOUR);
  buffer_append_string(lines, ":");
  append_number(printer, row->location.line);
  append_number(printer, row->location.col);
  buffer_append_string(lines, " ");
  buffer_append(lines, row->text.bytes, row->text.size);
  if (!is_context_specified) buffer_append_string(lines, "\n");
}

Status match_printer_write(MatchPrinter *printer, const MatchRow *row, Message *message) {
  if (!printer->rows) {
    append_line(printer, row);
    if (printer->lines.size < MATCH_FLUSH_BYTES) return STATUS_OK;
    return match_printer_flush(printer, message);
  }
  const Cell cells[COUNT_OF(MATCH_COLUMNS)] = {
      make_integer_cell(row->file_id),
      make_text_cell(row->package.bytes, row->package.size),
      make_text_cell(row->path.bytes, row->path.size),
      make_integer_cell(row->location.line),
      make_integer_cell(row->location.col),
      make_integer_cell(row->seq),
      make_text_cell(row->text.bytes, row->text.size),
      {CELL_JSON, .bytes = row->captures.bytes, .size = row->captures.size},
  };
  return row_writer_write(printer->rows, cells, message);
}

Status match_printer_flush(MatchPrinter *printer, Message *message) {
  if (!printer->rows) return flush_buffer(stdout, &printer->lines, message);
  if (get_row_style().format == FORMAT_TABLE) return STATUS_OK; // column widths need more rows
  return row_writer_flush(printer->rows, message);
}

Status match_printer_finish(MatchPrinter *printer, Message *message) {
  return printer->rows ? row_writer_finish(printer->rows, message)
                       : match_printer_flush(printer, message);
}

void match_printer_close(MatchPrinter *printer) {
  row_writer_close(printer->rows);
  buffer_free(&printer->lines);
  match_context_free(&printer->context);
  file_names_free(&printer->names);
}
