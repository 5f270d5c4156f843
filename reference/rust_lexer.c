// The tokens of Rust as rustc_lexer reads them, with punctuation joined. The headings are those of
// the Rust Reference's chapter on lexical structure.
#include "reference/lexer.h"

const char RUST_KEYWORDS[] = // strict and reserved, in edition 2021
    "_ abstract as async await become box break const continue crate do dyn else enum extern "
    "false final fn for if impl in let loop macro match mod move mut override priv pub ref return "
    "self Self static struct super trait true try type typeof unsafe unsized use virtual where "
    "while yield ";

enum { RAW_HASHES_MAX = 255, FENCE_MIN = 3 };

// Whitespace

// Returns the length of the whitespace character at `pos`, or 0.
static inline size_t get_space_length(Cursor pos) {
  if (pos[0] == ' ' || (pos[0] >= '\t' && pos[0] <= '\r')) return 1;
  if (pos[0] == 0xC2 && pos[1] == 0x85) return 2;
  bool mark_or_separator = pos[0] == 0xE2 && pos[1] == 0x80 &&
                           (pos[2] == 0x8E || pos[2] == 0x8F || pos[2] == 0xA8 || pos[2] == 0xA9);
  return mark_or_separator ? 3 : 0;
}

static inline Cursor skip_space(const ReferenceLexer *lexer, Cursor pos) {
  for (;;) {
    while (*pos == ' ') pos++;
    size_t length = get_space_length(pos);
    if (length == 0 || pos == lexer->end) return pos;
    pos += length;
  }
}

static Cursor skip_run(Cursor pos, int byte) {
  while (*pos == byte) pos++;
  return pos;
}

// Returns the end of the line, excluding its terminator. rustc reads CRLF as LF.
static Cursor find_line_end(const ReferenceLexer *lexer, Cursor pos) {
  Cursor newline = memchr(pos, '\n', (size_t)(lexer->end - pos));
  if (!newline) return lexer->end;
  return newline[-1] == '\r' ? newline - 1 : newline;
}

// Identifiers

// Any byte above 0x7F is a letter, unless it starts a whitespace character.
static inline bool is_non_ascii_letter(Cursor pos) {
  return *pos > 0x7F && get_space_length(pos) == 0;
}

static inline bool starts_name(Cursor pos) {
  return is_ascii_letter(*pos) || is_non_ascii_letter(pos);
}

static inline Cursor skip_name(const ReferenceLexer *lexer, Cursor pos) {
  while (lexer->in_name[*pos] || is_non_ascii_letter(pos)) pos++;
  return pos;
}

static bool starts_raw_name(Cursor pos) {
  return pos[0] == 'r' && pos[1] == '#' && starts_name(pos + 2);
}

// Comments

static Lexeme read_line_comment(const ReferenceLexer *lexer, Cursor start) {
  bool doc = start[2] == '!' || (start[2] == '/' && start[3] != '/');
  return (Lexeme){doc ? KIND_DOC_COMMENT : KIND_COMMENT, find_line_end(lexer, start)};
}

static Lexeme read_block_comment(const ReferenceLexer *lexer, Cursor start) {
  bool doc = start[2] == '!' || (start[2] == '*' && start[3] != '*' && start[3] != '/');
  size_t depth = 0;
  for (Cursor pos = start; pos < lexer->end;) {
    if (pos[0] == '/' && pos[1] == '*') {
      pos += 2;
      depth++;
    } else if (pos[0] == '*' && pos[1] == '/') {
      pos += 2;
      if (--depth == 0) return (Lexeme){doc ? KIND_DOC_COMMENT : KIND_COMMENT, pos};
    } else {
      pos++;
    }
  }
  return (Lexeme){KIND_UNKNOWN, lexer->end};
}

// Literals and lifetimes

// Returns a literal whose body ends at `end`, extended by any identifier suffix.
static Lexeme finish_literal(const ReferenceLexer *lexer, TokenKind kind, Cursor end) {
  return (Lexeme){kind, starts_name(end) ? skip_name(lexer, end) : end};
}

static Lexeme read_string(const ReferenceLexer *lexer, Cursor quote) {
  for (Cursor pos = quote + 1; pos < lexer->end; pos += *pos == '\\' ? 2 : 1)
    if (*pos == '"') return finish_literal(lexer, KIND_STRING, pos + 1);
  return (Lexeme){KIND_UNKNOWN, lexer->end};
}

