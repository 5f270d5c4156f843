// Tests that `ingest` and `regress` neither lose stored files nor pass without any source.
#include "tests/support/archives.h"
#include "tests/support/shell.h"

#define COUNT_FILES "sqlite3 tokens.db 'SELECT count(*) FROM files'"

START_TEST(damage_to_stored_files_retains_package) {
  static const char *const EDITS[] = {"truncate -s 50 app/vendor.tar.gz",
                                      "head -c 64 /dev/zero >app/b.c",
                                      "echo version https://git-lfs.github.com/spec/v1 >app/b.c"};
  write_text("app/a.c", "a");
  write_text("app/b.c", "b");
  write_text("app/vendor.tar", "always damaged");
  WRITE_ARCHIVE("app/vendor.tar.gz", {"v.c", "v"});
  ASSERT_EXIT(0, "tar cf app.tar app && lexmill ingest app.tar && lexmill regress --baseline "
                 "base.db --accept app.tar");
  ASSERT_EXIT(0, "echo changed >app/a.c && tar cf app.tar app && lexmill ingest app.tar && lexmill "
                 "regress --baseline base.db app.tar");
  ASSERT_EXIT(3, "%s; tar cf app.tar app; lexmill ingest app.tar", EDITS[_i]);
  ASSERT_CONTAINS(shell.err, "its 1 stored file; its last valid version is retained");
  ASSERT_PRINTS("3\n", COUNT_FILES);
  ASSERT_EXIT(1, "lexmill regress --baseline base.db app.tar");
  ASSERT_PRINTS("2\n", "lexmill ingest --force app.tar && " COUNT_FILES);
}
END_TEST

START_TEST(emptied_input_replaces_nothing_unless_forced) {
  write_text("d/a.c", "a");
  write_text("other.c", "b");
  ASSERT_EXIT(2, "lexmill ingest d && rm d/a.c && lexmill ingest d");
  ASSERT_EXIT(3, "lexmill ingest d other.c");
  ASSERT_CONTAINS(shell.err, "only --force empties a package");
  ASSERT_PRINTS("2\n", COUNT_FILES);
  ASSERT_PRINTS("1\n", "lexmill ingest --force d && " COUNT_FILES);
}
END_TEST

START_TEST(run_without_sources_fails_and_names_what_it_found) {
  WRITE_ARCHIVE("a.tar", {"a.c", "a"});
  WRITE_ARCHIVE("cxx.tar", {"a.cpp", "a"});
  write_text("mirror/rows.parquet", "PAR1");
  for (int run = 0; run < 2; run++) {
    ASSERT_EXIT(2, "ln -sf ../a.tar mirror; lexmill ingest mirror");
    ASSERT_CONTAINS(shell.err, "only 1 symbolic link (see --follow), 1 Parquet file");
  }
  ASSERT_EXIT(2, "lexmill ingest cxx.tar");
  ASSERT_CONTAINS(shell.err, "only 1 C++ file");
  ASSERT_PRINTS("1\n", "lexmill ingest --follow mirror cxx.tar && " COUNT_FILES);
}
END_TEST

START_TEST(summary_counts_skipped_directories) {
  write_text("d/a.c", "a");
  write_text("d/.pc/fix/a.c", "old");
  ASSERT_PRINTS("1\n", "lexmill ingest d && " COUNT_FILES);
  ASSERT_CONTAINS(shell.err, "Skipped:  1 .pc or CACHEDIR.TAG path");
  ASSERT_PRINTS("2\n", "lexmill ingest --no-default-excludes d && " COUNT_FILES);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_loop_test(tests, damage_to_stored_files_retains_package, 0, 3);
  tcase_add_test(tests, emptied_input_replaces_nothing_unless_forced);
  tcase_add_test(tests, run_without_sources_fails_and_names_what_it_found);
  tcase_add_test(tests, summary_counts_skipped_directories);
}
