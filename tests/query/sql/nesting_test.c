// Tests of bracket nesting across C conditionals, in the token columns and in search.
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/random.h"
#include "tests/support/shell.h"

#include <stdio.h>

#define QUERY "lexmill query --format tsv --no-header "

static const char *const CASES[][2] = {
    {"{\n#ifdef A\n{\n#else\n{\n#endif\na } b } c", "a2 b1 c0"},
    {"{ {\n#ifdef A\n} a\n#elif B\nb }\n#else\nc }\n#endif\nd } e", "a1 b2 c2 d1 e0"},
    {"#if 0 // x\n{ a\n#endif\nb", "a1 b0"},
    {"#if 0\n{ {\n#elif 0\n{ { {\n#elifdef A\n{\n#else\n#endif\na", "a1"},
    {"#if 0 || A\n{\n#else\n#endif\na", "a1"},
    {"#if A\n#if B\n(\n#else\n( (\n#endif\na\n#else\nb\n#endif\nc", "a1 b0 c1"},
    {"{\n#else\na\n#endif\nb\n#if A\n}\n#else\nc", "a1 b1 c1"},
};

START_TEST(branches_start_from_brackets_open_at_if) {
  write_text("a.c", CASES[_i][0]);
  ASSERT_EXIT(0, "lexmill ingest a.c");
  ASSERT_PRINTS(CASES[_i][1], QUERY "\"SELECT group_concat(text || depth, ' ') FROM tokens "
                                    "WHERE text GLOB '[a-z]'\" | tr -d '\\n'");
}
END_TEST

START_TEST(parent_lookup_includes_later_branches) {
  write_text("a.c", "{\n#if A\na }\n#else\nb }\n#endif\nc");
  ASSERT_EXIT(0, "lexmill ingest a.c");
  ASSERT_PRINTS("a\nb\n", QUERY "'SELECT text FROM tokens WHERE parent = 0'");
  ASSERT_PRINTS("0\t5\n5\t0\n9\t0\n",
                QUERY "'SELECT seq, partner FROM tokens WHERE partner IS NOT NULL'");
}
END_TEST

START_TEST(runs_end_at_partner_across_branches) {
  write_text("a.c", "f() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n}\n}\n"
                    "g() { while (c) {\n#if A\n}\n#else\n}\n#endif\n}\n"
                    "h() {\n#if 0\n}\n#endif\n}\n");
  ASSERT_EXIT(0, "lexmill ingest a.c");
  ASSERT_PRINTS("1\t8\n3\t7\n5\t7\n9\t15\n9\t11\n16\t20\n",
                QUERY "'SELECT m.line, t.line FROM matches('\\''{ $$$ }'\\'') m JOIN tokens t "
                      "ON t.file_id = m.file_id AND t.seq = m.last_seq ORDER BY m.seq'");
}
END_TEST

START_TEST(lazy_matching_agrees_with_partner_column) {
  static const char *const LEXEMES[] = {
      "(", "(", ")", ")", "a", "\n#if A\n", "\n#if 0\n", "\n#else\n", "\n#endif\n", "\n#endif\n"};
  enum { FILE_COUNT = 500, LEXEMES_PER_FILE = 20 };
  Random random = {1};
  for (int file = 0; file < FILE_COUNT; file++) {
    SCOPED(buffer_free) Buffer text = {};
    for (int i = 0; i < LEXEMES_PER_FILE; i++)
      buffer_append_string(&text, LEXEMES[random_below(&random, COUNT_OF(LEXEMES))]);
    char path[32];
    snprintf(path, sizeof path, "src/%d.c", file);
    write_file(path, text.bytes, text.size);
  }
  ASSERT_EXIT(0, "lexmill ingest src");
  // In `( ( ... ) )`, the run steps from the second opener to its partner.
  write_text("query.sql",
             "WITH actual AS (SELECT file_id, seq, last_seq FROM matches('( $$$ )')), "
             "pairs AS (SELECT a.file_id, a.seq, b.partner + 1 AS last_seq FROM tokens a "
             "JOIN tokens b ON b.file_id = a.file_id AND b.seq = a.seq + 1 "
             "JOIN tokens c ON c.file_id = a.file_id AND c.seq = b.partner + 1 "
             "WHERE a.text = '(' AND b.text = '(' AND c.text = ')') "
             "SELECT count(*) > 20, sum((file_id, seq, last_seq) NOT IN actual) FROM pairs");
  ASSERT_PRINTS("1\t0\n", QUERY "<query.sql");
}
END_TEST

START_TEST(macros_include_rust_declarative_macros) {
  write_text("a.rs", "pub macro twice($v:expr) { $v * 2 }\nmacro /**/ pick { () => { 0 } }\n"
                     "macro $name() {} r#macro x() {} macro");
  ASSERT_EXIT(0, "lexmill ingest a.rs");
  ASSERT_PRINTS("twice\t$v:expr\t$v * 2\npick\t\t() => { 0 }\n",
                QUERY "'SELECT name, params, body FROM macros'");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_loop_test(tests, branches_start_from_brackets_open_at_if, 0,
                      sizeof CASES / sizeof *CASES);
  tcase_add_test(tests, parent_lookup_includes_later_branches);
  tcase_add_test(tests, runs_end_at_partner_across_branches);
  tcase_add_test(tests, lazy_matching_agrees_with_partner_column);
  tcase_add_test(tests, macros_include_rust_declarative_macros);
}
