// lexmill's C and Rust lexers as a library: converts a buffer of sources to token columns.
//
//   lexmill_lexer *lexer;
//   lexmill_tokens tokens;
//   lexmill_error error;
//   lexmill_batch batch = {LEXMILL_LANGUAGE_C, text, text_size, offsets, lengths, source_count};
//   if (lexmill_open(LEXMILL_ENGINE_CPU, &lexer, &error) != LEXMILL_OK ||
//       lexmill_tokenize(lexer, &batch, &tokens, &error) != LEXMILL_OK)
//     puts(error.text);
//   ...
//   lexmill_close(lexer);
//
// Compile and link with `pkg-config --cflags --libs lexmill`. A lexer is not thread-safe; open one
// per thread. The library neither prints nor exits.
#ifndef LEXMILL_H
#define LEXMILL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum {
  LEXMILL_OK,
  LEXMILL_BAD_ARGUMENT, // such as a source range that exceeds `haystack_size`
  LEXMILL_TOO_LARGE,    // a source of more than 1 GiB
  LEXMILL_NO_ENGINE,    // the build or the machine lacks the engine, or it has failed
  LEXMILL_NO_MEMORY
} lexmill_status;

// A one-line, human-readable error message. Every `error` parameter may be NULL.
typedef struct {
  char text[1024];
} lexmill_error;

// All three engines produce identical tokens.
typedef enum { LEXMILL_ENGINE_CUDA, LEXMILL_ENGINE_CPU, LEXMILL_ENGINE_REFERENCE } lexmill_engine;

typedef enum { LEXMILL_LANGUAGE_C, LEXMILL_LANGUAGE_RUST } lexmill_language;

typedef enum {
  LEXMILL_KIND_IDENTIFIER,
  LEXMILL_KIND_KEYWORD,
  LEXMILL_KIND_NUMBER,
  LEXMILL_KIND_STRING,
  LEXMILL_KIND_CHAR,
  LEXMILL_KIND_HEADER_NAME,
  LEXMILL_KIND_LIFETIME,
  LEXMILL_KIND_PUNCTUATOR,
  LEXMILL_KIND_COMMENT,
  LEXMILL_KIND_DOC_COMMENT,
  LEXMILL_KIND_SHEBANG,
  LEXMILL_KIND_FRONTMATTER,
  LEXMILL_KIND_UNKNOWN
} lexmill_kind;

// Source i is the `lengths[i]` bytes at `haystack + offsets[i]`. Sources may overlap, be in any
// order and contain any bytes. `haystack` needs no alignment, padding or terminator.
typedef struct {
  lexmill_language language;
  const void *haystack;
  size_t haystack_size;
  const size_t *offsets, *lengths;
  size_t source_count;
} lexmill_batch;

// The tokens of all sources, concatenated in source order. Whitespace produces no token.
typedef struct {
  size_t count;
  const uint8_t *kinds;          // lexmill_kind
  const uint32_t *starts;        // byte offset within the token's source
  const uint32_t *lengths;       // bytes
  const uint8_t *directives;     // nonzero within a C directive: see lexmill_directive_name
  const uint32_t *source_counts; // token count of each source
} lexmill_tokens;

typedef struct lexmill_lexer lexmill_lexer;

// On failure `*lexer` is NULL. The first CUDA lexer in a process initializes the driver.
lexmill_status lexmill_open(lexmill_engine engine, lexmill_lexer **lexer, lexmill_error *error);
// Accepts NULL.
void lexmill_close(lexmill_lexer *lexer);

// Malformed source is not an error: it produces LEXMILL_KIND_UNKNOWN tokens. `lexer` owns the
// columns, which are valid until its next call. On failure `tokens` is empty.
lexmill_status lexmill_tokenize(lexmill_lexer *lexer, const lexmill_batch *batch,
                                lexmill_tokens *tokens, lexmill_error *error);

// Return the names used in the SQL tables, such as "keyword" and "define", or NULL if none.
const char *lexmill_kind_name(unsigned kind);
const char *lexmill_directive_name(unsigned directive);

// Returns the library version, such as "0.1.0".
const char *lexmill_version(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
