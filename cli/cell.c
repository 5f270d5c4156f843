#include "cli/cell.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const char *const FORMAT_NAMES[FORMAT_COUNT] = {"table", "csv", "tsv", "json", "jsonl"};

// Each put_ function writes at `out` and returns the end of its output.

static uint8_t *put_string(uint8_t *out, const char *text) {
  return mempcpy(out, text, strlen(text));
}

static uint8_t *put_integer(uint8_t *out, int64_t value) {
  uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
  if (value < 0) *out++ = '-';
  uint8_t *end = out + 1;
  for (uint64_t power = 10; power <= magnitude; power *= 10) end++;
  for (uint8_t *digit = end; digit > out; magnitude /= 10)
    *--digit = (uint8_t)('0' + magnitude % 10);
  return end;
}

// Writes the fewest digits that round-trip to `value` and that parse as a real, not an integer.
static uint8_t *put_real(uint8_t *out, double value) {
  // JSON has no literal for infinity; every parser overflows this value to it.
  if (isinf(value)) return put_string(out, value < 0 ? "-9e999" : "9e999");
  char text[CELL_NUMBER_BYTES];
  for (int digits = 15; digits <= 17; digits++) {
    snprintf(text, sizeof text, "%.*g", digits, value);
    if (strtod(text, nullptr) == value) break;
  }
  return put_string(put_string(out, text), strpbrk(text, ".en") ? "" : ".0");
}

static uint8_t *put_hex(uint8_t *out, const uint8_t *bytes, size_t size) {
  for (size_t i = 0; i < 2 * size; i++)
    *out++ = (uint8_t)"0123456789abcdef"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
  return out;
}

static uint8_t *put_tsv_text(uint8_t *out, const uint8_t *bytes, size_t size) {
  static const uint8_t ESCAPES[256] = {['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['\\'] = '\\'};
  const uint64_t ones = UINT64_MAX / 255;
  size_t i = 0;
  for (uint64_t word; size - i >= sizeof word; i += sizeof word) {
    memcpy(&word, bytes + i, sizeof word);
    // Subtracting borrows from the high bit of a backslash or of any byte up to CR.
    if (((word - ones * ('\r' + 1)) | ((word ^ ones * '\\') - ones)) & ones << 7) break;
    out = mempcpy(out, &word, sizeof word);
  }
  for (; i < size; i++) {
    uint8_t byte = bytes[i], escape = ESCAPES[byte];
    if (escape) *out++ = '\\';
    *out++ = escape ? escape : byte;
  }
  return out;
}

static size_t count_digits(const uint8_t **cursor, const uint8_t *end) {
  const uint8_t *start = *cursor;
  while (*cursor < end && isdigit(**cursor)) ++*cursor;
  return (size_t)(*cursor - start);
}

static bool skip_either(const uint8_t **cursor, const uint8_t *end, uint8_t first, uint8_t second) {
  bool found = *cursor < end && (**cursor == first || **cursor == second);
  *cursor += found;
  return found;
}

static bool is_signed_decimal(const uint8_t *cursor, const uint8_t *end) {
  if (!skip_either(&cursor, end, '+', '-')) return false;
  size_t digit_count = count_digits(&cursor, end);
  if (skip_either(&cursor, end, '.', '.')) digit_count += count_digits(&cursor, end);
  if (skip_either(&cursor, end, 'e', 'E')) {
    skip_either(&cursor, end, '+', '-');
    if (!count_digits(&cursor, end)) return false;
  }
  return digit_count && cursor == end;
}

bool is_spreadsheet_formula(const uint8_t *bytes, size_t size) {
  static const bool STARTS_FORMULA[256] = {['='] = 1,  ['+'] = 1,  ['-'] = 1, ['@'] = 1,
                                           ['\t'] = 1, ['\r'] = 1, ['\n'] = 1};
  static const bool IS_OPERATOR[256] = {['='] = 1, ['+'] = 1, ['-'] = 1,
                                        ['@'] = 1, ['<'] = 1, ['>'] = 1};
  if (!size || !STARTS_FORMULA[bytes[0]]) return false;
  size_t operator_size = 0;
  while (operator_size < size && IS_OPERATOR[bytes[operator_size]]) operator_size++;
  return operator_size < size && !is_signed_decimal(bytes, bytes + size);
}

static uint8_t *put_csv_text(uint8_t *out, const uint8_t *bytes, size_t size) {
  // Some locales split fields at semicolons or tabs, which would let a formula start mid-cell.
  static const bool NEEDS_QUOTES[256] = {[','] = 1,  ['"'] = 1, ['\n'] = 1,
                                         ['\r'] = 1, [';'] = 1, ['\t'] = 1};
  bool quoted = size == 0; // distinguishes an empty string from NULL
  for (size_t i = 0; i < size; i++) quoted |= NEEDS_QUOTES[bytes[i]];
  if (quoted) *out++ = '"';
  if (is_spreadsheet_formula(bytes, size)) *out++ = '\'';
  if (!quoted) return mempcpy(out, bytes, size);
  for (size_t i = 0; i < size; i++) {
    if (bytes[i] == '"') *out++ = '"';
    *out++ = bytes[i];
  }
  return put_string(out, "\"");
}

uint8_t *cell_put(uint8_t *out, const Cell *cell, RowFormat format) {
  bool json = format_is_json(format);
  switch (cell->type) {
  case CELL_NULL: return json ? put_string(out, "null") : out;
  case CELL_INTEGER: return put_integer(out, cell->integer);
  case CELL_REAL: return put_real(out, cell->real);
  case CELL_BLOB:
    if (!json) return put_hex(out, cell->bytes, cell->size);
    return put_string(put_hex(put_string(out, "\""), cell->bytes, cell->size), "\"");
  default: break;
  }
  if (format == FORMAT_TSV) return put_tsv_text(out, cell->bytes, cell->size);
  if (format == FORMAT_CSV) return put_csv_text(out, cell->bytes, cell->size);
  if (json && cell->type == CELL_TEXT)
    return put_string(json_write_escaped(put_string(out, "\""), cell->bytes, cell->size), "\"");
  return cell->size ? mempcpy(out, cell->bytes, cell->size) : out;
}

void cell_append(Buffer *out, const Cell *cell, RowFormat format) {
  uint8_t *start = buffer_reserve(out, cell_get_max_size(cell));
  if (start) out->size += (size_t)(cell_put(start, cell, format) - start);
}
