#include "tests/support/shell.h"

START_TEST(every_command_help_has_example) {
  ASSERT_EXIT(0,
              "lexmill --help | sed -n '/^Commands:/,/^$/s/^  \\([a-z]*\\) .*/\\1/p' >commands &&"
              "test -s commands && for command in $(<commands); do"
              "  lexmill $command --help | grep -c \"^  .*lexmill $command\" || exit; done");
}
END_TEST

START_TEST(usage_error_exits_2_and_reports_cause) {
  static const char *const CASES[][2] = {
      {"", "Usage:"},
      {"digest", "no command 'digest'"},
      {"$'\\e[2J\\xff'", "'\\x1b[2J\\xff'"},
      {"help --colour", "no flag --colour"},
      {"help a b", "does not expect 'b'"},
  };
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
    ASSERT_EXIT(2, "lexmill %s", CASES[i][0]);
    ASSERT_CONTAINS(shell.err, CASES[i][1]);
    ck_assert_str_eq(shell.out, "");
  }
}
END_TEST

START_TEST(flags_are_parsed_until_double_dash) {
  write_text("--odd.c", "x");
  ASSERT_EXIT(0, "lexmill --db stats --jobs=1 ingest --engine CPU -- --odd.c && test -s stats");
  ASSERT_PRINTS("x", "lexmill cat --db=stats -- --odd.c --odd.c");
}
END_TEST

START_TEST(stdout_write_error_exits_2) {
  ASSERT_EXIT(2, "lexmill --help >/dev/full");
  ASSERT_CONTAINS(shell.err, "No space left");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_test(tests, every_command_help_has_example);
  tcase_add_test(tests, usage_error_exits_2_and_reports_cause);
  tcase_add_test(tests, flags_are_parsed_until_double_dash);
  tcase_add_test(tests, stdout_write_error_exits_2);
}
