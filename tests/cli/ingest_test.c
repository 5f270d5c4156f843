// Tests of the stored data, messages and exit status of `ingest`. tests/ingest covers the input
// formats.
#include "tests/support/archives.h"
#include "tests/support/shell.h"

#define SQL "sqlite3 tokens.db \"%s\""
#define PACKAGES_QUERY "SELECT name, file_count FROM packages ORDER BY name"
#define LAST_RUN_QUERY                                                                             \
  "SELECT files_lexed, files_reused, files_ignored FROM runs ORDER BY id DESC LIMIT 1"

START_TEST(summary_counts_every_file) {
  WRITE_ARCHIVE("z.tar.gz", {"a.c", "int a;\n"}, {"copy.c", "int a;\n"}, {"a.rs", "int a;\n"},
                {"bad.c", "@ /* \xE9 */"}, {"README", "text"});
  ASSERT_PRINTS("", "lexmill ingest z.tar.gz");
  ASSERT_CONTAINS(shell.err, "Packages: 1 stored, 0 unchanged, 0 unreadable\n"
                             "Files:    3 lexed, 1 reused, 1 ignored\n"
                             "Tokens:   11 from 30 bytes in ");
  ASSERT_CONTAINS(shell.err, "MB/s\nProblems: 1 file with lexical errors, 1 with invalid UTF-8");
  ASSERT_CONTAINS(shell.err, "Engine:   cpu (");
  ASSERT_NOT_CONTAINS(shell.err, "\033");
  ASSERT_PRINTS("3|1|1\n", SQL, LAST_RUN_QUERY);
  ASSERT_PRINTS("tokens.db\nz.tar.gz\n", "ls");
}
END_TEST

START_TEST(reingest_lexes_only_changed_files) {
  WRITE_ARCHIVE("z.zip", {"a.c", "a"}, {"b.c", "b"}, {"c.inc", "c"});
  ASSERT_EXIT(0, "lexmill ingest z.zip 2>/dev/null && lexmill ingest z.zip");
  ASSERT_CONTAINS(shell.err, "0 stored, 1 unchanged");
  ASSERT_PRINTS("0|2|1\n", SQL, LAST_RUN_QUERY);

  WRITE_ARCHIVE("z.zip", {"a.c", "a"}, {"b.c", "B"}, {"c.inc", "c"});
  ASSERT_PRINTS("1|1|1\n", "lexmill ingest z.zip && " SQL, LAST_RUN_QUERY);
  ASSERT_PRINTS("1|2|0\n", "lexmill ingest --lang inc=c z.zip && " SQL, LAST_RUN_QUERY);
  ASSERT_PRINTS("3|0|0\n", "lexmill ingest --lang inc=c --force z.zip && " SQL, LAST_RUN_QUERY);
  ASSERT_PRINTS("B", "lexmill audit && lexmill cat z b.c");
}
END_TEST

START_TEST(name_collision_preserves_existing_package) {
  ASSERT_EXIT(0, "mkdir one two moved");
  WRITE_ARCHIVE("one/z.tar", {"a.c", "a"});
  WRITE_ARCHIVE("two/z.tar", {"a.c", "a"}, {"b.c", "b"});
  ASSERT_EXIT(0, "lexmill ingest one/z.tar && lexmill ingest two/z.tar");
  ASSERT_CONTAINS(shell.err, "two/z.tar is stored as 'z.tar'");
  ASSERT_PRINTS("z|1\nz.tar|2\n", "lexmill ingest two/z.tar one/z.tar && " SQL, PACKAGES_QUERY);

  ASSERT_PRINTS("1\n", "mv one/z.tar moved && lexmill ingest moved/z.tar && " SQL,
                "SELECT origin GLOB '*/moved/z.tar' FROM packages WHERE name = 'z'");
  ASSERT_PRINTS("z|2\nz.tar|2\n", "lexmill ingest z=- <two/z.tar && " SQL, PACKAGES_QUERY);
}
END_TEST

START_TEST(unreadable_input_preserves_stored_version) {
  WRITE_ARCHIVE("z.tar.xz", {"a.c", "old"});
  write_text("other.c", "x");
  ASSERT_EXIT(0, "lexmill ingest z.tar.xz");
  WRITE_ARCHIVE("z.tar.xz", {"a.c", "new"});
  ASSERT_EXIT(2, "cp z.tar.xz sound && truncate -s -8 z.tar.xz && lexmill ingest z.tar.xz");
  ASSERT_EXIT(3, "lexmill ingest z.tar.xz other.c $'gone\\e.zip'");
  ASSERT_CONTAINS(shell.err, "lexmill: z.tar.xz: ");
  ASSERT_CONTAINS(shell.err, "lexmill: gone\\x1b.zip: ");
  ASSERT_PRINTS("old", "lexmill cat z a.c");
  const char *problems_query = "SELECT code FROM problems WHERE package = 'z'";
  ASSERT_PRINTS("damaged\n", SQL, problems_query);
  ASSERT_PRINTS("new", "mv sound z.tar.xz && lexmill ingest z.tar.xz && lexmill cat z a.c && " SQL,
                problems_query);
}
END_TEST

