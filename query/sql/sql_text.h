// Splits SQL text into tokens by SQLite's lexical rules, and pairs its parentheses.
//
//   SCOPED(sql_text_free) SqlText sql = {};
//   if (!sql_text_parse(&sql, "SELECT count(*) FROM tokens")) ... out of memory ...
//   for (size_t i = 0; i < sql.count; i = sql_skip(&sql, i)) if (sql_is(&sql, i, "FROM")) ...
//
// The text should be a statement that SQLite has accepted, and must outlive the SqlText. Any index
// past the last token, including (size_t)-1, denotes an SQL_END token.
#pragma once

#include "base/arena.h"
#include "base/text_set.h"

typedef enum {
  SQL_END,
  SQL_WORD,   // a keyword or an unquoted identifier
  SQL_QUOTED, // "a", [a] or `a`
  SQL_STRING,
  SQL_NUMBER,
  SQL_SYMBOL, // one byte of punctuation, so `<=` is two tokens
} SqlTokenType;

typedef struct {
  SqlTokenType type;
  size_t begin, end;       // byte offsets
  size_t partner;          // the index of the matching parenthesis, or else the token's own index
  const char *replacement; // null unless it was edited
} SqlToken;

typedef struct {
  const char *bytes;
  SqlToken *tokens; // followed by an SQL_END token
  size_t count, capacity;
  Arena replacements;
  bool is_edited, failed; // `failed` is set if an edit ran out of memory
} SqlText;

// The tokens [begin, end).
typedef struct {
  size_t begin, end;
} SqlRange;

// The original text of the tokens `range`, as the arguments of "%.*s".
#define SQL_SPAN(sql, range)                                                                       \
  (int)((sql)->tokens[(range).end - 1].end - (sql)->tokens[(range).begin].begin),                  \
      (sql)->bytes + (sql)->tokens[(range).begin].begin

// Returns false when out of memory.
bool sql_text_parse(SqlText *sql, const char *bytes);
void sql_text_free(SqlText *sql);

// Replaces each lone CR that ends a `--` comment with LF, the only terminator that SQLite accepts.
void sql_normalize_comments(char *bytes);

static inline SqlToken sql_get_token(const SqlText *sql, size_t index) {
  return sql->tokens[min_size(index, sql->count)];
}

// Returns the index after token `index` or, if it opens a parenthesis, after the closing one.
static inline size_t sql_skip(const SqlText *sql, size_t index) {
  return max_size(sql_get_token(sql, index).partner, index) + 1;
}

// Whether token `index` is one of the space-separated keywords or symbols in `words`.
bool sql_is(const SqlText *sql, size_t index, const char *words);
// Like sql_is, but the token may also be quoted.
bool sql_is_name(const SqlText *sql, size_t index, const char *names);
// Whether token `index`, quoted or not, equals `name`, ignoring ASCII case.
bool sql_equals_name(const SqlText *sql, size_t index, Text name);
// Whether token `index`, which follows a table, is an alias without AS.
bool sql_is_alias(const SqlText *sql, size_t index);
// Returns the bytes of token `index`, without any enclosing quotes.
Text sql_get_name(const SqlText *sql, size_t index);

// Returns a copy in `arena` of the value of the string literal `index`, or null `bytes`.
Text sql_unquote(const SqlText *sql, size_t index, Arena *arena);
// Whether token `index` is a parenthesis around a SELECT.
static inline bool sql_is_subquery(const SqlText *sql, size_t index) {
  return sql_is(sql, index, "(") && sql_is(sql, index + 1, "SELECT WITH VALUES");
}

// Edits affect only sql_render. In `format`, the byte SQL_SELF stands for the token's current text.
#define SQL_SELF "\x01"
[[gnu::format(printf, 3, 4)]] void sql_replace(SqlText *sql, size_t index, const char *format, ...);
// Replaces each token of `range` with a space.
void sql_erase(SqlText *sql, SqlRange range);
// Appends the edited text of `range`, which is not empty.
void sql_render_range(const SqlText *sql, SqlRange range, Buffer *output);
// Returns the edited text, which the caller frees, or null when out of memory.
char *sql_render(const SqlText *sql);

// Returns the first token of `range`, outside parentheses, that is in `words`, or `range.end`.
size_t sql_find(const SqlText *sql, SqlRange range, const char *words);
// Whether a token of `range`, at any depth, is in `words`.
bool sql_contains(const SqlText *sql, SqlRange range, const char *words);
// Returns the tokens inside the parenthesis at `index`.
static inline SqlRange sql_get_contents(const SqlText *sql, size_t index) {
  return (SqlRange){index + 1, max_size(sql_get_token(sql, index).partner, index + 1)};
}
