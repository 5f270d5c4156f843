#include "base/memory.h"
#include "kernels/cpu/lexer.h"
#include "tests/support/test.h"

#include <string.h>

// Each unit triggers a rule whose lookahead could scan the remaining input. Such quadratic
// behaviour would take hours on 1,000,000 repetitions.
static const struct {
  Language language;
  const char *unit;
  size_t token_count;
} CASES[] = {
    {LANGUAGE_C, "\\ \n", 0},       {LANGUAGE_C, "a\\\n", 1},  {LANGUAGE_C, "1.", 1},
    {LANGUAGE_C, "'\\", 1},         {LANGUAGE_RUST, "'\\", 1}, {LANGUAGE_RUST, "/*\n", 1},
    {LANGUAGE_C, "R\"(", 1},        {LANGUAGE_C, "#/*", 2},    {LANGUAGE_RUST, "r####\"", 1},
    {LANGUAGE_RUST, "##", 2000000},
};

START_TEST(repeated_lookahead_triggers_lex_in_linear_time) {
  Buffer source = {};
  for (int i = 0; i < 1000000; i++) buffer_append(&source, CASES[_i].unit, strlen(CASES[_i].unit));
  Batch batch = {.language = CASES[_i].language};
  Tokens tokens = {};
  ASSERT_OK(batch_add(&batch, source.bytes, source.size, &test_message));
  ASSERT_OK(get_cpu_lexer(0)->tokenize(&batch, &tokens, &test_message));
  ck_assert_uint_eq(tokens.count, CASES[_i].token_count);
  tokens_free(&tokens);
  batch_free(&batch);
  buffer_free(&source);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_loop_test(tests, repeated_lookahead_triggers_lex_in_linear_time, 0, COUNT_OF(CASES));
}
