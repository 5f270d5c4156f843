// The linker's --wrap option redirects the selftest's engine calls to wrappers that inject faults
// into the results.
#include "pipeline/selftest/selftest.h"
#include "tests/support/shell.h"

Status real_tokenize(Engine *, const Batch *, const Tokens **,
                     Message *) __asm__("__real_engine_tokenize");
Status real_intern(Engine *, const Batch *, const InternedSegment **,
                   Message *) __asm__("__real_engine_intern");
Status faulty_tokenize(Engine *, const Batch *, const Tokens **,
                       Message *) __asm__("__wrap_engine_tokenize");
Status faulty_intern(Engine *, const Batch *, const InternedSegment **,
                     Message *) __asm__("__wrap_engine_intern");

typedef enum { WRONG_KEYWORD, SPLIT_AT_TILE_BOUNDARY, WRONG_TAG, ENGINE_FAILS } InjectedFault;
static InjectedFault injected_fault;

static void inject_token_fault(const Batch *batch, const Tokens *tokens, size_t i, size_t offset) {
  if (injected_fault == WRONG_KEYWORD && tokens->kinds[i] == KIND_KEYWORD &&
      memcmp(batch->haystack + offset, "_Noreturn", 9) == 0)
    tokens->kinds[i] = KIND_IDENTIFIER;
  if (injected_fault == SPLIT_AT_TILE_BOUNDARY && tokens->kinds[i] == KIND_PUNCTUATOR &&
      offset % TILE_BOUNDARY == TILE_BOUNDARY - 1)
    tokens->lengths[i] = 1;
}

Status faulty_tokenize(Engine *engine, const Batch *batch, const Tokens **result,
                       Message *message) {
  if (injected_fault == ENGINE_FAILS) {
    message_set(message, "launch failed");
    return STATUS_ENGINE;
  }
  TRY(real_tokenize(engine, batch, result, message));
  const Tokens *tokens = *result;
  for (size_t source = 0; source < batch->source_count; source++)
    for (size_t i = tokens->token_offsets[source]; i < tokens->token_offsets[source + 1]; i++)
      inject_token_fault(batch, tokens, i, batch->sources[source].offset + tokens->starts[i]);
  return STATUS_OK;
}

// Injects the fault into every engine, including the reference.
Status faulty_intern(Engine *engine, const Batch *batch, const InternedSegment **result,
                     Message *message) {
  TRY(real_intern(engine, batch, result, message));
  if (injected_fault == WRONG_TAG && batch->segment_count && (*result)->token_strings.entry_count)
    *(uint8_t *)(*result)->token_strings.tags = KIND_COUNT;
  return STATUS_OK;
}

static Status run_with_fault(InjectedFault fault, SelftestReport *report) {
  injected_fault = fault;
  SelftestRequest request = {.engines = 1U << ENGINE_CPU, .seed = 1, .percent = 20, .jobs = 2};
  return selftest_run_lexers(&request, report, &test_message);
}

static SelftestReport assert_fault_detected(InjectedFault fault) {
  SelftestReport report = {};
  ASSERT_OK(run_with_fault(fault, &report));
  ck_assert_ptr_nonnull(report.result.failing_engine);
  ck_assert(report.reproducer.reproduces);
  return report;
}

START_TEST(misclassified_keyword_is_detected_and_minimized) {
  SelftestReport report = assert_fault_detected(WRONG_KEYWORD);
  ck_assert_int_eq(report.result.failing_engine->kind, ENGINE_CPU);
  ck_assert_str_eq(report.result.mismatch.description.text,
                   "token 0: expected keyword at 0 of length 9, got identifier at 0 of length 9");
  ck_assert_uint_eq(report.reproducer.predecessor.size, 0);
  ck_assert_uint_eq(report.reproducer.source.size, 9);
  ck_assert_mem_eq(report.reproducer.source.bytes, "_Noreturn", 9);
  reproducer_free(&report.reproducer);
}
END_TEST

static size_t count_non_spaces(const Buffer *text) {
  size_t count = 0;
  for (size_t i = 0; i < text->size; i++) count += text->bytes[i] != ' ';
  return count;
}

START_TEST(tile_boundary_fault_is_minimized_at_same_offset) {
  SelftestReport report = assert_fault_detected(SPLIT_AT_TILE_BOUNDARY);
  ASSERT_CONTAINS(report.result.mismatch.description.text, "expected punctuator");
  ck_assert_uint_eq(count_non_spaces(&report.reproducer.predecessor), 0);
  ck_assert_uint_le(count_non_spaces(&report.reproducer.source), 4);
  reproducer_free(&report.reproducer);
}
END_TEST

START_TEST(interning_fault_common_to_all_engines_is_detected) {
  SelftestReport report = assert_fault_detected(WRONG_TAG);
  ck_assert_str_eq(report.result.mismatch.description.text, "token 0 is interned wrongly");
  reproducer_free(&report.reproducer);
}
END_TEST

START_TEST(engine_failure_returns_error) {
  SelftestReport report = {};
  ck_assert_int_eq(run_with_fault(ENGINE_FAILS, &report), STATUS_ENGINE);
  ck_assert_str_eq(test_message.text, "launch failed");
}
END_TEST

START_TEST(all_available_engines_pass) {
  ASSERT_EXIT(0, "lexmill selftest --size %d --seed 2", scale_iterations(10));
  ASSERT_CONTAINS(shell.out, "(vectorised, narrower vectors, portable)");
  ASSERT_CONTAINS(shell.out, "Passed with seed 2");
}
END_TEST

START_TEST(cases_depend_on_seed_but_not_thread_count) {
  ASSERT_EXIT(0, "total() { lexmill selftest --engine reference --size 1 \"$@\" | grep ^total; };"
                 "one=$(total --jobs 1) && [[ $one == \"$(total --jobs 3)\" ]] &&"
                 "other=$(total --seed 9) && [[ $one != \"$other\" ]]");
}
END_TEST

START_TEST(unavailable_explicit_engine_fails) {
  ASSERT_EXIT(2, "CUDA_VISIBLE_DEVICES= lexmill selftest --engine cuda");
  ASSERT_NOT_CONTAINS(shell.out, "Passed");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_test(tests, misclassified_keyword_is_detected_and_minimized);
  tcase_add_test(tests, tile_boundary_fault_is_minimized_at_same_offset);
  tcase_add_test(tests, interning_fault_common_to_all_engines_is_detected);
  tcase_add_test(tests, engine_failure_returns_error);
  tcase_add_test(tests, all_available_engines_pass);
  tcase_add_test(tests, cases_depend_on_seed_but_not_thread_count);
  tcase_add_test(tests, unavailable_explicit_engine_fails);
}
