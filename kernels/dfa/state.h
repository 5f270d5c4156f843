// The lexer is a DFA that consumes one byte per step. It splits a source into lexemes (tokens and
// the whitespace between them), and at each byte outputs the class of the lexeme just ended.
//
//    byte    i  f  ␣        (           x     )
//    output  -  -  KEYWORD  WHITESPACE  PUNC  IDENTIFIER
#pragma once

#include "base/token.h"
#include "kernels/dfa/portability.h"

// Four bits. Values from LEXEME_IDENTIFIER on are tokens. Of two equal values, the first is C's.
typedef enum {
  LEXEME_NONE,
  LEXEME_WHITESPACE,
  LEXEME_LINE_BREAK,                  // C: whitespace that ends a line or starts a source
  LEXEME_RETRACT = LEXEME_LINE_BREAK, // Rust: see apply_retractions
  LEXEME_SLOW_PATH,                   // output only by the transition table
  LEXEME_IDENTIFIER,
  LEXEME_KEYWORD,
  LEXEME_NUMBER,
  LEXEME_STRING,
  LEXEME_CHAR,
  LEXEME_HEADER_NAME,
  LEXEME_LIFETIME = LEXEME_HEADER_NAME,
  LEXEME_PUNCTUATOR,
  LEXEME_COMMENT,
  LEXEME_DEFINE, // the identifier of the most frequent directive
  LEXEME_DOC_COMMENT = LEXEME_DEFINE,
  LEXEME_FRONTMATTER,
  LEXEME_UNKNOWN,
  LEXEME_HASH, // a punctuator that starts a directive
  LEXEME_SHEBANG = LEXEME_HASH,
  LEXEME_COUNT,
} LexemeClass;

enum { LEXEME_BITS = 4 };

// Returns the TokenKind of every LexemeClass, packed in 4-bit fields.
INLINE uint64_t get_packed_kinds(Language language) {
#define MAP(lexeme, kind) ((uint64_t)(kind) << LEXEME_##lexeme * LEXEME_BITS)
#define SAME(name) MAP(name, KIND_##name)
  uint64_t common = SAME(IDENTIFIER) | SAME(KEYWORD) | SAME(NUMBER) | SAME(STRING) | SAME(CHAR) |
                    SAME(PUNCTUATOR) | SAME(COMMENT) | SAME(FRONTMATTER) | SAME(UNKNOWN);
  switch (language) {
  case LANGUAGE_C:
    return common | SAME(HEADER_NAME) | MAP(DEFINE, KIND_IDENTIFIER) | MAP(HASH, KIND_PUNCTUATOR);
  case LANGUAGE_RUST: return common | SAME(LIFETIME) | SAME(DOC_COMMENT) | SAME(SHEBANG);
  case LANGUAGE_COUNT: break;
  }
  __builtin_unreachable();
#undef SAME
#undef MAP
}

INLINE uint8_t get_token_kind(Language language, uint32_t lexeme) {
  return get_packed_kinds(language) >> lexeme * LEXEME_BITS & (LEXEME_COUNT - 1);
}

// Determines which bytes can extend the current lexeme.
typedef enum {
  IN_NEW_SOURCE,
  IN_WHITESPACE,
  IN_TRIE, // `payload` is a PrefixTrie node
  AFTER_TOKEN,
  IN_NAME,
  IN_NUMBER,     // Rust: `payload` is 1 for hexadecimal
  IN_EXPONENT,   // directly after the exponent letter
  IN_RAW_PREFIX, // Rust: `payload` is 1 for a single `r`
  IN_LINE_COMMENT,

  AFTER_SEPARATOR, // C: the quote of `1'000`

  // Rust only.
  IN_SUFFIX, // a name that does not change the token's kind
  AFTER_LITERAL,
  AFTER_BASE, // `0x`; `payload` as for IN_NUMBER
  IN_FRACTION,
  AFTER_BYTE_PREFIX,
  AFTER_QUOTE,
  AFTER_QUOTE_R,
  IN_HASHES, // `payload` is the hash count

  // A token that ends in one of the following modes is unterminated. `payload` is the nesting depth
  // in a Rust block comment, and the hash count in a Rust raw string.
  IN_COMMENT,
  FIRST_UNCLOSED = IN_COMMENT,
  AFTER_STAR,
  AFTER_OPENER, // C: `/*`; Rust: a slash in a comment
  IN_QUOTES,    // `payload` is the closing delimiter
  AFTER_ESCAPE,
  IN_RAW_STRING,
  IN_RAW_CLOSER, // `payload` is the hash count, plus RUST_MISSING_HASH per missing hash
  IN_CHAR,       // `payload` is the number of continuation bytes that may follow
  BEFORE_CHAR,
} LexerMode;

// The contents of the line up to the end of the current lexeme.
typedef enum {
  MID_LINE,
  LINE_START, // C: only blanks and block comments. Rust: empty, and preceded only by whitespace

  AFTER_HASH = 2, // C
  BEFORE_HEADER,

  SOURCE_START = 2, // Rust
  BLANK_PREFIX,

  LINE_STATE_COUNT,
} LineState;

// C: the consumed prefix of a possible line splice.
typedef enum { NO_SPLICE, SPLICE_BACKSLASH, SPLICE_BLANKS, SPLICE_CR } SpliceState;

// The complete state of the DFA. It is zero at the start of a source.
typedef struct {
  uint8_t mode;        // LexerMode
  uint8_t lexeme;      // LexemeClass of the current lexeme
  uint8_t line;        // LineState
  uint8_t splice;      // SpliceState
  bool speculative;    // see SPECULATE
  uint16_t payload;    // at most PAYLOAD_BITS bits
  uint32_t skip_until; // bytes before this position are already consumed, and end no lexeme
} DfaState;

enum { PAYLOAD_BITS = 12 };

INLINE LexemeClass get_current_lexeme(const DfaState *state) {
  return state->mode >= FIRST_UNCLOSED ? LEXEME_UNKNOWN : (LexemeClass)state->lexeme;
}

// Returns true, which a rule can return in turn to report that it consumed the byte.
INLINE bool set_mode(DfaState *state, LexerMode mode, uint32_t payload) {
  state->mode = (uint8_t)mode;
  state->payload = (uint16_t)payload;
  return true;
}

INLINE bool set_lexeme(DfaState *state, LexemeClass lexeme, LexerMode mode, uint32_t payload) {
  state->lexeme = (uint8_t)lexeme;
  return set_mode(state, mode, payload);
}
