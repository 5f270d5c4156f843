// The benchmark's verification must detect a mismatch in any segment of a batch.
#include "bench/check.h"
#include "reference/reference.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>

enum { SOURCE_COUNT = 5, SOURCE_BYTES = SEGMENT_BYTES / 2 };

START_TEST(token_mismatch_is_detected_in_every_source) {
  char *text = malloc(SOURCE_BYTES);
  ck_assert_ptr_nonnull(text);
  memset(text, ' ', SOURCE_BYTES);
  text[0] = text[SOURCE_BYTES - 1] = 'a';
  Batch batch = {.language = LANGUAGE_C};
  for (int i = 0; i < SOURCE_COUNT; i++)
    ASSERT_OK(batch_add(&batch, text, SOURCE_BYTES, &test_message));
  Tokens tokens = {};
  ASSERT_OK(reference_tokenize(&batch, &tokens, &test_message));
  ASSERT_OK(check_tokens(&batch, &tokens, &test_message));

  ck_assert_uint_eq(tokens.count, 2 * SOURCE_COUNT);
  for (size_t i = 0; i < tokens.count; i++) {
    tokens.kinds[i] = KIND_NUMBER;
    ck_assert_int_eq(check_tokens(&batch, &tokens, &test_message), STATUS_CORRUPT);
    tokens.kinds[i] = KIND_IDENTIFIER;
  }
  tokens_free(&tokens);
  batch_free(&batch);
  free(text);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_test(tests, token_mismatch_is_detected_in_every_source);
}
