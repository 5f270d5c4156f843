#include "query/arrow/row_pipe.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

enum { WRITE_BYTES = 1 << 20, ROW_CONTENT_BYTES = ROW_FIELD_COUNT, COLUMN_COUNT };

struct RowPipe {
  ArrowArrayStream *stream;
  ArrowSchema schema;
  int64_t columns[COLUMN_COUNT]; // indices into the schema, or -1
  const char *default_package;
  ArrowArray batch;
  int64_t next_row; // in `batch`
  Buffer output;
};

// An element of string_view or binary_view. Up to 12 bytes are inline, starting at `prefix`.
typedef struct {
  int32_t size;
  uint8_t prefix[4];
  int32_t buffer_index, offset;
} ArrowView;
enum { MAX_INLINE_VIEW_BYTES = 12 };

// Returns true if `format` is one of the characters of `codes`.
static bool is_format_one_of(const char *format, const char *codes) {
  return format[0] && !format[1] && strchr(codes, format[0]);
}

static bool is_supported(const ArrowSchema *type, bool accepts_integer) {
  const char *format = (type->dictionary ? type->dictionary : type)->format;
  return is_format_one_of(format + (*format == 'v'), "uz") || is_format_one_of(format, "UZn") ||
         (accepts_integer && is_format_one_of(format, "cCsSiIlL"));
}

static int64_t get_integer(char format, const void *values, int64_t index) {
  switch (format) {
  case 'c': return ((const int8_t *)values)[index];
  case 'C': return ((const uint8_t *)values)[index];
  case 's': return ((const int16_t *)values)[index];
  case 'S': return ((const uint16_t *)values)[index];
  case 'i': return ((const int32_t *)values)[index];
  case 'I': return ((const uint32_t *)values)[index];
  default: return ((const int64_t *)values)[index];
  }
}

typedef struct {
  char text[24];
} IntegerText;

static RowField get_field(const ArrowSchema *type, const ArrowArray *array, int64_t index,
                          IntegerText *digits) {
  char format = type->format[0];
  if (format == 'n') return (RowField){};
  index += array->offset;
  const uint8_t *validity = array->buffers[0];
  const void *values = array->buffers[1];
  if (array->null_count != 0 && validity && !(validity[index / 8] >> index % 8 & 1))
    return (RowField){};
  if (type->dictionary)
    return get_field(type->dictionary, array->dictionary, get_integer(format, values, index),
                     digits);
  if (format == 'v') {
    const ArrowView *view = (const ArrowView *)values + index;
    const uint8_t *bytes =
        view->size <= MAX_INLINE_VIEW_BYTES
            ? (const uint8_t *)view + offsetof(ArrowView, prefix)
            : (const uint8_t *)array->buffers[2 + view->buffer_index] + view->offset;
    return (RowField){bytes, (size_t)view->size};
  }
  if (strchr("uzUZ", format)) {
    char offset_format = strchr("uz", format) ? 'i' : 'l';
    int64_t start = get_integer(offset_format, values, index);
    size_t size = (size_t)(get_integer(offset_format, values, index + 1) - start);
    return (RowField){size ? (const uint8_t *)array->buffers[2] + start : (const uint8_t *)"",
                      size};
  }
  int64_t value = get_integer(format, values, index);
  int size = format == 'L' ? snprintf(digits->text, sizeof *digits, "%" PRIu64, (uint64_t)value)
                           : snprintf(digits->text, sizeof *digits, "%" PRId64, value);
  return (RowField){(const uint8_t *)digits->text, (size_t)size};
}

static Status fail_stream(RowPipe *self, int code, Message *message) {
  const char *cause = self->stream->get_last_error(self->stream);
  return fail(message, STATUS_IO, "the Arrow stream failed: %s", cause ? cause : strerror(code));
}

static int64_t find_column(const ArrowSchema *schema, const char *name) {
  for (int64_t i = 0; name && i < schema->n_children; i++)
    if (schema->children[i]->name && strcmp(schema->children[i]->name, name) == 0) return i;
  return -1;
}

