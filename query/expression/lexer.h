// The lexer for metrics files.
#pragma once

#include "base/memory.h"

typedef enum {
  METRIC_TOKEN_END, // end of the line or of the text; comments are skipped
  METRIC_TOKEN_NAME,
  METRIC_TOKEN_NUMBER,
  METRIC_TOKEN_STRING, // includes the quotes; an unterminated quote is a symbol
  METRIC_TOKEN_SYMBOL, // an operator, or any other character
} MetricTokenKind;

typedef struct {
  const char *text;
  uint32_t size;
  MetricTokenKind kind;
} MetricToken;

// Returns the first token from `text` on. METRIC_TOKEN_END is empty, at the line break or the NUL.
MetricToken lex_metric_token(const char *text);

static inline MetricToken lex_next_metric_token(MetricToken token) {
  return lex_metric_token(token.text + token.size);
}

static inline bool is_spelled(MetricToken token, const char *spelling) {
  return strlen(spelling) == token.size && memcmp(token.text, spelling, token.size) == 0;
}

// Returns the index of `token` in `names`, which may contain nulls, or -1.
int find_token_in_names(MetricToken token, const char *const names[], int count);

// The arguments for a "%.*s" that prints `token` in a message.
#define FORMAT_TOKEN(token) (int)min_size((token).size, 60), (token).text
