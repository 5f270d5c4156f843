#include "cli/row_writer.h"

#include "cli/terminal.h"

enum {
  ROW_FLUSH_BYTES = 1 << 16, // a pipe's capacity
  TABLE_MAX_WIDTH = 100,     // a longer cell is printed in full, but does not widen its column
  TABLE_GUTTER = 2,
};

static int format_choice = FORMAT_TABLE, optional_format_choice = -1;
static bool no_header;
bool is_format_specified;

#define NO_HEADER_FLAG {"no-header", nullptr, "Omit the column names", .boolean = &no_header}

const Flag ROW_FLAGS[] = {
    {"format", "NAME", "Output format", .choice = &format_choice, CHOICES(FORMAT_NAMES)},
    NO_HEADER_FLAG,
    {0},
};

const Flag OPTIONAL_ROW_FLAGS[] = {
    {"format", "NAME", "Write rows instead of the default text", .choice = &optional_format_choice,
     CHOICES(FORMAT_NAMES), .is_specified = &is_format_specified},
    NO_HEADER_FLAG,
    {0},
};

RowStyle get_row_style() {
  int choice = is_format_specified ? optional_format_choice : format_choice;
  return (RowStyle){stdout, (RowFormat)choice, no_header};
}

typedef struct {
  Buffer prefix; // precedes each cell: a separator, plus the key in JSON
  size_t width;  // `width` and `has_text` apply only to FORMAT_TABLE
  bool has_text;
} OutputColumn;

struct RowWriter {
  RowStyle style;
  bool is_terminal, has_fixed_widths;
  size_t row_count, column_count;
  size_t formula_count; // csv cells that were prefixed with an apostrophe
  Buffer out;
  Buffer unescaped; // one cell before terminal escaping
  Buffer pending;   // NUL-terminated table cells that are not yet padded
  OutputColumn columns[];
};

static void append_repeated(Buffer *out, char filler, size_t count) {
  uint8_t *start = buffer_reserve(out, count);
  if (!start) return;
  memset(start, filler, count);
  out->size += count;
}

static void append_escaped_cell(RowWriter *writer, Buffer *out, const Cell *cell) {
  writer->unescaped.size = 0;
  cell_append(&writer->unescaped, cell, writer->style.format);
  out->failed |= writer->unescaped.failed;
  append_escaped(out, writer->unescaped.bytes, writer->unescaped.size);
}

static void buffer_table_row(RowWriter *writer, const Cell cells[], bool is_header) {
  for (size_t i = 0; i < writer->column_count; i++) {
    size_t start = writer->pending.size;
    append_escaped_cell(writer, &writer->pending, &cells[i]);
    buffer_append(&writer->pending, "", 1);
    if (writer->has_fixed_widths || writer->pending.failed) continue;
    OutputColumn *column = &writer->columns[i];
    size_t width =
        get_display_width(writer->pending.bytes + start, writer->pending.size - start - 1);
    if (width <= TABLE_MAX_WIDTH) column->width = max_size(column->width, width);
    column->has_text |= !is_header && cells[i].type >= CELL_TEXT;
  }
}

// Formats the pending row that starts at `cell`, right-aligning numbers. Returns the next row.
static const uint8_t *pad_table_row(RowWriter *writer, const uint8_t *cell) {
  size_t pending_spaces = 0; // deferred, to avoid trailing whitespace
  for (size_t i = 0; i < writer->column_count; i++) {
    const OutputColumn *column = &writer->columns[i];
    size_t size = strlen((const char *)cell);
    size_t padding = column->width - min_size(column->width, get_display_width(cell, size));
    if (!column->has_text) pending_spaces += padding;
    if (size) {
      append_repeated(&writer->out, ' ', pending_spaces);
      buffer_append(&writer->out, cell, size);
      pending_spaces = 0;
    }
    pending_spaces += TABLE_GUTTER + (column->has_text ? padding : 0);
    cell += size + 1;
  }
  buffer_append_string(&writer->out, "\n");
  return cell;
}

static void emit_table_rows(RowWriter *writer) {
  if (writer->pending.size == 0 || writer->pending.failed) return;
  const uint8_t *row = writer->pending.bytes, *end = row + writer->pending.size;
  if (!writer->has_fixed_widths && !writer->style.no_header) {
    row = pad_table_row(writer, row);
    for (size_t i = 0; i < writer->column_count; i++) {
      append_repeated(&writer->out, ' ', i ? TABLE_GUTTER : 0);
      append_repeated(&writer->out, '-', writer->columns[i].width);
    }
    buffer_append_string(&writer->out, "\n");
  }
  while (row < end) row = pad_table_row(writer, row);
  writer->pending.size = 0;
  writer->has_fixed_widths = true;
}

