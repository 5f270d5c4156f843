#include "base/memory.h"
#include "base/random.h"
#include "tests/support/shell.h"

#include <lexmill.h>

static lexmill_lexer *lexer;
static lexmill_tokens tokens;
static lexmill_error error;

static void open_lexer() {
  ck_assert_int_eq(lexmill_open(LEXMILL_ENGINE_CPU, &lexer, &error), LEXMILL_OK);
}

static void close_lexer() { lexmill_close(lexer); }

START_TEST(sources_may_overlap_and_be_unordered) {
  [[gnu::nonstring]] const char haystack[8] = "/*a*/if'";
  const size_t offsets[] = {5, 0, 8, 0, 2}, lengths[] = {3, 7, 0, 3, 1};
  lexmill_batch batch = {LEXMILL_LANGUAGE_C, haystack, sizeof haystack, offsets, lengths, 5};
  ck_assert_int_eq(lexmill_tokenize(lexer, &batch, &tokens, &error), LEXMILL_OK);
  const uint32_t counts[] = {2, 2, 0, 1, 1};
  ck_assert_mem_eq(tokens.source_counts, counts, sizeof counts);
  Buffer actual = {};
  for (size_t i = 0; i < tokens.count; i++)
    buffer_printf(&actual, "%s %u+%u, ", lexmill_kind_name(tokens.kinds[i]), tokens.starts[i],
                  tokens.lengths[i]);
  ck_assert_str_eq((char *)actual.bytes, "keyword 0+2, unknown 2+1, comment 0+5, keyword 5+2, "
                                         "unknown 0+3, identifier 0+1, ");
  buffer_free(&actual);
}
END_TEST

static bool matches_token_range(const lexmill_tokens *expected, size_t first_token) {
  size_t count = expected->count;
  return count == 0 || (memcmp(tokens.kinds + first_token, expected->kinds, count) == 0 &&
                        memcmp(tokens.directives + first_token, expected->directives, count) == 0 &&
                        memcmp(tokens.starts + first_token, expected->starts, 4 * count) == 0 &&
                        memcmp(tokens.lengths + first_token, expected->lengths, 4 * count) == 0);
}

// The total size is several times an engine's batch size.
START_TEST(large_batch_equals_per_source_results) {
  enum { HAYSTACK_BYTES = 20000, SOURCE_COUNT = 500 };
  static constexpr char ALPHABET[] = "ab1 \n\n\"'/*#\\(;";
  static char haystack[HAYSTACK_BYTES];
  size_t offsets[SOURCE_COUNT], lengths[SOURCE_COUNT];
  Random random = {1};
  for (size_t i = 0; i < HAYSTACK_BYTES; i++)
    haystack[i] = ALPHABET[random_below(&random, sizeof ALPHABET)];
  for (size_t i = 0; i < SOURCE_COUNT; i++) {
    offsets[i] = random_below(&random, HAYSTACK_BYTES);
    lengths[i] = random_below(&random, HAYSTACK_BYTES - offsets[i] + 1);
  }
  lexmill_batch batch = {(lexmill_language)_i, haystack, HAYSTACK_BYTES, offsets, lengths,
                         SOURCE_COUNT};
  ck_assert_int_eq(lexmill_tokenize(lexer, &batch, &tokens, &error), LEXMILL_OK);

  lexmill_lexer *second_lexer;
  ck_assert_int_eq(lexmill_open(LEXMILL_ENGINE_CPU, &second_lexer, nullptr), LEXMILL_OK);
  size_t first_token = 0;
  for (size_t i = 0; i < SOURCE_COUNT; first_token += tokens.source_counts[i++]) {
    lexmill_batch single_batch = {batch.language, haystack,    HAYSTACK_BYTES,
                                  offsets + i,    lengths + i, 1};
    lexmill_tokens single_tokens;
    ck_assert_int_eq(lexmill_tokenize(second_lexer, &single_batch, &single_tokens, nullptr),
                     LEXMILL_OK);
    ck_assert(single_tokens.count == tokens.source_counts[i] &&
              matches_token_range(&single_tokens, first_token));
  }
  ck_assert_uint_eq(first_token, tokens.count);
  lexmill_close(second_lexer);
}
END_TEST

START_TEST(lexer_is_usable_after_invalid_arguments) {
  size_t offset = 1, length = SIZE_MAX;
  lexmill_batch batch = {LEXMILL_LANGUAGE_RUST, "fn", 2, &offset, &length, 1};
  ck_assert_int_eq(lexmill_tokenize(lexer, &batch, &tokens, &error), LEXMILL_BAD_ARGUMENT);
  ASSERT_CONTAINS(error.text, "source 0 ends outside");
  batch.haystack_size = SIZE_MAX;
  length = (1 << 30) + 1;
  ck_assert_int_eq(lexmill_tokenize(lexer, &batch, &tokens, nullptr), LEXMILL_TOO_LARGE);
  ck_assert_int_eq(lexmill_tokenize(lexer, &(lexmill_batch){}, &tokens, nullptr), LEXMILL_OK);
  ck_assert_uint_eq(tokens.count, 0);
  ck_assert_ptr_null(lexmill_kind_name(LEXMILL_KIND_UNKNOWN + 1));
}
END_TEST

START_TEST(requested_engine_runs_or_reports_error) {
  lexmill_lexer *requested_lexer;
  lexmill_status status = lexmill_open((lexmill_engine)_i, &requested_lexer, &error);
  if (_i == LEXMILL_ENGINE_CUDA && status == LEXMILL_NO_ENGINE) {
    ck_assert_ptr_null(requested_lexer);
    ASSERT_CONTAINS(error.text, "CUDA");
    return;
  }
  ck_assert_int_eq(status, LEXMILL_OK);
  lexmill_batch batch = {LEXMILL_LANGUAGE_RUST, "&'a", 3, &(size_t){}, &(size_t){3}, 1};
  ck_assert_int_eq(lexmill_tokenize(requested_lexer, &batch, &tokens, &error), LEXMILL_OK);
  ck_assert(tokens.count == 2 && tokens.kinds[1] == LEXMILL_KIND_LIFETIME);
  lexmill_close(requested_lexer);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, open_lexer, close_lexer);
  tcase_add_test(tests, sources_may_overlap_and_be_unordered);
  tcase_add_loop_test(tests, large_batch_equals_per_source_results, 0, 2);
  tcase_add_test(tests, lexer_is_usable_after_invalid_arguments);
  tcase_add_loop_test(tests, requested_engine_runs_or_reports_error, 0,
                      LEXMILL_ENGINE_REFERENCE + 1);
}
