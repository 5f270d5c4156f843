#include "query/search/operator_table.h"

// The first rows of every table are indexed by role, and selected by the token's kind.
#define COMMON_SYMBOLS                                                                             \
  {"", .role = SYMBOL_BOUNDARY}, {"", .role = SYMBOL_IDENTIFIER, .occurs_in_types = true},         \
      {"", .role = SYMBOL_LITERAL, .occurs_in_types = true},                                       \
      {"", .role = SYMBOL_STRING, .occurs_in_types = true},                                        \
      {"", .role = SYMBOL_LIFETIME, .occurs_in_types = true},                                      \
      {" ( ", .role = SYMBOL_PARENTHESIS, .occurs_in_types = true},                                \
      {" [ <: ", .role = SYMBOL_SQUARE, .occurs_in_types = true},                                  \
      {" { <% ", .role = SYMBOL_BRACE, .occurs_in_types = true},                                   \
      {" ) ] } :> %> ", .role = SYMBOL_CLOSER},                                                    \
      {" , ", .role = SYMBOL_COMMA, .occurs_in_types = true}, {" ; ", .role = SYMBOL_SEMICOLON},   \
      {" = ", .role = SYMBOL_ASSIGN, PRECEDENCE_ASSIGNMENT, .occurs_in_types = true},              \
      {" * ", .role = SYMBOL_STAR, PRECEDENCE_PRODUCT, PRECEDENCE_UNARY, .occurs_in_types = true}, \
      {" / % ", .role = SYMBOL_OPERATOR, PRECEDENCE_PRODUCT},                                      \
      {" - ", .role = SYMBOL_OPERATOR, PRECEDENCE_SUM, PRECEDENCE_UNARY, .occurs_in_types = true}, \
  {                                                                                                \
    " ^ ", .role = SYMBOL_OPERATOR, PRECEDENCE_BIT_XOR                                             \
  }

static const Symbol C_SYMBOLS[] = {
    COMMON_SYMBOLS,
    {" . -> ", .role = SYMBOL_MEMBER, PRECEDENCE_POSTFIX, PRECEDENCE_PASTE},
    {" ## %:%: :: ", .role = SYMBOL_OPERATOR, PRECEDENCE_PASTE},
    {" # %: ", .role = SYMBOL_HASH, .prefix = PRECEDENCE_PASTE},
    {" ++ -- ", .role = SYMBOL_OPERATOR, .prefix = PRECEDENCE_UNARY, .is_postfix = true},
    {" ! ~ ", .role = SYMBOL_OPERATOR, .prefix = PRECEDENCE_UNARY},
    {" sizeof alignof _Alignof ", .role = SYMBOL_SIZEOF, .prefix = PRECEDENCE_UNARY},
    {" + ", .role = SYMBOL_OPERATOR, PRECEDENCE_SUM, PRECEDENCE_UNARY},
    {" << >> ", .role = SYMBOL_OPERATOR, PRECEDENCE_SHIFT},
    {" < > <= >= ", .role = SYMBOL_OPERATOR, PRECEDENCE_C_COMPARISON},
    {" == != ", .role = SYMBOL_OPERATOR, PRECEDENCE_C_EQUALITY},
    {" & ", .role = SYMBOL_OPERATOR, PRECEDENCE_BIT_AND, PRECEDENCE_UNARY},
    {" | ", .role = SYMBOL_OPERATOR, PRECEDENCE_BIT_OR},
    {" && ", .role = SYMBOL_OPERATOR, PRECEDENCE_AND},
    {" || ", .role = SYMBOL_OPERATOR, PRECEDENCE_OR},
    {" ... ", .role = SYMBOL_OPERATOR, PRECEDENCE_RANGE},
    {" ? ", .role = SYMBOL_QUESTION, PRECEDENCE_CONDITIONAL},
    {" : ", .role = SYMBOL_COLON},
    {" += -= *= /= %= <<= >>= &= ^= |= ", .role = SYMBOL_OPERATOR, PRECEDENCE_ASSIGNMENT},
    {" return goto break continue ", .role = SYMBOL_JUMP, .prefix = PRECEDENCE_JUMP},
    {" if while switch ", .role = SYMBOL_CONTROL},
    {" for ", .role = SYMBOL_FOR},
    {" struct union enum ", .role = SYMBOL_TAG},
    {" true false nullptr _Generic static_assert _Static_assert ", .role = SYMBOL_VALUE},
    {" void char short int long float double signed unsigned bool const volatile restrict static"
     " extern register auto inline typedef constexpr thread_local typeof typeof_unqual alignas"
     " _Alignas _Atomic _BitInt _Bool _Complex _Decimal32 _Decimal64 _Decimal128 _Imaginary"
     " _Noreturn _Thread_local ",
     .role = SYMBOL_TYPE},
    {},
};