static Lexeme read_raw_string(const ReferenceLexer *lexer, Cursor quote, size_t hashes) {
  TokenKind kind = hashes <= RAW_HASHES_MAX ? KIND_STRING : KIND_UNKNOWN;
  for (Cursor pos = quote + 1; (pos = memchr(pos, '"', (size_t)(lexer->end - pos)));) {
    pos++;
    if ((size_t)(skip_run(pos, '#') - pos) >= hashes)
      return finish_literal(lexer, kind, pos + hashes);
  }
  return (Lexeme){KIND_UNKNOWN, lexer->end};
}

static bool is_continuation_byte(int byte) { return (byte & 0xC0) == 0x80; }

// A character literal contains one character, or an escape and all bytes up to a quote on the same
// line. An escape with no closing quote is KIND_UNKNOWN to the end of the line.
static Lexeme read_char(const ReferenceLexer *lexer, Cursor quote) {
  Cursor pos = quote + 1;
  if (*pos == '\'' || *pos == '\n') return NO_MATCH;
  if (*pos == '\\') {
    while (*pos != '\'' && *pos != '\n') pos += pos[0] == '\\' && pos[1] != '\n' ? 2 : 1;
    if (*pos == '\n') return (Lexeme){KIND_UNKNOWN, find_line_end(lexer, quote)};
  } else {
    bool is_multibyte = *pos++ > 0x7F;
    for (int i = 0; is_multibyte && i < 3 && is_continuation_byte(*pos); i++) pos++;
  }
  return *pos == '\'' ? finish_literal(lexer, KIND_CHAR, pos + 1) : NO_MATCH;
}

static Lexeme read_char_or_lifetime(const ReferenceLexer *lexer, Cursor quote) {
  Lexeme character = read_char(lexer, quote);
  if (character.end) return character;
  Cursor pos = quote + 1;
  if (!starts_name(pos)) return (Lexeme){KIND_UNKNOWN, pos};
  return (Lexeme){KIND_LIFETIME, skip_name(lexer, starts_raw_name(pos) ? pos + 2 : pos)};
}

static Cursor skip_digits(Cursor pos, bool predicate(int)) {
  while (predicate(*pos) || *pos == '_') pos++;
  return pos;
}

// Like rustc_lexer, this accepts 0b2, 0x1.5, 0x and 1e+, which a later stage rejects.
static Lexeme read_number(const ReferenceLexer *lexer, Cursor start) {
  Cursor pos = skip_digits(start, is_ascii_digit);
  if (start[0] == '0' && (start[1] == 'b' || start[1] == 'o' || start[1] == 'x')) {
    pos = skip_digits(start + 2, start[1] == 'x' ? is_ascii_hex_digit : is_ascii_digit);
    if (pos == skip_run(start + 2, '_')) return finish_literal(lexer, KIND_NUMBER, pos);
  }
  // In 1..2 and 1.max(2), the point is not part of the number.
  if (pos[0] == '.' && pos[1] != '.' && !starts_name(pos + 1))
    pos = skip_digits(pos + 1, is_ascii_digit);
  if (*pos == 'e' || *pos == 'E')
    pos = skip_digits(pos + (pos[1] == '+' || pos[1] == '-' ? 2 : 1), is_ascii_digit);
  return finish_literal(lexer, KIND_NUMBER, pos);
}

// Reads the raw identifier or prefixed literal (b, c, r, br or cr) at `start`, or else NO_MATCH.
static Lexeme read_prefixed(const ReferenceLexer *lexer, Cursor start) {
  if (starts_raw_name(start)) return (Lexeme){KIND_IDENTIFIER, skip_name(lexer, start + 2)};
  Cursor pos = *start == 'b' || *start == 'c' ? start + 1 : start;
  Cursor quote = *pos == 'r' ? skip_run(pos + 1, '#') : nullptr;
  if (quote && *quote == '"') return read_raw_string(lexer, quote, (size_t)(quote - pos - 1));
  if (*pos == '"') return read_string(lexer, pos);
  return *start == 'b' && *pos == '\'' ? read_char(lexer, pos) : NO_MATCH;
}

static Lexeme read_name(const ReferenceLexer *lexer, Cursor start) {
  Cursor pos = skip_name(lexer, start + 1);
  bool may_be_prefix = *pos == '"' || *pos == '\'' || *pos == '#';
  Lexeme prefixed = may_be_prefix ? read_prefixed(lexer, start) : NO_MATCH;
  if (prefixed.end) return prefixed;
  return (Lexeme){classify_word(&lexer->keywords, start, (size_t)(pos - start)), pos};
}

// Tokens, with the punctuation

