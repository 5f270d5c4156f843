#include "base/memory.h"
#include "reference/reference.h"
#include "tests/reference/cases.h"
#include "tests/support/test.h"

#include <string.h>

START_TEST(cases_pass_on_reference_engine) { check_cases(ENGINE_REFERENCE, (EngineMode){}); }
END_TEST

START_TEST(cases_pass_on_cpu_engine) {
  check_cases(ENGINE_CPU, (EngineMode){.poison = true});
  check_cases(ENGINE_CPU, (EngineMode){.poison = true, .narrow_vectors = true});
  check_cases(ENGINE_CPU, (EngineMode){.poison = true, .portable = true});
}
END_TEST

// Tokenizes `source` and returns the tokens as space-separated kind(text) items.
static Buffer dump_tokens(Language language, const void *source, size_t size) {
  Batch batch = {.language = language};
  Tokens tokens = {};
  ASSERT_OK(batch_add(&batch, source, size, &test_message));
  ASSERT_OK(reference_tokenize(&batch, &tokens, &test_message));
  Buffer text = {};
  for (size_t i = 0; i < tokens.count; i++)
    buffer_printf(&text, "%s%s(%.*s)", i ? " " : "", KIND_NAMES[tokens.kinds[i]],
                  (int)tokens.lengths[i], batch.haystack + tokens.starts[i]);
  tokens_free(&tokens);
  batch_free(&batch);
  return text;
}

// Inputs whose tokens the oracles leave undefined, with the tokens that docs/tokens.md specifies.
static const struct {
  Language language;
  const char *source, *tokens;
} UNDEFINED_CASES[] = {
    {LANGUAGE_C, "\xFF\xC2\xA0z 1\xE9", "identifier(\xFF\xC2\xA0z) number(1\xE9)"},
    {LANGUAGE_C, "\\u0041\\N{NO SUCH NAME}", "identifier(\\u0041\\N{NO SUCH NAME})"},
    {LANGUAGE_C, "R\"a b\"", "identifier(R) string(\"a b\")"},
    {LANGUAGE_C, "R\"0123456789abcdefg(\"", "identifier(R) string(\"0123456789abcdefg(\")"},
    {LANGUAGE_C, "LR\"a(\n)\" x", "unknown(LR\"a(\n)\" x)"},
    {LANGUAGE_C, "a\\\n\rb", "identifier(a) identifier(b)"},
    {LANGUAGE_RUST, "\xFF€ '\xE9'", "identifier(\xFF€) char('\xE9')"},
    {LANGUAGE_RUST, "0x 1e+ 0b_z", "number(0x) number(1e+) number(0b_z)"},
    {LANGUAGE_RUST, "'' '1a", "unknown(') char(' ') number(1a)"},
    {LANGUAGE_RUST, "'ab'", "lifetime('ab) unknown(')"},
    {LANGUAGE_RUST, "b'\\\n'", "unknown(b'\\) unknown(')"},
    {LANGUAGE_RUST, "br#x", "identifier(br) punctuator(#) identifier(x)"},
    {LANGUAGE_RUST, "r##\"a\"#\nb", "unknown(r##\"a\"#\nb)"},
    {LANGUAGE_RUST, "---\r\na\r\n---\r\nb", "frontmatter(---\r\na\r\n---) identifier(b)"},
    {LANGUAGE_RUST, "----\n---\nb", "unknown(----\n---\nb)"},
    {LANGUAGE_RUST, " ---", "punctuator(-) punctuator(-) punctuator(-)"},
};

START_TEST(undefined_input_produces_documented_tokens) {
  Buffer text = dump_tokens(UNDEFINED_CASES[_i].language, UNDEFINED_CASES[_i].source,
                            strlen(UNDEFINED_CASES[_i].source));
  ck_assert_str_eq((const char *)text.bytes, UNDEFINED_CASES[_i].tokens);
  buffer_free(&text);
}
END_TEST

START_TEST(raw_string_with_256_hashes_is_one_unknown_token) {
  char source[1 + 256 + 2 + 256 + 1];
  memset(source, '#', sizeof source);
  source[0] = 'r';
  source[257] = source[258] = '"';
  Buffer text = dump_tokens(LANGUAGE_RUST, source, sizeof source), expected = {};
  buffer_printf(&expected, "unknown(%.*s) punctuator(#)", (int)sizeof source - 1, source);
  ck_assert_str_eq((const char *)text.bytes, (const char *)expected.bytes);
  buffer_free(&text);
  buffer_free(&expected);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_test(tests, cases_pass_on_reference_engine);
  tcase_add_test(tests, cases_pass_on_cpu_engine);
  tcase_add_loop_test(tests, undefined_input_produces_documented_tokens, 0,
                      COUNT_OF(UNDEFINED_CASES));
  tcase_add_test(tests, raw_string_with_256_hashes_is_one_unknown_token);
}
