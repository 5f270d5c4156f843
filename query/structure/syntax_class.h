// Classifies a segment's dictionary entries by their role in a function definition, so that the
// rules compare no text per token.
#pragma once

#include "query/scan/segment_columns.h"

typedef enum {
  SYNTAX_OTHER, // a literal or any other operator; also NO_TOKEN
  SYNTAX_COMMENT,
  SYNTAX_IDENTIFIER,
  SYNTAX_KEYWORD,   // any other keyword; in C, usually a type
  SYNTAX_STORAGE,   // static, extern, inline
  SYNTAX_QUALIFIER, // const, volatile
  SYNTAX_TAG,       // struct, union, enum
  SYNTAX_CONTROL,   // a keyword that begins a statement or an expression
  SYNTAX_ATTRIBUTE, // a word whose parenthesized operand is not a parameter list
  SYNTAX_FN,
  SYNTAX_MACRO, // `macro` or `macro_rules`
  SYNTAX_OPEN_PARENTHESIS,
  SYNTAX_CLOSE_PARENTHESIS,
  SYNTAX_OPEN_SQUARE,
  SYNTAX_CLOSE_SQUARE,
  SYNTAX_OPEN_BRACE,
  SYNTAX_CLOSE_BRACE,
  SYNTAX_SEMICOLON,
  SYNTAX_COMMA,
  SYNTAX_STAR,
  SYNTAX_ASSIGN,
  SYNTAX_ELLIPSIS,
} SyntaxClass;

// Fills `columns->syntax_classes`. Requires DECODE_NAMES. Returns false if out of memory.
bool classify_syntax(SegmentColumns *columns);

// `seq` may be NO_TOKEN.
static inline SyntaxClass token_get_syntax(const SourceView *source, uint32_t seq) {
  return seq == NO_TOKEN ? SYNTAX_OTHER
                         : source->columns->syntax_classes[token_get_entry(source, seq)];
}
