#include "kernels/engine.h"
#include "tests/support/shell.h"

START_TEST(gpu_metrics_equal_cpu_metrics) {
  ASSERT_EXIT(0, "lexmill ingest $SOURCE_DIR/corpora/sample $SOURCE_DIR/tests/cases");
  ASSERT_EXIT(0, "cp $SOURCE_DIR/pipeline/measure/starter.metrics m && "
                 "echo 'real = sum(1.0 / len / (seq + 1))' >>m && for engine in cpu cuda; do "
                 "lexmill measure --engine $engine m && "
                 "lexmill query --format tsv 'SELECT * FROM metrics' >$engine || exit; done");
  ASSERT_EXIT(0, "test -s cpu && cmp cpu cuda");
}
END_TEST

START_TEST(gpu_passes_selftest_matrix) {
  ASSERT_EXIT(0, "lexmill selftest --engine cuda --size 1 --jobs 1");
  ASSERT_CONTAINS(shell.out, "overwrites");
}
END_TEST

void test_register(TCase *tests) {
  Engine *engine;
  if (engine_open(ENGINE_CUDA, &engine, &test_message) != STATUS_OK) test_skip(test_message.text);
  engine_close(engine);
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_test(tests, gpu_metrics_equal_cpu_metrics);
  tcase_add_test(tests, gpu_passes_selftest_matrix);
}
