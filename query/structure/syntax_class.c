#include "query/structure/syntax_class.h"

typedef struct {
  SyntaxClass syntax;
  const char *spellings[16]; // null-terminated
} SpellingClass;

static const SpellingClass PUNCTUATORS[] = {
    {SYNTAX_OPEN_PARENTHESIS, {"("}},
    {SYNTAX_CLOSE_PARENTHESIS, {")"}},
    {SYNTAX_OPEN_SQUARE, {"[", "<:"}},
    {SYNTAX_CLOSE_SQUARE, {"]", ":>"}},
    {SYNTAX_OPEN_BRACE, {"{", "<%"}},
    {SYNTAX_CLOSE_BRACE, {"}", "%>"}},
    {SYNTAX_SEMICOLON, {";"}},
    {SYNTAX_COMMA, {","}},
    {SYNTAX_STAR, {"*"}},
    {SYNTAX_ASSIGN, {"="}},
    {SYNTAX_ELLIPSIS, {"..."}},
    {},
};

static const SpellingClass C_KEYWORDS[] = {
    {SYNTAX_STORAGE, {"static", "extern", "inline"}},
    {SYNTAX_QUALIFIER, {"const", "volatile", "restrict"}},
    {SYNTAX_TAG, {"struct", "union", "enum"}},
    {SYNTAX_CONTROL,
     {"if", "else", "for", "while", "do", "switch", "case", "default", "return", "sizeof"}},
    {SYNTAX_ATTRIBUTE,
     {"alignas", "_Alignas", "typeof", "typeof_unqual", "_Atomic", "_BitInt", "asm"}},
    // Older code defines functions with these names, which C23 reserves.
    {SYNTAX_IDENTIFIER, {"alignof", "constexpr", "nullptr", "true", "false"}},
    {},
};

// Compiler extensions, which are lexed as identifiers.
static const SpellingClass C_RESERVED_IDENTIFIERS[] = {
    {SYNTAX_ATTRIBUTE,
     {"__attribute__", "__attribute", "__declspec", "__asm__", "__asm", "__typeof__", "__typeof",
      "_Pragma", "__pragma"}},
    {},
};

static const SpellingClass RUST_KEYWORDS[] = {
    {SYNTAX_FN, {"fn"}},
    {SYNTAX_MACRO, {"macro"}},
    // Identifiers in earlier editions.
    {SYNTAX_IDENTIFIER, {"async", "await", "dyn", "try", "gen"}},
    {},
};

static const SpellingClass RUST_IDENTIFIERS[] = {{SYNTAX_MACRO, {"macro_rules"}}, {}};

static SyntaxClass find_class(const SpellingClass *classes, Text text, SyntaxClass fallback) {
  for (; classes->spellings[0]; classes++)
    for (const char *const *spelling = classes->spellings; *spelling; spelling++)
      if (text_equal(text, text_from_string(*spelling))) return classes->syntax;
  return fallback;
}

static SyntaxClass classify_entry(const Segment *segment, uint32_t entry) {
  static const SpellingClass *const KEYWORDS[LANGUAGE_COUNT] = {[LANGUAGE_C] = C_KEYWORDS,
                                                                [LANGUAGE_RUST] = RUST_KEYWORDS};
  TokenKind kind = segment->kinds[entry];
  if (get_kind_group(kind) != GROUP_NAMES)
    return kind_is_comment(kind) ? SYNTAX_COMMENT : SYNTAX_OTHER;
  Text text = entry_get_text(segment, entry);
  if (kind == KIND_PUNCTUATOR) return find_class(PUNCTUATORS, text, SYNTAX_OTHER);
  if (kind == KIND_KEYWORD) return find_class(KEYWORDS[segment->language], text, SYNTAX_KEYWORD);
  if (kind != KIND_IDENTIFIER) return SYNTAX_OTHER;
  if (segment->language == LANGUAGE_RUST)
    return find_class(RUST_IDENTIFIERS, text, SYNTAX_IDENTIFIER);
  return text.size && text.bytes[0] == '_'
             ? find_class(C_RESERVED_IDENTIFIERS, text, SYNTAX_IDENTIFIER)
             : SYNTAX_IDENTIFIER;
}

bool classify_syntax(SegmentColumns *columns) {
  const Segment *segment = &columns->segment;
  if (!ARRAY_RESERVE(columns->syntax_classes, columns->syntax_capacity, segment->entry_count))
    return false;
  for (uint32_t entry = 0; entry < segment->entry_count; entry++)
    columns->syntax_classes[entry] = (uint8_t)classify_entry(segment, entry);
  return true;
}