static const Symbol RUST_SYMBOLS[] = {
    COMMON_SYMBOLS,
    {" . ", .role = SYMBOL_MEMBER, PRECEDENCE_POSTFIX},
    {" :: ", .role = SYMBOL_MEMBER, PRECEDENCE_POSTFIX, PRECEDENCE_PASTE, .occurs_in_types = true},
    {" $ ", .role = SYMBOL_OPERATOR, .prefix = PRECEDENCE_PASTE, .occurs_in_types = true},
    {" # ", .role = SYMBOL_HASH, .occurs_in_types = true},
    {" ? ", .role = SYMBOL_QUESTION, .prefix = PRECEDENCE_UNARY, .is_postfix = true,
     .occurs_in_types = true},
    {" ! ", .role = SYMBOL_BANG, .prefix = PRECEDENCE_UNARY, .occurs_in_types = true},
    {" ~ ref box ", .role = SYMBOL_OPERATOR, .prefix = PRECEDENCE_UNARY, .occurs_in_types = true},
    {" as ", .role = SYMBOL_OPERATOR, PRECEDENCE_CAST, .occurs_in_types = true},
    {" -> ", .role = SYMBOL_ARROW, PRECEDENCE_UNARY, .occurs_in_types = true},
    {" + ", .role = SYMBOL_OPERATOR, PRECEDENCE_SUM, .occurs_in_types = true},
    {" << ", .role = SYMBOL_LESS, PRECEDENCE_SHIFT},
    {" >> ", .role = SYMBOL_GREATER, PRECEDENCE_SHIFT},
    {" & ", .role = SYMBOL_AMPERSAND, PRECEDENCE_BIT_AND, PRECEDENCE_UNARY,
     .occurs_in_types = true},
    {" | ", .role = SYMBOL_PIPE, PRECEDENCE_BIT_OR, PRECEDENCE_JUMP},
    {" < ", .role = SYMBOL_LESS, PRECEDENCE_RUST_COMPARISON},
    {" > >= ", .role = SYMBOL_GREATER, PRECEDENCE_RUST_COMPARISON},
    {" == != <= <- ", .role = SYMBOL_OPERATOR, PRECEDENCE_RUST_COMPARISON},
    {" && ", .role = SYMBOL_AMPERSAND, PRECEDENCE_AND, PRECEDENCE_UNARY, .occurs_in_types = true},
    {" || ", .role = SYMBOL_OPERATOR, PRECEDENCE_OR, PRECEDENCE_JUMP},
    {" .. ..= ... ", .role = SYMBOL_RANGE, PRECEDENCE_RANGE, PRECEDENCE_RANGE},
    {" : ", .role = SYMBOL_COLON, PRECEDENCE_CONDITIONAL, .occurs_in_types = true},
    {" @ ", .role = SYMBOL_OPERATOR, PRECEDENCE_CONDITIONAL},
    {" >>= ", .role = SYMBOL_GREATER, PRECEDENCE_ASSIGNMENT},
    {" += -= *= /= %= <<= &= ^= |= ", .role = SYMBOL_OPERATOR, PRECEDENCE_ASSIGNMENT},
    {" => ", .role = SYMBOL_ARM},
    {" return break continue yield become ", .role = SYMBOL_JUMP, .prefix = PRECEDENCE_JUMP},
    {" dyn ", .role = SYMBOL_OPERATOR, .prefix = PRECEDENCE_RUST_COMPARISON,
     .occurs_in_types = true},
    {" impl ", .role = SYMBOL_IMPL, .occurs_in_types = true},
    {" if while match ", .role = SYMBOL_CONTROL},
    {" for ", .role = SYMBOL_FOR, .occurs_in_types = true},
    {" in ", .role = SYMBOL_IN},
    {" else ", .role = SYMBOL_ELSE},
    {" let ", .role = SYMBOL_LET},
    {" fn ", .role = SYMBOL_FN, .occurs_in_types = true},
    {" struct enum trait mod ", .role = SYMBOL_TAG},
    {" unsafe async move loop try const static mut pub extern type use ", .role = SYMBOL_MODIFIER,
     .occurs_in_types = true},
    {" self Self super crate true false await _ ", .role = SYMBOL_VALUE, .occurs_in_types = true},
    {},
};

const Symbol *const SYMBOL_TABLES[LANGUAGE_COUNT] = {C_SYMBOLS, RUST_SYMBOLS};

uint8_t symbol_find(Language language, TokenKind kind, Text text) {
  if (kind == KIND_IDENTIFIER) return SYMBOL_IDENTIFIER;
  if (kind == KIND_NUMBER || kind == KIND_CHAR || kind == KIND_HEADER_NAME) return SYMBOL_LITERAL;
  if (kind == KIND_STRING) return SYMBOL_STRING;
  if (kind == KIND_LIFETIME) return SYMBOL_LIFETIME;
  char word[32] = " ";
  if ((kind != KIND_KEYWORD && kind != KIND_PUNCTUATOR) || text.size + 3 > sizeof word)
    return SYMBOL_BOUNDARY;
  memcpy(word + 1, text.bytes, text.size);
  word[text.size + 1] = ' ';
  for (uint8_t index = SYMBOL_LIFETIME + 1; symbol_get(language, index)->spellings; index++)
    if (strstr(symbol_get(language, index)->spellings, word)) return index;
  return SYMBOL_BOUNDARY;
}
