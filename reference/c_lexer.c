// The preprocessing tokens of GNU C23, as clang's raw lexer reads them. Numbers in brackets are
// sections of the standard.
//
// Line splices [5.1.1.2] are never removed. Each function skips them before it reads a character,
// so a token neither starts nor ends with one, unless it extends to the end of its line.
#include "reference/lexer.h"

const char C_KEYWORDS[] = // [6.4.1]
    "alignas alignof auto bool break case char const constexpr continue default do double else "
    "enum extern false float for goto if inline int long nullptr register restrict return short "
    "signed sizeof static static_assert struct switch thread_local true typedef typeof "
    "typeof_unqual union unsigned void volatile while _Alignas _Alignof _Atomic _BitInt _Bool "
    "_Complex _Decimal128 _Decimal32 _Decimal64 _Generic _Imaginary _Noreturn _Static_assert "
    "_Thread_local ";

enum { SPELLING_SIZE = 16, RAW_DELIMITER_MAX = 16 };

// Characters

static bool is_blank(int byte) {
  return byte == ' ' || byte == '\t' || byte == '\f' || byte == '\v';
}

static bool is_newline(int byte) { return byte == '\n' || byte == '\r'; }

// As in clang and GCC, blanks may separate a splice's backslash from its newline.
static Cursor skip_splices_slowly(const ReferenceLexer *lexer, Cursor pos) {
  while (*pos == '\\') {
    Cursor newline = pos + 1;
    while (is_blank(*newline)) newline++;
    if (newline == lexer->end || !is_newline(*newline)) break;
    bool crlf = newline[0] == '\r' && newline[1] == '\n' && newline + 1 < lexer->end;
    pos = newline + (crlf ? 2 : 1);
  }
  return pos;
}

static inline Cursor skip_splices(const ReferenceLexer *lexer, Cursor pos) {
  return *pos == '\\' ? skip_splices_slowly(lexer, pos) : pos;
}

// Advances `*pos` past the next character if it equals `expected`.
static inline bool accept(const ReferenceLexer *lexer, Cursor *pos, int expected) {
  Cursor next = skip_splices(lexer, *pos);
  if (*next != expected) return false;
  *pos = next + 1;
  return true;
}

// Advances `*pos` past the string `expected` only if all of it matches.
static bool accept_all(const ReferenceLexer *lexer, Cursor *pos, const char *expected) {
  Cursor next = *pos;
  for (; *expected; expected++)
    if (!accept(lexer, &next, *expected)) return false;
  *pos = next;
  return true;
}

static bool accept_if(const ReferenceLexer *lexer, Cursor *pos, bool predicate(int)) {
  Cursor next = skip_splices(lexer, *pos);
  return predicate(*next) && accept(lexer, pos, *next);
}

// A token's text without its splices, or an empty string if it is longer than any reserved word.
typedef struct {
  char text[SPELLING_SIZE];
} Spelling;

static Spelling get_spelling(const ReferenceLexer *lexer, Cursor pos, Cursor end) {
  Spelling spelling = {};
  for (size_t length = 0; (pos = skip_splices(lexer, pos)) < end; length++) {
    if (length + 1 == SPELLING_SIZE) return (Spelling){};
    spelling.text[length] = (char)*pos++;
  }
  return spelling;
}

// Comments [6.4.9]

static Lexeme read_line_comment(const ReferenceLexer *lexer, Cursor pos) {
  while (pos = skip_splices(lexer, pos), !is_newline(*pos)) pos++;
  return (Lexeme){KIND_COMMENT, pos};
}

// Whether only splices separate `slash` from a preceding star. Only here, clang also allows NULs
// among a splice's blanks. The comment's opening star bounds the backward scan.
static bool follows_star(Cursor slash) {
  Cursor pos = slash - 1;
  while (is_newline(*pos)) {
    pos -= pos[-1] == '\r' && pos[0] == '\n' ? 2 : 1;
    while (is_blank(*pos) || *pos == '\0') pos--;
    if (*pos-- != '\\') return false;
  }
  return *pos == '*';
}

static Lexeme read_block_comment(const ReferenceLexer *lexer, Cursor pos) {
  (void)accept(lexer, &pos, '/'); // "/*/" does not close
  for (; (pos = memchr(pos, '/', (size_t)(lexer->end - pos))); pos++)
    if (follows_star(pos)) return (Lexeme){KIND_COMMENT, pos + 1};
  return (Lexeme){KIND_UNKNOWN, lexer->end};
}

