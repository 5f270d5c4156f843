// One value of a row, and its serialization in each output format.
//
// tsv, json and jsonl are lossless. csv is for spreadsheets, so text that they would evaluate as a
// formula gets a leading apostrophe. table is human-readable. A blob is written in hex, and NULL as
// an empty field in formats without a null literal.
#pragma once

#include "base/json.h"

typedef enum { FORMAT_TABLE, FORMAT_CSV, FORMAT_TSV, FORMAT_JSON, FORMAT_JSONL } RowFormat;
enum { FORMAT_COUNT = FORMAT_JSONL + 1 };
extern const char *const FORMAT_NAMES[FORMAT_COUNT];

static inline bool format_is_json(RowFormat format) { return format >= FORMAT_JSON; }

// CELL_JSON is text that is valid JSON: the JSON formats embed it instead of quoting it.
typedef enum { CELL_NULL, CELL_INTEGER, CELL_REAL, CELL_TEXT, CELL_BLOB, CELL_JSON } CellType;

typedef struct {
  CellType type;
  union {
    int64_t integer;
    double real;
    const uint8_t *bytes;
  };
  size_t size; // length of `bytes`
} Cell;

static inline Cell make_integer_cell(int64_t value) {
  return (Cell){CELL_INTEGER, .integer = value};
}
static inline Cell make_real_cell(double value) { return (Cell){CELL_REAL, .real = value}; }

static inline Cell make_text_cell(const void *bytes, size_t size) {
  return (Cell){CELL_TEXT, .bytes = bytes, .size = size};
}

static inline Cell make_string_cell(const char *text) {
  return text ? make_text_cell(text, strlen(text)) : (Cell){.type = CELL_NULL};
}

// Whether csv prefixes this text with an apostrophe. Operators and plain numbers are exempt, since
// they can neither call a function nor reference a cell.
bool is_spreadsheet_formula(const uint8_t *bytes, size_t size);

enum { CELL_NUMBER_BYTES = 32 };

// Returns an upper bound on the serialized size of `cell` in any format.
static inline size_t cell_get_max_size(const Cell *cell) {
  return CELL_NUMBER_BYTES + (cell->type >= CELL_TEXT ? json_get_max_escaped_size(cell->size) : 0);
}

// Serializes `cell` to `out`, which must have cell_get_max_size bytes available, and returns the
// end of the output. Applies no terminal escaping; FORMAT_TABLE copies text unchanged.
uint8_t *cell_put(uint8_t *out, const Cell *cell, RowFormat format);
void cell_append(Buffer *out, const Cell *cell, RowFormat format);
