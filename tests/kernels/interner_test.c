#include "base/memory.h"
#include "kernels/cpu/interner.h"
#include "kernels/engine.h"
#include "tests/support/test.h"

#include <string.h>

// Asserts that `column`, formatted as space-separated id:text pairs, equals `expected`.
static void assert_column(const Batch *batch, const CodedColumn *column, const char *expected) {
  Buffer text = {};
  for (size_t i = 0; i < column->id_count; i++) {
    Span span = column->spans[get_coded_id(column, i)];
    buffer_printf(&text, "%s%u:%.*s", i ? " " : "", get_coded_id(column, i), (int)span.length,
                  batch->haystack + span.offset);
  }
  ck_assert_str_eq((const char *)text.bytes, expected);
  buffer_free(&text);
}

START_TEST(ids_follow_first_occurrence_and_distinguish_tags) {
  static const char *const SOURCES[] = {"a=\"x\"\ta", "#include\t\"x\"\n"};
  Batch batch = {.language = LANGUAGE_C};
  for (size_t i = 0; i < COUNT_OF(SOURCES); i++)
    ASSERT_OK(batch_add(&batch, SOURCES[i], strlen(SOURCES[i]), &test_message));
  Engine *engine;
  const InternedSegment *segment;
  ASSERT_OK(engine_open(ENGINE_CPU, &engine, &test_message));
  ASSERT_OK(engine_intern(engine, &batch, &segment, &test_message));

  assert_column(&batch, &segment->token_strings, "0:a 1:= 2:\"x\" 0:a 3:# 4:include 5:\"x\"");
  ck_assert_uint_eq(segment->token_strings.tags[2], KIND_STRING);
  ck_assert_uint_eq(segment->token_strings.tags[5], KIND_HEADER_NAME);
  assert_column(&batch, &segment->whitespace, "0: 0: 0: 1:\t 0: 2: 2: 3:\t 4:\n");
  ck_assert_uint_eq(segment->whitespace.tags[3], DIRECTIVE_INCLUDE);
  ck_assert_uint_eq(segment->token_counts[0], 4);
  ck_assert_uint_eq(segment->token_counts[1], 3);
  engine_close(engine);
  batch_free(&batch);
}
END_TEST

// Items whose masked 8-byte keys could collide with each other or with an empty slot.
START_TEST(short_items_are_distinguished_by_length) {
  static const uint8_t HAYSTACK[BATCH_SLACK] = "\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\0\0"
                                               "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF";
  enum { RUN_LENGTH = 10, ITEM_COUNT = 3 * RUN_LENGTH };
  Dictionary *dictionary = dictionary_new();
  CodedStorage storage = {};
  ASSERT_OK(dictionary_begin(dictionary, HAYSTACK, 0, &storage, &test_message));
  for (uint32_t i = 0; i < 2 * ITEM_COUNT; i++) {
    uint32_t id = i % ITEM_COUNT, start = id / RUN_LENGTH * RUN_LENGTH,
             length = id % RUN_LENGTH + 1;
    ASSERT_OK(dictionary_encode(dictionary, &(DictionaryItems){0, &start, &length, &(uint8_t){}, 1},
                                &test_message));
    CodedColumn column = dictionary_get_column(dictionary);
    ck_assert_uint_eq(get_coded_id(&column, i), id);
  }
  dictionary_free(dictionary);
  coded_storage_free(&storage);
}
END_TEST

START_TEST(ids_are_stable_across_rehash_and_widening) {
  enum { NAME_COUNT = 70000 };
  Buffer source = {};
  for (int i = 0; i < 2 * NAME_COUNT; i++) buffer_printf(&source, "n%d ", i % NAME_COUNT);
  Batch batch = {.language = LANGUAGE_C};
  ASSERT_OK(batch_add(&batch, source.bytes, source.size, &test_message));
  Engine *engine;
  const InternedSegment *segment;
  ASSERT_OK(engine_open(ENGINE_CPU, &engine, &test_message));
  ASSERT_OK(engine_intern(engine, &batch, &segment, &test_message));

  size_t match_count = 0;
  for (size_t i = 0; i < segment->token_strings.id_count; i++)
    match_count += get_coded_id(&segment->token_strings, i) == i % NAME_COUNT;
  ck_assert_uint_eq(match_count, 2 * NAME_COUNT);
  engine_close(engine);
  batch_free(&batch);
  buffer_free(&source);
}
END_TEST

// Asserts that the whitespace entries match the gaps between `tokens`.
static void assert_whitespace(const Batch *batch, const Tokens *tokens, const CodedColumn *column) {
  for (size_t i = 0, start = 0; i < tokens->count; i++) {
    uint32_t id = get_coded_id(column, i);
    Span span = column->spans[id];
    if (span.length != tokens->starts[i] - start || column->tags[id] != tokens->directives[i] ||
        memcmp(batch->haystack + span.offset, batch->haystack + start, span.length) != 0)
      ck_abort_msg("token %zu has whitespace id %u", i, id);
    start = tokens->starts[i] + tokens->lengths[i];
  }
}

// The fast path handles only ids below 255, so `_i` rare entries precede the common ones.
START_TEST(common_whitespace_has_correct_ids) {
  Buffer source = {};
  for (int i = 0; i < _i; i++) buffer_printf(&source, "\t%*sx", i + 1, "");
  for (int i = 0; i < 2000; i++)
    buffer_printf(&source, "\n#define F(a) a\t+ 1\n#if A(b) c\nf(a, b,\tc,  d);");
  Batch batch = {.language = LANGUAGE_C};
  ASSERT_OK(batch_add(&batch, source.bytes, source.size, &test_message));
  for (size_t rank = 0; get_cpu_lexer(rank); rank++) {
    Tokens tokens = {};
    CpuInterner interner = {};
    const InternedSegment *segment;
    ASSERT_OK(get_cpu_lexer(rank)->tokenize(&batch, &tokens, &test_message));
    ASSERT_OK(
        interner_run(&interner, get_cpu_lexer(rank), &batch, nullptr, &segment, &test_message));
    ck_assert_uint_eq(segment->whitespace.id_count, tokens.count + 1);
    ck_assert_uint_eq(segment->whitespace.entry_count, (size_t)_i + 12);
    assert_whitespace(&batch, &tokens, &segment->whitespace);
    interner_free(&interner);
    tokens_free(&tokens);
  }
  batch_free(&batch);
  buffer_free(&source);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_loop_test(tests, common_whitespace_has_correct_ids, 0, 2);
  tcase_add_loop_test(tests, common_whitespace_has_correct_ids, 242, 258);
  tcase_add_test(tests, ids_follow_first_occurrence_and_distinguish_tags);
  tcase_add_test(tests, short_items_are_distinguished_by_length);
  tcase_add_test(tests, ids_are_stable_across_rehash_and_widening);
}