// Literals [6.4.4, 6.4.5] and header names [6.4.7]

// `pos` follows the opening quote. If the line ends before `closer`, the token is KIND_UNKNOWN.
static Lexeme read_quoted(const ReferenceLexer *lexer, Cursor pos, int closer, TokenKind kind) {
  for (bool escaped = false;; pos++) {
    pos = skip_splices(lexer, pos);
    if (is_newline(*pos)) return (Lexeme){KIND_UNKNOWN, pos};
    if (*pos == closer && !escaped) return (Lexeme){kind, pos + 1};
    escaped = *pos == '\\' && !escaped;
  }
}

static Lexeme read_char(const ReferenceLexer *lexer, Cursor pos) {
  if (accept(lexer, &pos, '\'')) return (Lexeme){KIND_UNKNOWN, pos};
  return read_quoted(lexer, pos, '\'', KIND_CHAR);
}

// Clang honours backslash escapes in both forms of header name.
static Lexeme read_header_name(const ReferenceLexer *lexer, Cursor start) {
  if (*start == '"') return read_quoted(lexer, start + 1, '"', KIND_HEADER_NAME);
  Lexeme name = read_quoted(lexer, start + 1, '>', KIND_HEADER_NAME);
  return name.kind == KIND_HEADER_NAME ? name : (Lexeme){KIND_PUNCTUATOR, start + 1};
}

static bool is_raw_delimiter(int byte) {
  return byte > ' ' && byte < 0x7F && byte != '(' && byte != ')' && byte != '\\';
}

// Reads R"tag(text)tag", in which splices are not processed. `delimiter` follows the quote. Returns
// NO_MATCH unless a valid delimiter and `(` are there.
static Lexeme read_raw_string(const ReferenceLexer *lexer, Cursor delimiter) {
  size_t length = 0;
  while (length < RAW_DELIMITER_MAX && is_raw_delimiter(delimiter[length])) length++;
  if (delimiter[length] != '(') return NO_MATCH;
  for (Cursor pos = delimiter + length; (pos = memchr(pos, ')', (size_t)(lexer->end - pos))); pos++)
    if (memcmp(pos + 1, delimiter, length) == 0 && pos[length + 1] == '"')
      return (Lexeme){KIND_STRING, pos + length + 2};
  return (Lexeme){KIND_UNKNOWN, lexer->end};
}

// Reads the literal at `pos` that starts with an encoding prefix, an R, or both, or else NO_MATCH.
static Lexeme read_prefixed_literal(const ReferenceLexer *lexer, Cursor pos) {
  (void)(accept_all(lexer, &pos, "u8") || accept(lexer, &pos, 'u') || accept(lexer, &pos, 'U') ||
         accept(lexer, &pos, 'L'));
  if (accept_all(lexer, &pos, "R\"")) return read_raw_string(lexer, pos);
  if (accept(lexer, &pos, '"')) return read_quoted(lexer, pos, '"', KIND_STRING);
  return accept(lexer, &pos, '\'') ? read_char(lexer, pos) : NO_MATCH;
}

// Identifiers [6.4.2], universal character names [6.4.3] and numbers [6.4.8]

static bool accept_hex_digits(const ReferenceLexer *lexer, Cursor *pos, int count) {
  while (count > 0 && accept_if(lexer, pos, is_ascii_hex_digit)) count--;
  return count == 0;
}

// The digits of \u{...}, which must fit in 32 bits.
static bool accept_code_point(const ReferenceLexer *lexer, Cursor *pos) {
  bool found = false;
  while (accept(lexer, pos, '0')) found = true;
  for (int i = 0; i < 8 && accept_if(lexer, pos, is_ascii_hex_digit); i++) found = true;
  return found;
}

static bool is_in_character_name(int byte) {
  return (byte >= 'A' && byte <= 'Z') || is_ascii_digit(byte) || byte == ' ' || byte == '-';
}

static bool accept_character_name(const ReferenceLexer *lexer, Cursor *pos) {
  bool found = false;
  while (accept_if(lexer, pos, is_in_character_name)) found = true;
  return found;
}

