// The spellings that start a lexeme in each language, and the DfaState after each.
#pragma once

#include "kernels/dfa/state.h"

// In a spelling, matches any ASCII letter or underscore.
#define ANY_LETTER "\1"

typedef struct {
  const char *list; // spellings separated by single spaces
  LexemeClass lexeme;
  LexerMode mode;
  uint16_t payload;
  LineState line;
  LineState only_in; // MID_LINE means any line state
  bool keeps_line;
} SpellingGroup;

#define AS(class_name, mode_name) .lexeme = LEXEME_##class_name, .mode = (mode_name)

static const SpellingGroup C_SPELLINGS[] = {
    {"$", AS(IDENTIFIER, IN_NAME)},
    {"alignas alignof auto bool break case char const constexpr continue default do double else "
     "enum extern false float for goto if inline int long nullptr register restrict return short "
     "signed sizeof static static_assert struct switch thread_local true typedef typeof "
     "typeof_unqual union unsigned void volatile while _Alignas _Alignof _Atomic _BitInt _Bool "
     "_Complex _Decimal128 _Decimal32 _Decimal64 _Generic _Imaginary _Noreturn _Static_assert "
     "_Thread_local",
     AS(KEYWORD, IN_NAME)},
    {"[ ] ( ) { } . & * + - ~ ! / % < > ^ | ? : ; = , # -> ++ -- << >> <= >= == != && || *= /= %= "
     "+= -= &= ^= |= ## :: <: :> <% %> %: <<= >>= ... %:%:",
     AS(PUNCTUATOR, AFTER_TOKEN)},
    {"0 1 2 3 4 5 6 7 8 9 .0 .1 .2 .3 .4 .5 .6 .7 .8 .9", AS(NUMBER, IN_NUMBER)},
    {"\" L\" u\" U\" u8\"", AS(STRING, IN_QUOTES), .payload = '"'},
    {"' L' u' U' u8'", AS(UNKNOWN, IN_QUOTES), .payload = '\''},
    {"R LR uR UR u8R", AS(IDENTIFIER, IN_RAW_PREFIX)},
    {"//", AS(COMMENT, IN_LINE_COMMENT)},
    {"/*", AS(COMMENT, AFTER_OPENER), .keeps_line = true},
    {"# %:", AS(HASH, AFTER_TOKEN), .only_in = LINE_START, .line = AFTER_HASH},
    {"define", AS(DEFINE, IN_NAME), .only_in = AFTER_HASH},
    {"include include_next import embed", AS(IDENTIFIER, IN_NAME), .only_in = AFTER_HASH,
     .line = BEFORE_HEADER},
    {"\"", AS(HEADER_NAME, IN_QUOTES), .payload = '"', .only_in = BEFORE_HEADER},
    {0},
};

static const SpellingGroup RUST_SPELLINGS[] = {
    {"_ abstract as async await become box break const continue crate do dyn else enum extern "
     "false final fn for if impl in let loop macro match mod move mut override priv pub ref return "
     "self Self static struct super trait true try type typeof unsafe unsized use virtual where "
     "while yield",
     AS(KEYWORD, IN_NAME)},
    {"[ ] ( ) { } . & * + - ~ ! / % < > ^ | ? : ; = , # @ $ <= == != >= && || << >> += -= *= /= %= "
     "^= &= |= .. :: -> <- => <<= >>= ... ..=",
     AS(PUNCTUATOR, AFTER_TOKEN)},
    {"0 1 2 3 4 5 6 7 8 9", AS(NUMBER, IN_NUMBER)},
    {"0b 0o", AS(NUMBER, AFTER_BASE)},
    {"0x", AS(NUMBER, AFTER_BASE), .payload = 1},
    {"\" b\" c\"", AS(STRING, IN_QUOTES), .payload = '"'},
    {"r\" br\" cr\"", AS(STRING, IN_RAW_STRING)},
    {"r", AS(IDENTIFIER, IN_RAW_PREFIX), .payload = 1},
    {"br cr", AS(IDENTIFIER, IN_RAW_PREFIX)},
    {"b", AS(IDENTIFIER, AFTER_BYTE_PREFIX)},
    {"'", AS(UNKNOWN, AFTER_QUOTE)},
    {"'" ANY_LETTER, AS(LIFETIME, IN_SUFFIX)},
    {"'r", AS(LIFETIME, AFTER_QUOTE_R)},
    {"'" ANY_LETTER "'", AS(CHAR, AFTER_LITERAL)},
    {"// ////", AS(COMMENT, IN_LINE_COMMENT)},
    {"/// //!", AS(DOC_COMMENT, IN_LINE_COMMENT)},
    {"/*", AS(COMMENT, IN_COMMENT)},
    {"/**/", AS(COMMENT, AFTER_TOKEN)},
    {"/***", AS(COMMENT, AFTER_STAR)},
    {"/** /*!", AS(DOC_COMMENT, IN_COMMENT)},
    {0},
};

// Each array is terminated by a null `list`. A later entry overrides an earlier one. A byte that
// starts no spelling is an identifier if it is a letter or non-ASCII, and otherwise unknown.
static const SpellingGroup *const SPELLINGS[LANGUAGE_COUNT] = {C_SPELLINGS, RUST_SPELLINGS};