static void append_cells(RowWriter *writer, const Cell cells[]) {
  size_t count = writer->column_count, max_row_size = 0;
  for (size_t i = 0; i < count; i++)
    max_row_size += writer->columns[i].prefix.size + cell_get_max_size(&cells[i]);
  uint8_t *cursor = buffer_reserve(&writer->out, max_row_size);
  if (!cursor) return;
  for (size_t i = 0; i < count; i++) {
    const Buffer *prefix = &writer->columns[i].prefix;
    if (prefix->size == 1) *cursor = *prefix->bytes;
    if (prefix->size > 1) memcpy(cursor, prefix->bytes, prefix->size);
    cursor = cell_put(cursor + prefix->size, &cells[i], writer->style.format);
  }
  writer->out.size = (size_t)(cursor - writer->out.bytes);
}

static void append_row(RowWriter *writer, const Cell cells[], bool is_header) {
  RowFormat format = writer->style.format;
  Buffer *out = &writer->out;
  if (format == FORMAT_TABLE) {
    buffer_table_row(writer, cells, is_header);
    return;
  }
  for (size_t i = 0; format == FORMAT_CSV && i < writer->column_count; i++)
    if (cells[i].type == CELL_TEXT || cells[i].type == CELL_JSON)
      writer->formula_count += is_spreadsheet_formula(cells[i].bytes, cells[i].size);
  if (format == FORMAT_JSON) buffer_append_string(out, writer->row_count ? ",\n" : "[");
  if (!writer->is_terminal) append_cells(writer, cells);
  for (size_t i = 0; writer->is_terminal && i < writer->column_count; i++) {
    buffer_append(out, writer->columns[i].prefix.bytes, writer->columns[i].prefix.size);
    append_escaped_cell(writer, out, &cells[i]);
  }
  // CSV parsers skip empty lines.
  if (format == FORMAT_CSV && writer->column_count == 1 && cells[0].type == CELL_NULL)
    buffer_append_string(out, "\"\"");
  buffer_append_string(out, format == FORMAT_JSON ? "}" : format == FORMAT_JSONL ? "}\n" : "\n");
}

static Status flush_rows(RowWriter *writer, Message *message) {
  emit_table_rows(writer);
  if (writer->pending.failed) return fail_no_memory(message);
  return flush_buffer(writer->style.stream, &writer->out, message);
}

// JSON parsers retain only one of two equal keys, so a duplicate name gets a suffix: text, text:1.
static void append_key(Buffer *out, const char *const names[], size_t index) {
  size_t duplicate_count = 0;
  for (size_t i = 0; i < index; i++) duplicate_count += strcmp(names[i], names[index]) == 0;
  SCOPED(buffer_free) Buffer key = {};
  buffer_printf(&key, duplicate_count ? "%s:%zu" : "%s", names[index], duplicate_count);
  Cell cell = make_text_cell(key.bytes, key.size);
  buffer_append_string(out, index ? "," : "{");
  cell_append(out, &cell, FORMAT_JSON);
  buffer_append_string(out, ":");
  out->failed |= key.failed;
}

Status row_writer_open(RowStyle style, const char *const names[], size_t column_count,
                       RowWriter **result, Message *message) {
  *result = nullptr;
  SCOPED_FREE Cell *header = calloc(column_count, sizeof *header);
  if (!header) return fail_no_memory(message);
  RowWriter *writer = *result = calloc(1, sizeof *writer + column_count * sizeof *writer->columns);
  if (!writer) return fail_no_memory(message);
  *writer = (RowWriter){style, isatty(fileno(style.stream)), .column_count = column_count};
  bool json = format_is_json(style.format);
  for (size_t i = 0; i < column_count; i++) {
    Buffer *prefix = &writer->columns[i].prefix;
    header[i] = make_string_cell(names[i]);
    if (json)
      append_key(prefix, names, i);
    else if (i)
      buffer_append_string(prefix, style.format == FORMAT_CSV ? "," : "\t");
    writer->out.failed |= prefix->failed;
  }
  if (!json && !style.no_header) append_row(writer, header, true);
  return STATUS_OK;
}

Status row_writer_write(RowWriter *writer, const Cell cells[], Message *message) {
  append_row(writer, cells, false);
  writer->row_count++;
  size_t buffered_size = writer->out.size + writer->pending.size;
  return buffered_size >= ROW_FLUSH_BYTES ? flush_rows(writer, message) : STATUS_OK;
}

Status row_writer_flush(RowWriter *writer, Message *message) {
  return writer->row_count ? flush_rows(writer, message) : STATUS_OK;
}

Status row_writer_finish(RowWriter *writer, Message *message) {
  if (writer->style.format == FORMAT_JSON)
    buffer_append_string(&writer->out, writer->row_count ? "]\n" : "[]\n");
  TRY(flush_rows(writer, message));
  if (writer->formula_count)
    print_line(stderr,
               "Added a leading apostrophe to %s that a spreadsheet would evaluate; jsonl is exact",
               format_count(writer->formula_count, "cell").text);
  return STATUS_OK;
}

void row_writer_close(RowWriter *writer) {
  if (!writer) return;
  for (size_t i = 0; i < writer->column_count; i++) buffer_free(&writer->columns[i].prefix);
  buffer_free(&writer->out);
  buffer_free(&writer->unescaped);
  buffer_free(&writer->pending);
  free(writer);
}