// Any well-formed UCN counts as a letter, whichever character it names.
static bool accept_ucn(const ReferenceLexer *lexer, Cursor *pos) {
  Cursor next = *pos;
  if (!accept(lexer, &next, '\\')) return false;
  bool found = false;
  if (accept_all(lexer, &next, "u{"))
    found = accept_code_point(lexer, &next) && accept(lexer, &next, '}');
  else if (accept_all(lexer, &next, "N{"))
    found = accept_character_name(lexer, &next) && accept(lexer, &next, '}');
  else if (accept(lexer, &next, 'u'))
    found = accept_hex_digits(lexer, &next, 4);
  else if (accept(lexer, &next, 'U'))
    found = accept_hex_digits(lexer, &next, 8);
  if (found) *pos = next;
  return found;
}

// Reads an identifier that contains or is followed by a backslash.
static Lexeme read_escaped_name(const ReferenceLexer *lexer, Cursor start) {
  Cursor pos = start;
  do {
    for (Cursor next; lexer->in_name[*(next = skip_splices(lexer, pos))];) pos = next + 1;
  } while (accept_ucn(lexer, &pos));
  if (pos == start) return (Lexeme){KIND_UNKNOWN, start + 1};
  Spelling spelling = get_spelling(lexer, start, pos);
  size_t length = strlen(spelling.text);
  if (length == 0) return (Lexeme){KIND_IDENTIFIER, pos};
  return (Lexeme){classify_word(&lexer->keywords, (Cursor)spelling.text, length), pos};
}

// Reads an identifier, a keyword, or a literal with a prefix.
static Lexeme read_name(const ReferenceLexer *lexer, Cursor start) {
  Cursor pos = start + 1;
  while (lexer->in_name[*pos]) pos++;
  bool may_be_prefix = *pos == '"' || *pos == '\'' || *pos == '\\';
  Lexeme literal = may_be_prefix ? read_prefixed_literal(lexer, start) : NO_MATCH;
  if (literal.end) return literal;
  if (*pos == '\\') return read_escaped_name(lexer, start);
  return (Lexeme){classify_word(&lexer->keywords, start, (size_t)(pos - start)), pos};
}

static bool accept_digit_separator(const ReferenceLexer *lexer, Cursor *pos) {
  Cursor next = *pos;
  if (!accept(lexer, &next, '\'') || !accept_if(lexer, &next, is_ascii_alphanumeric)) return false;
  *pos = next;
  return true;
}

// `pos` follows the first digit. `$` is valid in identifiers but not in numbers, and no sign
// follows an exponent letter that comes after a separator or ends a UCN.
static Lexeme read_number(const ReferenceLexer *lexer, Cursor pos) {
  for (;;) {
    Cursor next = skip_splices(lexer, pos);
    int byte = *next;
    if ((lexer->in_name[byte] && byte != '$') || byte == '.') {
      pos = next + 1;
      if (byte == 'e' || byte == 'E' || byte == 'p' || byte == 'P')
        (void)(accept(lexer, &pos, '+') || accept(lexer, &pos, '-'));
    } else if (!accept_digit_separator(lexer, &pos) && !accept_ucn(lexer, &pos)) {
      return (Lexeme){KIND_NUMBER, pos};
    }
  }
}

// Tokens [6.4], with the punctuators [6.4.6]

// For the punctuators of at most two characters: the second characters allowed after each first.
static const char *const FOLLOWERS[256] = {
    ['-'] = ">-=", ['+'] = "+=", ['&'] = "&=", ['|'] = "|=", [':'] = ":>", ['#'] = "#", ['='] = "=",
    ['!'] = "=",   ['*'] = "=",  ['^'] = "=",  ['('] = "",   [')'] = "",   ['['] = "",  [']'] = "",
    ['{'] = "",    ['}'] = "",   [','] = "",   [';'] = "",   ['?'] = "",   ['~'] = ""};

// Returns a punctuator that ends at `pos`, or one character later if that is in `followers`.
static inline Lexeme read_punctuator(const ReferenceLexer *lexer, Cursor pos,
                                     const char *followers) {
  while (*followers && !accept(lexer, &pos, *followers)) followers++;
  return (Lexeme){KIND_PUNCTUATOR, pos};
}

