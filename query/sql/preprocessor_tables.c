// directives, includes and macros: preprocessor directives, and Rust's macro definitions.
//
//   SELECT header, count(*) FROM includes WHERE system GROUP BY header;
//   SELECT path, line, body FROM macros WHERE name = 'container_of';
#include "query/sql/record_table.h"

enum { DECODE_CODE_TEXT = DECODE_SPACING | DECODE_NAMES | DECODE_LITERALS };

// Every one of these tables ends with the same four columns.
#define COMMON_COLUMNS                                                                             \
  {"package", ROLE_PACKAGE}, {"path", ROLE_PATH}, {"lang", ROLE_LANG}, { "seq", ROLE_SEQ }

// Moves `directive` to the next one that begins before `limit`, searching from its end.
static bool find_next_directive(const SourceView *source, uint32_t limit, IndexRange *directive) {
  uint32_t seq = directive->end;
  while (seq < limit && !token_opens_directive(source, seq)) seq++;
  if (seq >= limit) return false;
  *directive = (IndexRange){seq, directive_find_end(source, seq)};
  return true;
}

// Returns the token after the name of `directive`, or NO_TOKEN.
static uint32_t find_first_operand(const SourceView *source, IndexRange directive) {
  uint32_t name = token_get_next(source, directive.begin);
  uint32_t operand = name < directive.end ? token_get_next(source, name) : NO_TOKEN;
  return operand < directive.end ? operand : NO_TOKEN;
}

static void record_set_code(RecordSet *records, int column, const SourceView *source,
                            uint32_t begin, uint32_t end) {
  if (record_uses_column(records, column))
    source_append_code(source, begin, end, record_open_text(records, column));
}

static bool is_punctuator(const SourceView *source, uint32_t seq, const char *text) {
  return seq != NO_TOKEN && token_get_kind(source, seq) == KIND_PUNCTUATOR &&
         text_equal(token_get_text(source, seq), text_from_string(text));
}

static bool is_name(const SourceView *source, uint32_t seq) {
  return seq != NO_TOKEN && (token_get_kind(source, seq) == KIND_IDENTIFIER ||
                             token_get_kind(source, seq) == KIND_KEYWORD);
}

enum { DIRECTIVES_KIND = 2, DIRECTIVES_TEXT };
static const TableColumn DIRECTIVES_COLUMNS[] = {
    {"file_id", ROLE_FILE_ID}, {"line", ROLE_MONOTONIC}, {"kind", ROLE_TEXT},
    {"text", ROLE_TEXT},       COMMON_COLUMNS,
};

static Status find_directives(SourceView *source, IndexRange range, RecordSet *records,
                              Message *message) {
  unsigned flags = record_uses_column(records, DIRECTIVES_TEXT) ? DECODE_CODE_TEXT : DECODE_SPACING;
  TRY(source_decode(source, flags, message));
  for (IndexRange directive = {.end = range.begin};
       find_next_directive(source, range.end, &directive);) {
    record_begin(records, source, directive.begin);
    Directive kind = token_get_directive(source, directive.begin);
    record_set_text(records, DIRECTIVES_KIND, text_from_string(DIRECTIVE_NAMES[kind]));
    record_set_code(records, DIRECTIVES_TEXT, source, directive.begin, directive.end);
    record_end(records);
  }
  return STATUS_OK;
}

enum { INCLUDES_HEADER = 2, INCLUDES_SYSTEM, INCLUDES_KIND };
static const TableColumn INCLUDES_COLUMNS[] = {
    {"file_id", ROLE_FILE_ID}, {"line", ROLE_MONOTONIC}, {"header", ROLE_TEXT},
    {"system", ROLE_INTEGER},  {"kind", ROLE_TEXT},      COMMON_COLUMNS,
};

static Status find_includes(SourceView *source, IndexRange range, RecordSet *records,
                            Message *message) {
  TRY(source_decode(source, DECODE_SPACING | DECODE_LITERALS, message));
  for (IndexRange directive = {.end = range.begin};
       find_next_directive(source, range.end, &directive);) {
    uint32_t operand = find_first_operand(source, directive);
    if (operand == NO_TOKEN || token_get_kind(source, operand) != KIND_HEADER_NAME) continue;
    Text name = token_get_text(source, operand);
    if (name.size < 2) continue;
    record_begin(records, source, directive.begin);
    record_set_text(records, INCLUDES_HEADER, (Text){name.bytes + 1, name.size - 2});
    record_set_integer(records, INCLUDES_SYSTEM, name.bytes[0] == '<');
    record_set_text(records, INCLUDES_KIND,
                    text_from_string(DIRECTIVE_NAMES[token_get_directive(source, operand)]));
    record_end(records);
  }
  return STATUS_OK;
}

enum { MACROS_NAME = 2, MACROS_PARAMS, MACROS_BODY };
static const TableColumn MACROS_COLUMNS[] = {
    {"file_id", ROLE_FILE_ID}, {"line", ROLE_MONOTONIC}, {"name", ROLE_TOKEN_TEXT},
    {"params", ROLE_TEXT},     {"body", ROLE_TEXT},      COMMON_COLUMNS,
};

