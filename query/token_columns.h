// The columns of a token, defined once for the SQL table, the Arrow stream, filters and metrics.
//
//   TRY(source_open(&source, columns, 0, TOKEN_COLUMNS[TOKEN_DEPTH].decode_flags, message));
//   uint32_t depth = token_get_value(&source, seq, TOKEN_DEPTH);
//   token_fill_values(&source, 0, source.count, TOKEN_DEPTH, depths);
//
// Every value is a uint32_t, whose meaning the column's ValueDomain gives. NULL is NO_TOKEN.
//
// Adding a token column:
// 1. Append a row to PUBLIC_TOKEN_COLUMNS, and a case to token_get_value.
// 2. If the value depends on other tokens, derive it in scan/segment_columns.c under a decode flag.
// 3. Describe it in docs/tables.md and docs/metrics.md.
#pragma once

#include "query/scan/segment_columns.h"
#include "query/structure/functions.h"

// What a value denotes. Values that are not numbers are codes, comparable only for equality.
typedef enum {
  DOMAIN_NUMBER,
  DOMAIN_KIND,
  DOMAIN_DIRECTIVE,
  DOMAIN_LANGUAGE,
  DOMAIN_TEXT // a dictionary entry of the segment; the reader adds the decode flags for its text
} ValueDomain;

enum { NO_KIND = KIND_COUNT }; // the prev_kind of a file's first token, and next_kind of its last

typedef struct {
  const char *description;
  const char *const *names; // indexed by value; null unless the domain is an enumeration
  int count, none_code;     // `none_code` is the value that replaces NO_TOKEN as NULL, or -1
} DomainDescriptor;

extern const DomainDescriptor VALUE_DOMAINS[];

typedef enum {
  TRAIT_NONE,
  TRAIT_NULLABLE,
  TRAIT_BOOLEAN,
  TRAIT_PER_FILE // read from the LiveFile, not by token_get_value: files can share a source
} ColumnTrait;

// Identifier, name, ValueDomain, ColumnTrait, decode flags, and TableColumnRole (see sql/plan.h).
#define PUBLIC_TOKEN_COLUMNS(X)                                                                    \
  X(FILE_ID, file_id, NUMBER, PER_FILE, 0, FILE_ID)                                                \
  X(SEQ, seq, NUMBER, NONE, 0, SEQ)                                                                \
  X(KIND, kind, KIND, NONE, DECODE_IDS, TEXT)                                                      \
  X(TEXT, text, TEXT, NONE, DECODE_IDS, TOKEN_TEXT)                                                \
  X(START, start, NUMBER, NONE, DECODE_POSITIONS, MONOTONIC)                                       \
  X(LEN, len, NUMBER, NONE, DECODE_IDS, INTEGER)                                                   \
  X(LINE, line, NUMBER, NONE, DECODE_POSITIONS, MONOTONIC)                                         \
  X(COL, col, NUMBER, NONE, DECODE_POSITIONS, INTEGER)                                             \
  X(DIRECTIVE, directive, DIRECTIVE, NULLABLE, DECODE_WHITESPACE, TEXT)                            \
  X(PACKAGE, package, TEXT, PER_FILE, 0, PACKAGE)                                                  \
  X(PATH, path, TEXT, PER_FILE, 0, PATH)                                                           \
  X(LANG, lang, LANGUAGE, NONE, 0, LANG)                                                           \
  X(SPACED, spaced, NUMBER, BOOLEAN, DECODE_SPACING, INTEGER)                                      \
  X(DEPTH, depth, NUMBER, NONE, DECODE_DEPTH, INTEGER)                                             \
  X(PARENT, parent, NUMBER, NULLABLE, DECODE_NESTING, PARENT)                                      \
  X(PARTNER, partner, NUMBER, NULLABLE, DECODE_NESTING, INTEGER)                                   \
  X(PREV_TEXT, prev_text, TEXT, NULLABLE, DECODE_IDS, TEXT)                                        \
  X(NEXT_TEXT, next_text, TEXT, NULLABLE, DECODE_IDS, TEXT)                                        \
  X(FUNCTION, function, TEXT, NULLABLE, DECODE_FUNCTIONS, TEXT)