static Lexeme read_token(const ReferenceLexer *lexer, Cursor start) {
  Cursor pos = start + 1;
  if (lexer->in_name[*start])
    return is_ascii_digit(*start) ? read_number(lexer, pos) : read_name(lexer, start);
  if (FOLLOWERS[*start]) return read_punctuator(lexer, pos, FOLLOWERS[*start]);
  switch (*start) {
  case '"': return read_quoted(lexer, pos, '"', KIND_STRING);
  case '\'': return read_char(lexer, pos);
  case '\\': return read_escaped_name(lexer, start);
  case '/':
    if (accept(lexer, &pos, '*')) return read_block_comment(lexer, pos);
    if (accept(lexer, &pos, '/')) return read_line_comment(lexer, pos);
    return read_punctuator(lexer, pos, "=");
  case '.':
    if (accept_if(lexer, &pos, is_ascii_digit)) return read_number(lexer, pos);
    (void)accept_all(lexer, &pos, "..");
    return read_punctuator(lexer, pos, "");
  case '%':
    if (accept_all(lexer, &pos, ":%:")) return read_punctuator(lexer, pos, "");
    return read_punctuator(lexer, pos, "=>:");
  case '<':
    if (accept(lexer, &pos, '<')) return read_punctuator(lexer, pos, "=");
    return read_punctuator(lexer, pos, "=:%");
  case '>': (void)accept(lexer, &pos, '>'); return read_punctuator(lexer, pos, "=");
  default: return (Lexeme){KIND_UNKNOWN, pos};
  }
}

// Directives [6.10]

// The preprocessor state of the current line. Comments do not change it, even multi-line ones.
typedef struct {
  enum { EXPECT_HASH, EXPECT_NAME, EXPECT_HEADER, EXPECT_NOTHING } expects;
  Directive directive;
  size_t hash_index; // the token index of the `#`
} DirectiveLine;

static bool is_hash(const ReferenceLexer *lexer, Cursor pos, Lexeme lexeme) {
  return (accept(lexer, &pos, '#') || accept_all(lexer, &pos, "%:")) && pos == lexeme.end;
}

static Directive find_directive(const ReferenceLexer *lexer, Cursor start, Lexeme name) {
  if (name.kind == KIND_NUMBER) return DIRECTIVE_LINEMARKER;
  Spelling spelling = get_spelling(lexer, start, name.end);
#define RETURN_IF_NAMED(id, word)                                                                  \
  if (strcmp(spelling.text, #word) == 0) return DIRECTIVE_##id;
  NAMED_DIRECTIVES(RETURN_IF_NAMED)
#undef RETURN_IF_NAMED
  return DIRECTIVE_UNKNOWN;
}

static bool has_header_name(Directive directive) {
  return directive == DIRECTIVE_INCLUDE || directive == DIRECTIVE_INCLUDE_NEXT ||
         directive == DIRECTIVE_IMPORT || directive == DIRECTIVE_EMBED;
}

// Updates `line` for the token that is about to be emitted.
static void advance_line(const ReferenceLexer *lexer, DirectiveLine *line, Cursor start,
                         Lexeme lexeme) {
  Tokens *tokens = lexer->tokens;
  if (line->expects == EXPECT_HASH && is_hash(lexer, start, lexeme)) {
    *line = (DirectiveLine){EXPECT_NAME, DIRECTIVE_NULL, tokens->count};
  } else if (line->expects == EXPECT_NAME) {
    line->directive = find_directive(lexer, start, lexeme);
    line->expects = has_header_name(line->directive) ? EXPECT_HEADER : EXPECT_NOTHING;
    for (size_t i = line->hash_index; i < tokens->count; i++)
      tokens->directives[i] = (uint8_t)line->directive;
  } else {
    line->expects = EXPECT_NOTHING;
  }
}

Status c_tokenize(const ReferenceLexer *lexer, Cursor pos) {
  DirectiveLine line = {EXPECT_HASH, DIRECTIVE_NONE, 0};
  for (;;) {
    while (*pos == ' ' || *pos == '\t') pos++;
    pos = skip_splices(lexer, pos);
    if (is_newline(*pos)) {
      if (pos++ == lexer->end) return STATUS_OK;
      line = (DirectiveLine){EXPECT_HASH, DIRECTIVE_NONE, 0};
    } else if (is_blank(*pos) || *pos == '\0') {
      pos++;
    } else {
      bool header = line.expects == EXPECT_HEADER && (*pos == '<' || *pos == '"');
      Lexeme lexeme = header ? read_header_name(lexer, pos) : read_token(lexer, pos);
      if (line.expects != EXPECT_NOTHING && lexeme.kind != KIND_COMMENT)
        advance_line(lexer, &line, pos, lexeme);
      TRY(emit_token(lexer, pos, lexeme, line.directive));
      pos = lexeme.end;
    }
  }
}
