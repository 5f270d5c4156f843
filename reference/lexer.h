// The state that the reference lexers share: the current source and the output columns.
//
// Each source in a batch is followed by a newline. So no bounds check is needed in a loop that
// stops at a newline, or to read the byte after one that is not a newline.
#pragma once

#include "reference/reference.h"

enum { WORD_SET_SLOTS = 1024 };

// A keyword set: a hash table with linear probing, sparse enough that most misses cost one load.
typedef struct {
  const char *list;
  struct {
    uint16_t offset, length; // within `list`; `length` is 0 in an empty slot
  } slots[WORD_SET_SLOTS];
} WordSet;

static inline size_t hash_word(const uint8_t *word, size_t length) {
  return (word[0] * 149U + word[length - 1] * 29U + length * 7) % WORD_SET_SLOTS;
}

// Fills a zero-initialized `set` from space-terminated words. `list` must outlive the set.
static inline void word_set_fill(WordSet *set, const char *list) {
  set->list = list;
  for (const char *word = list; *word;) {
    size_t length = strcspn(word, " ");
    size_t slot = hash_word((const uint8_t *)word, length);
    while (set->slots[slot].length) slot = (slot + 1) % WORD_SET_SLOTS;
    set->slots[slot].offset = (uint16_t)(word - list);
    set->slots[slot].length = (uint16_t)length;
    word += length + 1;
  }
}

// Returns KIND_KEYWORD if `set` contains `word`, else KIND_IDENTIFIER. `length` must not be 0.
static inline TokenKind classify_word(const WordSet *set, const uint8_t *word, size_t length) {
  for (size_t i = hash_word(word, length); set->slots[i].length; i = (i + 1) % WORD_SET_SLOTS)
    if (set->slots[i].length == length && !memcmp(set->list + set->slots[i].offset, word, length))
      return KIND_KEYWORD;
  return KIND_IDENTIFIER;
}

typedef const uint8_t *Cursor;

typedef struct {
  Cursor source, end;
  bool in_name[256]; // the bytes that the language allows in an identifier
  WordSet keywords;
  Tokens *tokens;
  size_t source_count;
  Message *message;
  TokenBlockCallback *consume; // null if `tokens` accumulates
  void *context;
} ReferenceLexer;

// A token without its start position.
typedef struct {
  TokenKind kind;
  Cursor end;
} Lexeme;
static const Lexeme NO_MATCH = {.end = nullptr};

extern const char C_KEYWORDS[], RUST_KEYWORDS[];

// Each appends the tokens from `pos` to the end of the source.
Status c_tokenize(const ReferenceLexer *lexer, Cursor pos);
Status rust_tokenize(const ReferenceLexer *lexer, Cursor pos);

static inline bool is_ascii_digit(int byte) { return byte >= '0' && byte <= '9'; }

static inline bool is_ascii_letter(int byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_';
}

static inline bool is_ascii_alphanumeric(int byte) {
  return is_ascii_letter(byte) || is_ascii_digit(byte);
}

static inline bool is_ascii_hex_digit(int byte) {
  return is_ascii_digit(byte) || (byte >= 'a' && byte <= 'f') || (byte >= 'A' && byte <= 'F');
}

// Grows or flushes the full `lexer->tokens`, before a token with `directive`.
Status reserve_token(const ReferenceLexer *lexer, Directive directive);

static inline Status emit_token(const ReferenceLexer *lexer, Cursor start, Lexeme lexeme,
                                Directive directive) {
  Tokens *tokens = lexer->tokens;
  if (tokens->count == tokens->capacity) TRY(reserve_token(lexer, directive));
  size_t index = tokens->count;
  tokens->starts[index] = (uint32_t)(start - lexer->source);
  tokens->lengths[index] = (uint32_t)(lexeme.end - start);
  tokens->kinds[index] = (uint8_t)lexeme.kind;
  tokens->directives[index] = (uint8_t)directive;
  tokens->count = index + 1;
  return STATUS_OK;
}
