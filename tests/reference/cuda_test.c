#include "kernels/cuda/lex_job.h"
#include "tests/reference/cases.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>

START_TEST(cases_pass_with_direct_launch) {
  check_cases(ENGINE_CUDA, (EngineMode){.poison = true});
}
END_TEST

START_TEST(cases_pass_with_graph_launch) {
  check_cases(ENGINE_CUDA, (EngineMode){.poison = true, .use_graph = true, .large_batch = true});
}
END_TEST

// The raw string rule looks ahead to the closing delimiter, and a thread's lookahead is limited.
START_TEST(only_large_raw_string_falls_back_to_cpu) {
  static char source[2 * MAX_LOOKAHEAD];
  Engine *engine;
  ASSERT_OK(engine_open(ENGINE_CUDA, &engine, &test_message));
  for (int is_raw = 0; is_raw <= 1; is_raw++) {
    memset(source, ')', sizeof source);
    source[0] = is_raw ? 'R' : 'L';
    source[1] = source[sizeof source - 1] = '"';
    source[2] = '(';
    Batch batch = {.language = LANGUAGE_C};
    const Tokens *tokens;
    ASSERT_OK(batch_add(&batch, source, sizeof source, &test_message));
    ASSERT_OK(engine_tokenize(engine, &batch, &tokens, &test_message));
    ck_assert_uint_eq(tokens->count, 1);
    ck_assert_uint_eq(tokens->kinds[0], KIND_STRING);
    ck_assert_uint_eq(tokens->lengths[0], sizeof source);
    ck_assert_uint_eq(engine_get_fallback_counts(engine).bytes, is_raw ? sizeof source : 0);
    batch_free(&batch);
  }
  engine_close(engine);
}
END_TEST

void test_register(TCase *tests) {
  Engine *engine;
  if (engine_open(ENGINE_CUDA, &engine, &test_message) != STATUS_OK) test_skip(test_message.text);
  engine_close(engine);
  setenv("CK_FORK", "no", 1); // an initialized CUDA driver is unusable after fork
  tcase_add_test(tests, cases_pass_with_direct_launch);
  tcase_add_test(tests, cases_pass_with_graph_launch);
  tcase_add_test(tests, only_large_raw_string_falls_back_to_cpu);
}
