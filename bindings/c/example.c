// Tokenizes two sources stored in one buffer, and prints their tokens.
//
//   cc example.c $(pkg-config --cflags --libs lexmill) -o example
#include <lexmill.h>
#include <stdio.h>

static const char HAYSTACK[] = "#define N 4\nint row[N];";
static const size_t OFFSETS[] = {0, 12}, LENGTHS[] = {12, 11};

static void print_tokens(const lexmill_batch *batch, const lexmill_tokens *tokens) {
  for (size_t source = 0, token = 0; source < batch->source_count; source++) {
    const char *text = HAYSTACK + batch->offsets[source];
    for (size_t end = token + tokens->source_counts[source]; token < end; token++) {
      const char *directive = lexmill_directive_name(tokens->directives[token]);
      printf("%zu %-10s %-6s %.*s\n", source, lexmill_kind_name(tokens->kinds[token]),
             directive ? directive : "-", (int)tokens->lengths[token],
             text + tokens->starts[token]);
    }
  }
}

int main(void) {
  lexmill_batch batch = {LEXMILL_LANGUAGE_C, HAYSTACK, sizeof HAYSTACK, OFFSETS, LENGTHS, 2};
  lexmill_lexer *lexer;
  lexmill_tokens tokens;
  lexmill_error error;
  lexmill_status status = lexmill_open(LEXMILL_ENGINE_CPU, &lexer, &error);
  if (status == LEXMILL_OK) status = lexmill_tokenize(lexer, &batch, &tokens, &error);
  if (status == LEXMILL_OK)
    print_tokens(&batch, &tokens);
  else
    fprintf(stderr, "%s\n", error.text);
  lexmill_close(lexer);
  return status != LEXMILL_OK;
}
