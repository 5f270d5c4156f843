#include "tests/support/test.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXIT_SKIPPED = 77, TIMEOUT_SECONDS = 120 };

Message test_message;

void test_skip(const char *reason) {
  printf("skipped: %s\n", reason);
  exit(EXIT_SKIPPED);
}

int main() {
  Suite *suite = suite_create(program_invocation_short_name);
  TCase *tests = tcase_create("all");
  tcase_set_timeout(tests, TIMEOUT_SECONDS);
  test_register(tests);
  suite_add_tcase(suite, tests);
  SRunner *runner = srunner_create(suite);
  srunner_run_all(runner, CK_ENV);
  int failure_count = srunner_ntests_failed(runner);
  srunner_free(runner);
  return failure_count ? EXIT_FAILURE : EXIT_SUCCESS;
}
