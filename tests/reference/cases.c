#include "tests/reference/cases.h"

#include "pipeline/selftest/mismatch.h"
#include "reference/reference.h"
#include "tests/support/test.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

enum { CASE_SIZE_MAX = 1 << 16, CASE_COUNT_MIN = 40 };

// Reads the file `path` + `suffix` into `bytes`, appends a NUL, and returns the file size.
static size_t read_case_file(const char *path, const char *suffix, char bytes[CASE_SIZE_MAX]) {
  char name[4096];
  snprintf(name, sizeof name, "%s%s", path, suffix);
  FILE *file = fopen(name, "rb");
  ck_assert_msg(file, "cannot read %s", name);
  size_t size = fread(bytes, 1, CASE_SIZE_MAX - 1, file);
  ck_assert(feof(file));
  fclose(file);
  bytes[size] = '\0';
  return size;
}

static void check_case(const char *path, const Tokens *tokens, size_t index, size_t end) {
  static char expected[CASE_SIZE_MAX];
  read_case_file(path, ".tokens", expected);
  char *remaining = expected;
  for (const char *row; *(row = strsep(&remaining, "\n")); index++) {
    // The token before an undefined token may extend into it.
    if (strstr(row, " undefined ") ||
        memmem(remaining, strcspn(remaining, "\n"), " undefined ", 11))
      return;
    ck_assert_msg(index < end, "%s: no token for %s", path, row);
    const char *directive = DIRECTIVE_NAMES[tokens->directives[index]];
    char actual[64];
    snprintf(actual, sizeof actual, "%4u %3u %-11s %-12s", tokens->starts[index],
             tokens->lengths[index], KIND_NAMES[tokens->kinds[index]], directive ? directive : "-");
    ck_assert_msg(strncmp(row, actual, strlen(actual)) == 0, "%s:\nexpected %s\nactual   %s", path,
                  row, actual);
  }
  ck_assert_msg(index == end, "%s: %zu extra tokens", path, end - index);
}

static void check_language(Engine *engine, Language language, const char *pattern) {
  glob_t cases;
  ck_assert_int_eq(glob(pattern, 0, nullptr, &cases), 0);
  ck_assert_uint_ge(cases.gl_pathc, CASE_COUNT_MIN);
  Batch batch = {.language = language};
  for (size_t i = 0; i < cases.gl_pathc; i++) {
    static char source[CASE_SIZE_MAX];
    size_t size = read_case_file(cases.gl_pathv[i], "", source);
    ASSERT_OK(batch_add(&batch, source, size, &test_message));
  }

  const Tokens *tokens;
  ASSERT_OK(engine_tokenize(engine, &batch, &tokens, &test_message));
  for (size_t i = 0; i < cases.gl_pathc; i++)
    check_case(cases.gl_pathv[i], tokens, tokens->token_offsets[i], tokens->token_offsets[i + 1]);

  Tokens reference = {};
  Mismatch difference = {};
  ASSERT_OK(reference_tokenize(&batch, &reference, &test_message));
  ck_assert_msg(!find_token_mismatch(&batch, &reference, tokens, &difference), "%s: %s",
                cases.gl_pathv[difference.source], difference.description.text);
  tokens_free(&reference);
  batch_free(&batch);
  globfree(&cases);
}

void check_cases(EngineKind kind, EngineMode mode) {
  Engine *engine;
  ASSERT_OK(engine_open(kind, &engine, &test_message));
  engine_set_mode(engine, mode);
  check_language(engine, LANGUAGE_C, SOURCE_DIR "/tests/cases/c/*.c");
  check_language(engine, LANGUAGE_RUST, SOURCE_DIR "/tests/cases/rust/*.rs");
  engine_close(engine);
}
