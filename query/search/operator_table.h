// The operator table of each language: the syntactic role and the precedence of a token.
//
//   const Symbol *symbol = symbol_get(language, symbol_find(language, kind, text));
//   if (symbol->infix) ...
#pragma once

#include "base/text_set.h"
#include "base/token.h"

// Lowest first. C and Rust order the comparisons and the bitwise operators differently.
typedef enum {
  PRECEDENCE_NONE,
  PRECEDENCE_DECLARATION, // between the words of `static int x`, and after Rust's `let`
  PRECEDENCE_JUMP,        // return, and the body of a closure
  PRECEDENCE_ASSIGNMENT,  // right-associative
  PRECEDENCE_CONDITIONAL, // right-associative; also Rust's colon
  PRECEDENCE_RANGE,
  PRECEDENCE_OR,
  PRECEDENCE_AND,
  PRECEDENCE_LET, // `let` and its = in a condition
  PRECEDENCE_RUST_COMPARISON,
  PRECEDENCE_BIT_OR,
  PRECEDENCE_BIT_XOR,
  PRECEDENCE_BIT_AND,
  PRECEDENCE_C_EQUALITY,
  PRECEDENCE_C_COMPARISON,
  PRECEDENCE_SHIFT,
  PRECEDENCE_SUM,
  PRECEDENCE_PRODUCT,
  PRECEDENCE_CAST,
  PRECEDENCE_UNARY,
  PRECEDENCE_POSTFIX,
  PRECEDENCE_PASTE, // ##, adjacent strings, and the parts of `unsafe {}` or `if a {} else {}`
} Precedence;

typedef enum {
  SYMBOL_BOUNDARY, // belongs to no expression
  SYMBOL_IDENTIFIER,
  SYMBOL_LITERAL,
  SYMBOL_STRING,
  SYMBOL_LIFETIME,
  SYMBOL_VALUE, // a keyword that is an operand, such as `self`
  SYMBOL_OPERATOR,
  SYMBOL_MEMBER, // an operator whose right operand is one name
  SYMBOL_ASSIGN,
  SYMBOL_STAR,
  SYMBOL_JUMP, // a prefix operator whose operand is optional
  SYMBOL_PARENTHESIS,
  SYMBOL_SQUARE,
  SYMBOL_BRACE,
  SYMBOL_CLOSER,
  SYMBOL_COMMA,
  SYMBOL_SEMICOLON,
  SYMBOL_COLON,
  SYMBOL_QUESTION,
  SYMBOL_HASH,
  SYMBOL_CONTROL, // followed by a condition
  SYMBOL_FOR,
  SYMBOL_TAG, // followed by the name that it declares

  // C
  SYMBOL_TYPE,
  SYMBOL_SIZEOF,

  // Rust
  SYMBOL_LESS,    // may open generic arguments
  SYMBOL_GREATER, // may close them
  SYMBOL_PIPE,
  SYMBOL_AMPERSAND,
  SYMBOL_BANG,
  SYMBOL_RANGE,
  SYMBOL_ARM,
  SYMBOL_ARROW,
  SYMBOL_LET,
  SYMBOL_IN,
  SYMBOL_ELSE,
  SYMBOL_FN,
  SYMBOL_IMPL,
  SYMBOL_MODIFIER, // precedes a block, a closure or a declaration
} SymbolRole;

typedef struct {
  const char *spellings; // each surrounded by spaces
  SymbolRole role;
  Precedence infix, prefix; // PRECEDENCE_NONE if the token is not such an operator
  bool is_postfix;
  bool occurs_in_types; // in Rust's generic arguments
} Symbol;

// Returns an index below UINT8_MAX. `text` is read only for a keyword or a punctuator.
uint8_t symbol_find(Language language, TokenKind kind, Text text);

extern const Symbol *const SYMBOL_TABLES[LANGUAGE_COUNT];

static inline const Symbol *symbol_get(Language language, uint8_t index) {
  return &SYMBOL_TABLES[language][index];
}

static inline bool symbol_is_opener(const Symbol *symbol) {
  return symbol->role >= SYMBOL_PARENTHESIS && symbol->role <= SYMBOL_BRACE;
}

// Whether the token is an operand by itself.
static inline bool symbol_is_atom(const Symbol *symbol) {
  return symbol->role >= SYMBOL_IDENTIFIER && symbol->role <= SYMBOL_VALUE;
}
