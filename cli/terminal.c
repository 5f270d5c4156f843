#include "cli/terminal.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <wchar.h>

void append_escaped(Buffer *text, const void *bytes, size_t size) {
  const uint8_t *run_start = bytes; // start of the unescaped run that is not yet appended
  const uint8_t *end = run_start + size;
  for (const uint8_t *cursor = run_start; cursor < end;) {
    uint32_t character = *cursor;
    size_t length = character < 0x80 ? 1 : utf8_decode(cursor, (size_t)(end - cursor), &character);
    if (length && !is_terminal_control(character)) {
      cursor += length;
      continue;
    }
    buffer_append(text, run_start, (size_t)(cursor - run_start));
    if (character == '\t' || character == '\n' || character == '\r')
      buffer_append(text, character == '\t' ? "\\t" : character == '\n' ? "\\n" : "\\r", 2);
    else
      buffer_printf(text, length > 1 ? "\\u%04x" : "\\x%02x", character);
    run_start = cursor += max_size(length, 1);
  }
  buffer_append(text, run_start, (size_t)(end - run_start));
  if (!text->failed) text->bytes[text->size] = '\0';
}

static void write_escaped(FILE *stream, const void *bytes, size_t size, const char *suffix) {
  progress_clear();
  SCOPED(buffer_free) Buffer text = {};
  append_escaped(&text, bytes, size);
  buffer_append(&text, suffix, strlen(suffix));
  if (!text.failed) fwrite(text.bytes, 1, text.size, stream);
}

void print_escaped(FILE *stream, const void *bytes, size_t size) {
  write_escaped(stream, bytes, size, "");
}

Status flush_buffer(FILE *stream, Buffer *buffer, Message *message) {
  if (buffer->failed) return fail_no_memory(message);
  size_t size = buffer->size;
  buffer->size = 0;
  if (size && (fwrite(buffer->bytes, 1, size, stream) != size || fflush(stream) != 0))
    return fail(message, STATUS_IO, "cannot write the output: %s", strerror(errno));
  return STATUS_OK;
}

void print_line(FILE *stream, const char *format, ...) {
  char *line;
  va_list arguments;
  va_start(arguments, format);
  int size = vasprintf(&line, format, arguments);
  va_end(arguments);
  if (size < 0) return;
  write_escaped(stream, line, (size_t)size, "\n");
  free(line);
}

size_t get_display_width(const uint8_t *bytes, size_t size) {
  size_t width = 0;
  for (size_t offset = 0; offset < size;) {
    uint32_t character = bytes[offset];
    offset += character < 0x80 ? 1 : utf8_decode(bytes + offset, size - offset, &character);
    width += character < 0x80 ? 1 : (size_t)abs(wcwidth((wchar_t)character));
  }
  return width;
}

void print_caret(const char *text, size_t offset) {
  enum { CONTEXT_BYTES = 60 };
  size_t begin = offset, end = offset + min_size(strcspn(text + offset, "\r\n"), CONTEXT_BYTES);
  while (begin && text[begin - 1] != '\n' && offset - begin < CONTEXT_BYTES) begin--;
  // Truncate at UTF-8 character boundaries.
  while (begin < offset && (text[begin] & 0xC0) == 0x80) begin++;
  while (end > offset && (text[end] & 0xC0) == 0x80) end--;
  SCOPED(buffer_free) Buffer prefix = {};
  append_escaped(&prefix, text + begin, offset - begin);
  print_line(stderr, "  %.*s", (int)(end - begin), text + begin);
  print_line(stderr, "  %*s^", (int)get_display_width(prefix.bytes, prefix.size), "");
}

static bool is_terminal(FILE *stream) {
  const char *type = getenv("TERM");
  return isatty(fileno(stream)) && !(type && strcmp(type, "dumb") == 0);
}

bool is_colour_enabled(FILE *stream) {
  const char *no_color = getenv("NO_COLOR");
  return is_terminal(stream) && !(no_color && *no_color);
}

constexpr int PROGRESS_BAR_WIDTH = 20;
constexpr int DEFAULT_TERMINAL_WIDTH = 80;
constexpr double REDRAW_SECONDS = 0.1;

static double last_redraw_time;
static bool is_progress_visible;

void progress_draw(double fraction, const char *format, ...) {
  double now = get_monotonic_seconds();
  if (now - last_redraw_time < REDRAW_SECONDS * 0.9) return;
  last_redraw_time = now;
  if (!is_terminal(stderr)) return;

  char line[256];
  int length = 0;
  if (fraction >= 0)
    length = snprintf(line, sizeof line, "[%-*.*s] %3d%%  ", PROGRESS_BAR_WIDTH,
                      (int)(fraction * PROGRESS_BAR_WIDTH),
                      "====================", (int)(fraction * 100));
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line + length, sizeof line - (size_t)length, format, arguments);
  va_end(arguments);
  // Truncate to the terminal width, because a wrapped line cannot be overwritten.
  struct winsize window;
  bool has_width = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col;
  fprintf(stderr, "\r%.*s\033[K", (has_width ? window.ws_col : DEFAULT_TERMINAL_WIDTH) - 1, line);
  is_progress_visible = true;
}

void progress_clear() {
  if (is_progress_visible) fputs("\r\033[K", stderr);
  is_progress_visible = false;
}

FormattedNumber format_number(uint64_t number) {
  char digits[24];
  int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
  FormattedNumber result = {};
  char *out = result.text;
  for (int i = 0; i < count; i++) {
    if (i > 0 && (count - i) % 3 == 0) *out++ = ',';
    *out++ = digits[i];
  }
  return result;
}

FormattedNumber format_size(uint64_t bytes) {
  if (bytes < 1000) return format_count(bytes, "byte");
  const char *unit = "kMGTPE";
  double size = (double)bytes / 1000;
  for (; size >= 999.95; unit++) size /= 1000;
  FormattedNumber result;
  snprintf(result.text, sizeof result.text, "%.1f %cB", size, *unit);
  return result;
}

FormattedNumber format_count(uint64_t count, const char *noun) {
  FormattedNumber result = format_number(count);
  size_t length = strlen(result.text);
  snprintf(result.text + length, sizeof result.text - length, " %s%s", noun, count == 1 ? "" : "s");
  return result;
}