// For the punctuators of at most two bytes: the second bytes allowed after each first.
static const char *const FOLLOWERS[256] = {
    ['-'] = "=>", ['='] = "=>", ['&'] = "&=", ['|'] = "|=", [':'] = ":", ['+'] = "=",
    ['*'] = "=",  ['%'] = "=",  ['^'] = "=",  ['!'] = "=",  ['('] = "",  [')'] = "",
    ['['] = "",   [']'] = "",   ['{'] = "",   ['}'] = "",   [','] = "",  [';'] = "",
    ['?'] = "",   ['~'] = "",   ['@'] = "",   ['#'] = "",   ['$'] = ""};

// Returns a punctuator that ends at `pos`, or one byte later if that is in `followers`.
static inline Lexeme read_punctuator(Cursor pos, const char *followers) {
  while (*followers && *followers != (char)*pos) followers++;
  return (Lexeme){KIND_PUNCTUATOR, *followers ? pos + 1 : pos};
}

static Lexeme read_token(const ReferenceLexer *lexer, Cursor start) {
  if (lexer->in_name[*start] || *start > 0x7F)
    return is_ascii_digit(*start) ? read_number(lexer, start) : read_name(lexer, start);
  Cursor pos = start + 1;
  if (FOLLOWERS[*start]) return read_punctuator(pos, FOLLOWERS[*start]);
  switch (*start) {
  case '"': return read_string(lexer, start);
  case '\'': return read_char_or_lifetime(lexer, start);
  case '/':
    if (*pos == '/') return read_line_comment(lexer, start);
    if (*pos == '*') return read_block_comment(lexer, start);
    return read_punctuator(pos, "=");
  case '.': return *pos == '.' ? read_punctuator(pos + 1, ".=") : read_punctuator(pos, "");
  case '<': return *pos == '<' ? read_punctuator(pos + 1, "=") : read_punctuator(pos, "=-");
  case '>': return read_punctuator(*pos == '>' ? pos + 1 : pos, "=");
  default: return (Lexeme){KIND_UNKNOWN, pos};
  }
}

// Input format

// "#!" starts an inner attribute instead if only non-doc comments separate it from `[`.
static bool starts_shebang(const ReferenceLexer *lexer, Cursor pos) {
  if (pos[0] != '#' || pos[1] != '!') return false;
  pos = skip_space(lexer, pos + 2);
  while (pos[0] == '/' && (pos[1] == '/' || pos[1] == '*')) {
    Lexeme comment = pos[1] == '/' ? read_line_comment(lexer, pos) : read_block_comment(lexer, pos);
    if (comment.kind != KIND_COMMENT) return true;
    pos = skip_space(lexer, comment.end);
  }
  return *pos != '[';
}

// Frontmatter ends with the next line that starts with at least as many dashes as its first.
static Lexeme read_frontmatter(const ReferenceLexer *lexer, Cursor start) {
  ptrdiff_t fence = skip_run(start, '-') - start;
  for (Cursor pos = start; (pos = memchr(pos, '\n', (size_t)(lexer->end - pos)));) {
    pos++;
    if (skip_run(pos, '-') - pos >= fence)
      return (Lexeme){KIND_FRONTMATTER, find_line_end(lexer, pos)};
  }
  return (Lexeme){KIND_UNKNOWN, lexer->end};
}

// Emits the shebang and the frontmatter, if present, and advances `*pos` past them.
static Status read_preamble(const ReferenceLexer *lexer, Cursor *pos) {
  Cursor first = *pos;
  if (starts_shebang(lexer, first)) {
    *pos = find_line_end(lexer, first);
    TRY(emit_token(lexer, first, (Lexeme){KIND_SHEBANG, *pos}, DIRECTIVE_NONE));
  }
  Cursor start = skip_space(lexer, *pos);
  if (skip_run(start, '-') - start < FENCE_MIN || (start != first && start[-1] != '\n'))
    return STATUS_OK;
  Lexeme frontmatter = read_frontmatter(lexer, start);
  *pos = frontmatter.end;
  return emit_token(lexer, start, frontmatter, DIRECTIVE_NONE);
}

Status rust_tokenize(const ReferenceLexer *lexer, Cursor pos) {
  TRY(read_preamble(lexer, &pos));
  while ((pos = skip_space(lexer, pos)) < lexer->end) {
    Lexeme lexeme = read_token(lexer, pos);
    TRY(emit_token(lexer, pos, lexeme, DIRECTIVE_NONE));
    pos = lexeme.end;
  }
  return STATUS_OK;
}
