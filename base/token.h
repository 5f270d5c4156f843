// Token kinds and directive kinds, with their SQL names.
//
// The values are stored in databases: append to a list, and never reorder it.
#pragma once

#include "base/language.h"

// Part of every cache key. Increment it whenever any input would produce different tokens.
enum { LEXER_VERSION = 1 };

#define TOKEN_KINDS(X)                                                                             \
  X(IDENTIFIER, identifier)   /* main, r#type */                                                   \
  X(KEYWORD, keyword)         /* while */                                                          \
  X(NUMBER, number)           /* 0x1p-2, 1_u8 */                                                   \
  X(STRING, string)           /* u8"text", r#"text"# */                                            \
  X(CHAR, char)               /* L'a', b'a' */                                                     \
  X(HEADER_NAME, header_name) /* <stdio.h> */                                                      \
  X(LIFETIME, lifetime)       /* 'static */                                                        \
  X(PUNCTUATOR, punctuator)   /* <<= */                                                            \
  X(COMMENT, comment)         /* // text */                                                        \
  X(DOC_COMMENT, doc_comment) /* /// text, in Rust */                                              \
  X(SHEBANG, shebang)         /* #!/usr/bin/env cargo */                                           \
  X(FRONTMATTER, frontmatter) /* a manifest between --- lines */                                   \
  X(UNKNOWN, unknown)         /* a stray byte, an unclosed literal or comment */

// The directives whose source spelling equals their SQL name.
#define NAMED_DIRECTIVES(X)                                                                        \
  X(DEFINE, define)                                                                                \
  X(UNDEF, undef)                                                                                  \
  X(INCLUDE, include)                                                                              \
  X(INCLUDE_NEXT, include_next)                                                                    \
  X(IMPORT, import)                                                                                \
  X(EMBED, embed)                                                                                  \
  X(IF, if)                                                                                        \
  X(IFDEF, ifdef)                                                                                  \
  X(IFNDEF, ifndef)                                                                                \
  X(ELIF, elif)                                                                                    \
  X(ELIFDEF, elifdef)                                                                              \
  X(ELIFNDEF, elifndef)                                                                            \
  X(ELSE, else)                                                                                    \
  X(ENDIF, endif)                                                                                  \
  X(LINE, line)                                                                                    \
  X(ERROR, error)                                                                                  \
  X(WARNING, warning)                                                                              \
  X(PRAGMA, pragma)                                                                                \
  X(IDENT, ident)                                                                                  \
  X(SCCS, sccs)

#define DIRECTIVE_KINDS(X)                                                                         \
  X(NULL, null)             /* a lone # */                                                         \
  X(LINEMARKER, linemarker) /* # 40 "gen.y" */                                                     \
  X(UNKNOWN, unknown)       /* # anything else */                                                  \
  NAMED_DIRECTIVES(X)

#define AS_KIND(id, name) KIND_##id,
typedef enum { TOKEN_KINDS(AS_KIND) KIND_COUNT } TokenKind;
#undef AS_KIND
enum { LANGUAGE_KIND_COUNT = (int)LANGUAGE_COUNT * KIND_COUNT }; // (language, kind) pairs

#define AS_DIRECTIVE(id, name) DIRECTIVE_##id,
typedef enum { DIRECTIVE_NONE, DIRECTIVE_KINDS(AS_DIRECTIVE) DIRECTIVE_COUNT } Directive;
#undef AS_DIRECTIVE

extern const char *const KIND_NAMES[KIND_COUNT];
extern const char *const DIRECTIVE_NAMES[DIRECTIVE_COUNT]; // null for DIRECTIVE_NONE

// Returns the index of `name` in a table of names such as KIND_NAMES, or -1.
int find_name_index(const char *const names[], int count, const char *name);