static Status find_defines(SourceView *source, IndexRange range, RecordSet *records,
                           Message *message) {
  TRY(source_decode(source, DECODE_CODE_TEXT, message));
  for (IndexRange directive = {.end = range.begin};
       find_next_directive(source, range.end, &directive);) {
    if (token_get_directive(source, directive.begin) != DIRECTIVE_DEFINE) continue;
    uint32_t name = find_first_operand(source, directive), body = name + 1;
    if (!is_name(source, name)) continue;
    record_begin(records, source, directive.begin);
    record_set_text(records, MACROS_NAME, token_get_text(source, name));
    if (body < directive.end && is_punctuator(source, body, "(") &&
        !token_is_spaced(source, body)) {
      while (body < directive.end && !is_punctuator(source, body, ")")) body++;
      record_set_code(records, MACROS_PARAMS, source, name + 2, body++);
    }
    record_set_code(records, MACROS_BODY, source, body, directive.end);
    record_end(records);
  }
  return STATUS_OK;
}

static inline bool is_word(const SourceView *source, uint32_t seq, TokenKind kind, Text word) {
  // One rarely taken branch: the length and the kind are each unpredictable.
  size_t difference =
      (token_get_length(source, seq) ^ word.size) | (token_get_kind(source, seq) ^ kind);
  return !difference && text_equal(token_get_text(source, seq), word);
}

// Sets `column` to the code inside the bracket `opener`, and returns the token after its partner.
static uint32_t record_set_group(RecordSet *records, int column, const SourceView *source,
                                 uint32_t opener) {
  uint32_t closer = token_get_nesting(source, opener).partner;
  record_set_code(records, column, source, opener + 1, closer == NO_TOKEN ? source->count : closer);
  return closer == NO_TOKEN ? NO_TOKEN : token_get_next(source, closer);
}

// Finds `macro_rules! NAME { RULES }`, `macro NAME { RULES }` and `macro NAME(PARAMS) { BODY }`.
static Status find_rust_macros(SourceView *source, IndexRange range, RecordSet *records,
                               Message *message) {
  TRY(source_decode(source, DECODE_NAMES | DECODE_IDS, message));
  for (uint32_t seq = range.begin; seq < range.end; seq++) {
    bool is_macro_rules = is_word(source, seq, KIND_IDENTIFIER, text_from_string("macro_rules"));
    if (!is_macro_rules && !is_word(source, seq, KIND_KEYWORD, text_from_string("macro"))) continue;
    uint32_t name = token_get_next(source, seq);
    if (is_macro_rules)
      name = is_punctuator(source, name, "!") ? token_get_next(source, name) : NO_TOKEN;
    uint32_t opener = is_name(source, name) ? token_get_next(source, name) : NO_TOKEN;
    if (opener == NO_TOKEN) continue;
    TRY(source_decode(source, DECODE_NESTING | DECODE_CODE_TEXT, message));
    if (token_get_bracket(source, opener) != BRACKET_OPENS) continue;
    record_begin(records, source, seq);
    record_set_text(records, MACROS_NAME, token_get_text(source, name));
    if (!is_macro_rules && is_punctuator(source, opener, "("))
      opener = record_set_group(records, MACROS_PARAMS, source, opener);
    else
      record_set_text(records, MACROS_PARAMS, text_from_string("")); // each rule has its own
    if (opener != NO_TOKEN && token_get_bracket(source, opener) == BRACKET_OPENS)
      record_set_group(records, MACROS_BODY, source, opener);
    else
      record_set_text(records, MACROS_BODY, text_from_string(""));
    record_end(records);
  }
  return STATUS_OK;
}

static Status find_macros(SourceView *source, IndexRange range, RecordSet *records,
                          Message *message) {
  switch ((Language)source->columns->segment.language) {
  case LANGUAGE_C: return find_defines(source, range, records, message);
  case LANGUAGE_RUST: return find_rust_macros(source, range, records, message);
  case LANGUAGE_COUNT: break;
  }
  return STATUS_OK;
}

#define RECORD_TABLE(name, columns)                                                                \
  {name, {columns, COUNT_OF(columns)}, "file_id, seq", .module = &RECORD_MODULE}

const RecordTableDefinition DIRECTIVES_TABLE = {RECORD_TABLE("directives", DIRECTIVES_COLUMNS),
                                                1 << LANGUAGE_C, DECODE_CODE_TEXT,
                                                .extract = find_directives};
const RecordTableDefinition INCLUDES_TABLE = {RECORD_TABLE("includes", INCLUDES_COLUMNS),
                                              1 << LANGUAGE_C, DECODE_SPACING | DECODE_LITERALS,
                                              .extract = find_includes};
const RecordTableDefinition MACROS_TABLE = {RECORD_TABLE("macros", MACROS_COLUMNS),
                                            1 << LANGUAGE_C | 1 << LANGUAGE_RUST, DECODE_CODE_TEXT,
                                            .extract = find_macros};