// The public columns, and those that only metrics can read.
#define ALL_TOKEN_COLUMNS(X)                                                                       \
  PUBLIC_TOKEN_COLUMNS(X)                                                                          \
  X(PREV_KIND, prev_kind, KIND, NULLABLE, DECODE_IDS, OUTPUT_TEXT)                                 \
  X(NEXT_KIND, next_kind, KIND, NULLABLE, DECODE_IDS, OUTPUT_TEXT)

#define AS_TOKEN_COLUMN(id, ...) TOKEN_##id,
typedef enum { ALL_TOKEN_COLUMNS(AS_TOKEN_COLUMN) TOKEN_COLUMN_COUNT } TokenColumn;
enum { PUBLIC_COLUMN_COUNT = TOKEN_PREV_KIND };

typedef struct {
  ValueDomain domain;
  ColumnTrait trait;
  unsigned decode_flags;
} ColumnDescriptor;

extern const ColumnDescriptor TOKEN_COLUMNS[TOKEN_COLUMN_COUNT];
extern const char *const TOKEN_COLUMN_NAMES[TOKEN_COLUMN_COUNT];

// Always inlined, so that a constant `column` folds the switch.
[[gnu::always_inline]] static inline uint32_t token_get_value(const SourceView *source,
                                                              uint32_t seq, TokenColumn column) {
  switch (column) {
  case TOKEN_SEQ: return seq;
  case TOKEN_KIND: return token_get_kind(source, seq);
  case TOKEN_TEXT: return token_get_entry(source, seq);
  case TOKEN_START: return token_get_position(source, seq).start;
  case TOKEN_LEN: return token_get_length(source, seq);
  case TOKEN_LINE: return token_get_position(source, seq).line;
  case TOKEN_COL: return token_get_position(source, seq).col;
  case TOKEN_DIRECTIVE: return token_get_directive(source, seq);
  case TOKEN_LANG: return source->columns->segment.language;
  case TOKEN_SPACED: return token_is_spaced(source, seq);
  case TOKEN_DEPTH: return token_get_depth(source, seq);
  case TOKEN_PARENT: return token_get_nesting(source, seq).parent;
  case TOKEN_PARTNER: return token_get_nesting(source, seq).partner;
  case TOKEN_PREV_TEXT:
  case TOKEN_NEXT_TEXT:
    seq = column == TOKEN_PREV_TEXT ? token_get_previous(source, seq) : token_get_next(source, seq);
    return seq == NO_TOKEN ? NO_TOKEN : token_get_entry(source, seq);
  case TOKEN_FUNCTION:
    seq = token_get_function(source, seq);
    return seq == NO_TOKEN ? NO_TOKEN : token_get_entry(source, seq);
  case TOKEN_PREV_KIND:
  case TOKEN_NEXT_KIND:
    seq = column == TOKEN_PREV_KIND ? token_get_previous(source, seq) : token_get_next(source, seq);
    return seq == NO_TOKEN ? (uint32_t)NO_KIND : (uint32_t)token_get_kind(source, seq);
  default: return NO_TOKEN; // TRAIT_PER_FILE
  }
}

// Sets `code` to the index of `text` in `set`, adding it if absent. False if out of memory.
static inline bool encode_text(TextSet *set, Text text, uint32_t *code) {
  size_t index = text_set_add(set, text, text_set_hash(text));
  *code = (uint32_t)index;
  return index != TEXT_ABSENT;
}

// Writes token_get_value of the tokens [begin, end) to `values`, in a loop compiled for `column`.
void token_fill_values(const SourceView *source, uint32_t begin, uint32_t end, TokenColumn column,
                       uint32_t *restrict values);
// The same for the `count` ascending tokens `seqs`.
void token_gather_values(const SourceView *source, const uint32_t *seqs, size_t count,
                         TokenColumn column, uint32_t *restrict values);