START_TEST(skipped_member_exits_3_on_every_run) {
  WRITE_ARCHIVE("z.tar", {"a.c", "a"}, {"big.c", "0123456789"});
  for (int run = 0; run < 2; run++) {
    ASSERT_EXIT(3, "lexmill ingest --max-file-size 5 z.tar");
    ASSERT_CONTAINS(shell.err, "z.tar: big.c: ");
  }
  ASSERT_PRINTS("z|1\n", SQL, PACKAGES_QUERY);

  WRITE_ARCHIVE("outer.tar", {"a.c", "a"}, {"inner.tar.gz", "<html>"});
  ASSERT_PRINTS("inner.tar.gz\n", "lexmill ingest outer.tar && " SQL,
                "SELECT path FROM problems WHERE package = 'outer'");
}
END_TEST

START_TEST(usage_error_creates_no_database) {
  static const char *const CASES[][2] = {
      {"", "needs INPUT"},
      {"a.c --jobs 0", "--jobs: 0 is below the minimum"},
      {"a.c --jobs=two", "not a whole number"},
      {"a.c --engine tpu", "not cuda, cpu, reference or auto"},
      {"a.c --db", "--db: needs a value"},
      {"a.c --force=yes", "takes no value"},
      {"a.c --shard 2/2", "--shard"},
      {"a.c --max-unpacked 99999999T", "above the maximum"},
      {"a.c --max-file-size 1X", "not a size"},
      {"a.c --encoding KLINGON", "KLINGON"},
  };
  write_text("a.c", "a");
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    ASSERT_EXIT(2, "lexmill ingest %s", CASES[i][0]);
    ASSERT_CONTAINS(shell.err, CASES[i][1]);
    ASSERT_PRINTS("a.c\n", "ls");
  }
}
END_TEST

// Starts an ingest that stores first.c and then blocks reading the archive `late`, a FIFO that is
// open on descriptor 3.
#define START_BLOCKED_INGEST                                                                       \
  "mkfifo late; exec 3<>late; lexmill ingest --jobs 2 first.c late=late 3>&- 2>log & run=$!;"      \
  "until lexmill cat first.c first.c &>/dev/null; do "                                             \
  "((SECONDS < 30)) && kill -0 $run || exit 9; sleep 0.05; done;"

START_TEST(active_writer_allows_readers_and_blocks_writers) {
  write_text("first.c", "a");
  write_text("second.c", "b");
  WRITE_ARCHIVE("z.tar", {"z.c", "z"});
  ASSERT_EXIT(0,
              START_BLOCKED_INGEST "lexmill audit || exit; lexmill ingest --wait 0 second.c;"
                                   "test $? = 2 || exit; lexmill ingest --wait 100 second.c 3>&- &"
                                   "cat z.tar >&3; exec 3>&-; wait $run && wait $!");
  ASSERT_CONTAINS(shell.err, "another");
  ASSERT_PRINTS("first.c|1\nlate|1\nsecond.c|1\n", SQL, PACKAGES_QUERY);
}
END_TEST

START_TEST(sigint_preserves_committed_packages) {
  write_text("first.c", "a");
  ASSERT_EXIT(130, START_BLOCKED_INGEST "kill -INT $run; wait $run");
  ASSERT_PRINTS("lexmill: interrupted\n1 package stored; the same command goes on from there.\n",
                "cat log");
  ASSERT_PRINTS("first.c|1\n", SQL, PACKAGES_QUERY);
  ASSERT_PRINTS("0\n", "test ! -e tokens.db-journal && " SQL, "SELECT count(*) FROM problems");
}
END_TEST

START_TEST(progress_line_is_printed_and_cleared_on_terminal) {
  WRITE_ARCHIVE("z.tar", {"z.c", "z"});
  ASSERT_EXIT(0, "echo '(until grep -q files screen; do sleep 0.05; done; cat z.tar) | lexmill "
                 "ingest z=-' >run && TERM=xterm timeout 30 script -qefc 'bash run' screen");
  ASSERT_CONTAINS(shell.out, "\r0 files, 0 bytes\033[K");
  ASSERT_CONTAINS(shell.out, "\r\033[KPackages: 1 stored");
}
END_TEST

START_TEST(full_disk_preserves_database_integrity) {
  write_text("small.c", "a");
  ASSERT_EXIT(0, "lexmill ingest small.c && head -c 2000000 /dev/urandom | base64 >large.rs");
  ASSERT_EXIT(2, "ulimit -f 1000; lexmill ingest small.c large.rs");
  ASSERT_CONTAINS(shell.err, "tokens.db");
  ASSERT_PRINTS("small.c|1\n", "lexmill audit && " SQL, PACKAGES_QUERY);
  ASSERT_PRINTS("large.rs|1\nsmall.c|1\n", "lexmill ingest small.c large.rs && " SQL,
                PACKAGES_QUERY);
}
END_TEST

START_TEST(random_sigkill_loses_no_committed_package) {
  ASSERT_EXIT(0, "$SOURCE_DIR/tests/cli/kill-stress-test %d", scale_iterations(4));
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_test(tests, summary_counts_every_file);
  tcase_add_test(tests, reingest_lexes_only_changed_files);
  tcase_add_test(tests, name_collision_preserves_existing_package);
  tcase_add_test(tests, unreadable_input_preserves_stored_version);
  tcase_add_test(tests, skipped_member_exits_3_on_every_run);
  tcase_add_test(tests, usage_error_creates_no_database);
  tcase_add_test(tests, active_writer_allows_readers_and_blocks_writers);
  tcase_add_test(tests, sigint_preserves_committed_packages);
  tcase_add_test(tests, progress_line_is_printed_and_cleared_on_terminal);
  tcase_add_test(tests, full_disk_preserves_database_integrity);
  tcase_add_test(tests, random_sigkill_loses_no_committed_package);
}