static Status select_columns(RowPipe *self, const char *const *names, Message *message) {
  static const char *const PARAMETERS[] = {"package_column", "path_column", "content_column"};
  const ArrowSchema *schema = &self->schema;
  SCOPED(buffer_free) Buffer bytes_name = {}, all_names = {};
  buffer_printf(&bytes_name, "%s_bytes", names[ROW_CONTENT]);
  buffer_printf(&all_names, "%s", schema->n_children ? "" : "none");
  for (int64_t i = 0; i < schema->n_children; i++)
    buffer_printf(&all_names, "%s%s", i ? ", " : "",
                  schema->children[i]->name ? schema->children[i]->name : "");
  if (bytes_name.failed || all_names.failed) return fail_no_memory(message);
  for (size_t i = 0; i < ROW_FIELD_COUNT; i++) {
    int64_t column = self->columns[i] = find_column(schema, names[i]);
    if (names[i] && column < 0)
      return fail(message, STATUS_USAGE, "%s: there is no column '%s'; the stream has %s",
                  PARAMETERS[i], names[i], (const char *)all_names.bytes);
    if (names[i] && !is_supported(schema->children[column], i == ROW_PACKAGE))
      return fail(message, STATUS_USAGE, "%s: column '%s' is not a string or binary column",
                  PARAMETERS[i], names[i]);
  }
  int64_t column = find_column(schema, (const char *)bytes_name.bytes);
  self->columns[ROW_CONTENT_BYTES] =
      column >= 0 && is_supported(schema->children[column], false) ? column : -1;
  return STATUS_OK;
}

Status row_pipe_open(ArrowArrayStream *stream, const char *const names[ROW_FIELD_COUNT],
                     const char *default_package, RowPipe **pipe, Message *message) {
  RowPipe *self = *pipe = malloc(sizeof *self);
  if (!self) return fail_no_memory(message);
  *self = (RowPipe){.stream = stream, .default_package = default_package};
  buffer_append(&self->output, ROW_STREAM_MAGIC, sizeof ROW_STREAM_MAGIC - 1);
  int code = stream->get_schema(stream, &self->schema);
  Status status = code ? fail_stream(self, code, message) : select_columns(self, names, message);
  if (status != STATUS_OK) row_pipe_close(take_pointer(pipe));
  return status;
}

void row_pipe_close(RowPipe *pipe) {
  ARROW_RELEASE(&pipe->batch);
  ARROW_RELEASE(&pipe->schema);
  buffer_free(&pipe->output);
  free(pipe);
}

static void append_row(RowPipe *self, int64_t row) {
  RowField fields[COLUMN_COUNT] = {};
  IntegerText digits;
  if (self->default_package)
    fields[ROW_PACKAGE] =
        (RowField){(const uint8_t *)self->default_package, strlen(self->default_package)};
  for (size_t i = 0; i < COLUMN_COUNT; i++) {
    int64_t column = self->columns[i];
    if (column >= 0)
      fields[i] = get_field(self->schema.children[column], self->batch.children[column],
                            self->batch.offset + row, &digits);
  }
  if (!fields[ROW_CONTENT].bytes) fields[ROW_CONTENT] = fields[ROW_CONTENT_BYTES];
  RowHeader header;
  for (size_t i = 0; i < ROW_FIELD_COUNT; i++)
    header.sizes[i] = fields[i].bytes ? fields[i].size : ROW_FIELD_NULL;
  buffer_append(&self->output, &header, sizeof header);
  for (size_t i = 0; i < ROW_FIELD_COUNT; i++)
    if (fields[i].size) buffer_append(&self->output, fields[i].bytes, fields[i].size);
}

static Status flush_output(Buffer *output, int descriptor, Message *message) {
  if (output->failed) return fail_no_memory(message);
  for (size_t offset = 0; offset < output->size;) {
    ssize_t size = write(descriptor, output->bytes + offset, output->size - offset);
    if (size < 0 && errno == EPIPE) return fail(message, STATUS_INTERRUPTED, "the pipe is closed");
    if (size < 0 && errno != EINTR) return fail_errno(message, "the pipe to lexmill");
    if (size > 0) offset += (size_t)size;
  }
  output->size = 0;
  return STATUS_OK;
}

Status row_pipe_write(RowPipe *pipe, int descriptor, bool *has_more, Message *message) {
  *has_more = true;
  while (*has_more && pipe->output.size < WRITE_BYTES && !pipe->output.failed) {
    if (pipe->next_row < pipe->batch.length) {
      append_row(pipe, pipe->next_row++);
      continue;
    }
    ARROW_RELEASE(&pipe->batch);
    pipe->batch = (ArrowArray){};
    pipe->next_row = 0;
    int code = pipe->stream->get_next(pipe->stream, &pipe->batch);
    if (code) return fail_stream(pipe, code, message);
    *has_more = pipe->batch.release != nullptr;
  }
  if (!*has_more) buffer_append(&pipe->output, &(RowHeader){{ROW_STREAM_END}}, sizeof(RowHeader));
  return flush_output(&pipe->output, descriptor, message);
}
