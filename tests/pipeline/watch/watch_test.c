// Tests of the `watch` service, which runs as a child process.
#include "tests/support/archives.h"
#include "tests/support/shell.h"

#include "base/clock.h"
#include "store/write/writer.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define QUERY_COMMAND "lexmill query --format tsv --no-header "

static const char *program_path = BINARY_DIR "/lexmill";
static const char *keep_policy = "all";
static pid_t service_pid;

static size_t count_log_lines(const char *prefix) {
  size_t count = 0;
  FILE *log = fopen("log", "r");
  char line[2048];
  while (log && fgets(line, sizeof line, log)) count += strncmp(line, prefix, strlen(prefix)) == 0;
  if (log) fclose(log);
  return count;
}

static void wait_for_log_lines(const char *prefix, size_t count) {
  for (double deadline = get_monotonic_seconds() + 60; count_log_lines(prefix) < count;
       usleep(20 * 1000))
    if (get_monotonic_seconds() > deadline) ASSERT_PRINTS(prefix, "tail log");
}

static void start_service(const char *settle_seconds) {
  unlink("log");
  service_pid = fork();
  if (service_pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!freopen("log", "w", stderr)) _exit(EXIT_FAILURE);
    execl(program_path, "lexmill", "watch", "--wait", "0", "--settle", settle_seconds, "--keep",
          keep_policy, "in", nullptr);
    _exit(EXIT_FAILURE);
  }
  wait_for_log_lines("watching in", 1);
}

static int stop_service(int signal) {
  int wait_status;
  ck_assert_int_eq(kill(service_pid, signal), 0);
  ck_assert_int_eq(waitpid(service_pid, &wait_status, 0), service_pid);
  return wait_status;
}

static long get_resident_kilobytes() {
  ASSERT_EXIT(0, "sed -n 's/^RssAnon://p' /proc/%d/status", service_pid);
  return strtol(shell.out, nullptr, 10);
}

static void write_archives(int first, int end) {
  for (int i = first; i < end; i++) {
    Message path, source;
    message_set(&path, "in/crate-%d.crate", i);
    message_set(&source, "fn f%d() {}\n", i);
    WRITE_ARCHIVE("next.crate", {"src/lib.rs", source.text}, {"shared.h", "int shared;\n"});
    ck_assert_int_eq(rename("next.crate", path.text), 0);
  }
}

static void set_up() {
  enter_temporary_directory();
  ASSERT_EXIT(0, "mkdir in");
}

START_TEST(thousand_archives_are_ingested_across_sigkill) {
  WRITE_ARCHIVE("slow.tar.gz", {"slow.c", "int slow;\n"});
  Buffer slow_archive = read_file("slow.tar.gz");
  int descriptor = open("in/slow.tar.gz", O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  ck_assert_int_eq(write(descriptor, slow_archive.bytes, 30), 30);
  write_text("in/damaged.zip", "<html>404</html>");

  start_service("0");
  write_archives(0, 200);
  wait_for_log_lines("stored ", 1);
  write_archives(200, 400);
  ck_assert(WIFSIGNALED(stop_service(SIGKILL)));
  ASSERT_EXIT(1, "grep slow log");
  write_archives(400, 500);

  start_service("0");
  wait_for_log_lines("stored ", 100);
  long initial_kilobytes = get_resident_kilobytes();
  write_archives(500, 1000);
  ck_assert_int_eq(write(descriptor, slow_archive.bytes + 30, slow_archive.size - 30),
                   (ssize_t)slow_archive.size - 30);
  close(descriptor);
  buffer_free(&slow_archive);
  wait_for_log_lines("stored ", 601);
  wait_for_log_lines("stored ", 1001 - count_log_lines("unchanged "));
  // AddressSanitizer quarantines freed memory, which inflates the resident size.
  if (shell_run("grep -qa __asan_init " BINARY_DIR "/lexmill") != 0)
    ck_assert_int_lt(get_resident_kilobytes() - initial_kilobytes, 4096);
  ASSERT_EXIT(1, "ls -l /proc/%d/fd | grep -E ' ([3-9]|[0-9]{2,}) -> socket:'", service_pid);
  ck_assert_int_eq(stop_service(SIGTERM), 0);

  ck_assert_uint_eq(count_log_lines("stored ") + count_log_lines("unchanged "), 1001);
  ck_assert_uint_eq(count_log_lines("replaced "), 0);
  ck_assert_uint_eq(count_log_lines("failed "), 1);
  ASSERT_PRINTS("1001\t1001\t2001\ndamaged\tdamaged\n", QUERY_COMMAND
                "'SELECT count(*), count(DISTINCT origin), sum(file_count) FROM packages;"
                " SELECT package, code FROM problems' && lexmill audit");
}
END_TEST

START_TEST(file_is_ingested_after_settle_interval) {
  WRITE_ARCHIVE("whole.tar.gz", {"a.c", "int a;\n"});
  start_service("1");
  ASSERT_EXIT(0, "head -c 30 whole.tar.gz >in/a.tar.gz; sleep 0.4;"
                 " tail -c +31 whole.tar.gz >>in/a.tar.gz");
  wait_for_log_lines("stored ", 1);
  ck_assert_int_eq(stop_service(SIGINT), 0);
  ck_assert_uint_eq(count_log_lines("failed "), 0);
}
END_TEST

START_TEST(watch_tracks_changes_and_recovers_from_errors) {
  write_text("in/sub/a.tar.gz", "damaged");
  write_text("in/notes\n.txt", "");
  WRITE_ARCHIVE("in/.unfinished.tar.gz", {"u.c", "int u;\n"});
  start_service("0");
  wait_for_log_lines("failed ", 1);
  WRITE_ARCHIVE("in/sub/a.tar.gz", {"a.c", "int a;\n"});
  wait_for_log_lines("stored ", 1);

  ASSERT_EXIT(0, "mv in away");
  wait_for_log_lines("lexmill: in: No such file or directory; will try again", 1);
  WRITE_ARCHIVE("away/sub/a.tar.gz", {"a.c", "int b;\n"});
  ASSERT_EXIT(0, "mv away in");
  wait_for_log_lines("replaced ", 1);

  // A second writer holds the database lock until the service logs the conflict.
  WRITE_ARCHIVE("late.zip", {"c.c", "int c;\n"});
  Writer *writer;
  ASSERT_OK(
      writer_open("tokens.db", &(WriterOptions){.timeout_seconds = 10}, &writer, &test_message));
  ASSERT_EXIT(0, "mv late.zip in");
  wait_for_log_lines("lexmill: tokens.db: another lexmill is writing", 1);
  writer_close(writer);
  wait_for_log_lines("stored ", 2);
  ck_assert_int_eq(stop_service(SIGTERM), 0);
  ck_assert_uint_eq(count_log_lines("ignored in/notes\\n.txt: its name is not an archive's"), 1);
  ASSERT_PRINTS("a\tb\nlate\tc\n0\n",
                QUERY_COMMAND "\"SELECT package, text FROM tokens WHERE kind = 'identifier';"
                              " SELECT count(*) FROM problems\"");
}
END_TEST

// Returns the output pipe of a query that holds its snapshot until the pipe is drained or closed.
static FILE *start_stalled_reader() {
  const char *command = "exec " BINARY_DIR "/lexmill query --format tsv 'SELECT * FROM tokens'";
  FILE *output = popen(command, "re"); // NOLINT(bugprone-command-processor): a constant
  ck_assert_ptr_nonnull(output);
  ck_assert_int_ne(fgetc(output), EOF);
  return output;
}

enum { INITIAL_TOKEN_COUNT = 30'000 };

static void create_initial_database() {
  ASSERT_EXIT(0, "seq -f 'int v%%g;' %d >a.c && lexmill ingest a.c", INITIAL_TOKEN_COUNT / 3);
}

static void finish_stalled_reader(FILE *output) {
  size_t line_count = 0;
  for (int byte; (byte = fgetc(output)) != EOF;) line_count += byte == '\n';
  ck_assert_int_eq(pclose(output), 0);
  ck_assert_uint_eq(line_count, INITIAL_TOKEN_COUNT + 1);
}

// Bytes 18 and 19 of the header are 1 for a rollback journal, and 2 for a WAL.
static void assert_single_file() {
  ASSERT_PRINTS("tokens.db\n 01 01\n", "ls tokens.db*; od -An -tx1 -j18 -N2 tokens.db");
}

START_TEST(stalled_reader_does_not_block_watch) {
  create_initial_database();
  start_service("0");
  ASSERT_EXIT(0, "echo 'int b;' >b.c && lexmill ingest b.c && lexmill remove b.c");
  FILE *reader = start_stalled_reader();
  write_archives(0, 1);
  wait_for_log_lines("stored ", 1);
  ASSERT_EXIT(0, "lexmill ingest --wait 5 b.c && lexmill remove --wait 5 a.c && lexmill compact");
  ASSERT_PRINTS("b.c\ncrate-0\n", QUERY_COMMAND "'SELECT name FROM packages ORDER BY 1'");

  stop_service(SIGKILL);
  write_archives(1, 2);
  start_service("0");
  wait_for_log_lines("stored ", 1);
  ck_assert_int_eq(stop_service(SIGTERM), 0);
  finish_stalled_reader(reader);
  assert_single_file();
  ASSERT_PRINTS("3\n", QUERY_COMMAND "'SELECT count(*) FROM packages' && lexmill audit");
}
END_TEST

START_TEST(reader_older_than_service_is_reported_and_only_delays_it) {
  create_initial_database();
  FILE *reader = start_stalled_reader();
  write_archives(0, 1);
  start_service("0");
  wait_for_log_lines("lexmill: tokens.db: a query that began before this service", 1);
  ASSERT_PRINTS("a.c\n", QUERY_COMMAND "'SELECT name FROM packages'");
  finish_stalled_reader(reader);
  wait_for_log_lines("stored ", 1);
  ck_assert_int_eq(stop_service(SIGTERM), 0);
}
END_TEST

START_TEST(stopped_service_leaves_single_file) {
  write_archives(0, 1);
  start_service("0");
  wait_for_log_lines("stored ", 1);
  ck_assert_int_eq(stop_service(SIGTERM), 0);
  assert_single_file();
}
END_TEST

START_TEST(waiting_writer_does_not_block_readers) {
  create_initial_database();
  FILE *reader = start_stalled_reader();
  ASSERT_EXIT(2, "echo 'int b;' >b.c && lexmill ingest --wait 0 b.c");
  ck_assert_ptr_nonnull(strstr(shell.err, "after --wait 0"));
  // A new reader succeeds while the writer waits, and after it is killed.
  ASSERT_PRINTS(
      "1\n1\n",
      "count_packages() { timeout 20 " QUERY_COMMAND "'SELECT count(*) FROM packages'; };"
      " lexmill ingest b.c 2>log & until grep -qs 'waiting for process' log; do sleep 0.05; done;"
      " count_packages; kill -KILL $!; wait; count_packages");
  finish_stalled_reader(reader);
  ASSERT_EXIT(0, "lexmill ingest b.c && lexmill audit");
  assert_single_file();
}
END_TEST

// With many stored packages and few inputs, the packages are looked up instead of scanned.
START_TEST(names_are_resolved_in_large_database) {
  write_archives(0, 40);
  WRITE_ARCHIVE("other/crate-2.crate", {"a.c", "int a;\n"});
  WRITE_ARCHIVE("new/other/crate-2.crate", {"a.c", "int b;\n"});
  WRITE_ARCHIVE("last/other/crate-2.crate", {"a.c", "int c;\n"});
  ASSERT_EXIT(0, "lexmill ingest in && mv in/crate-1.crate . && for input in crate-1.crate"
                 " {,new/,last/,}other/crate-2.crate; do lexmill ingest $input || exit; done");
  ASSERT_PRINTS("crate-2.crate\nother/crate-2.crate\nlast/other/crate-2.crate\n0\n", QUERY_COMMAND
                "\"SELECT name FROM packages WHERE id > 40 ORDER BY id;"
                " SELECT origin GLOB '*/in/crate-1.crate' FROM packages WHERE name = 'crate-1'\"");
}
END_TEST

START_TEST(out_of_memory_fails_only_one_archive) {
  write_archives(0, 6);
  WRITE_ARCHIVE("in/crate-3.crate", {"a.c", "int glutton;\n"});
  program_path = BINARY_DIR "/faulty-lexmill";
  start_service("0");
  wait_for_log_lines("failed in/crate-3.crate: out of memory", 1);
  wait_for_log_lines("stored ", 5);
  ck_assert_int_eq(stop_service(SIGTERM), 0);
}
END_TEST

START_TEST(invalid_directory_or_database_is_rejected) {
  ASSERT_EXIT(2, "lexmill watch missing");
  ASSERT_EXIT(2, "ls tokens.db");
  ASSERT_EXIT(2, "echo text >notes; lexmill watch notes");
  ASSERT_EXIT(2, "lexmill watch --db notes in");
  ASSERT_PRINTS("text\n", "cat notes");
}
END_TEST

// Runs each unit's ExecStart command, expanded as systemd would, with the working directory as its
// state directory.
START_TEST(systemd_unit_commands_run) {
  const char *run_unit =
      "unit=$(sed 's|/var/lib/lexmill|.|g; s/[$][$]/$/g'"
      " \"$SOURCE_DIR\"/packaging/systemd/lexmill-%s.service);"
      "eval \"$(sed -n 's/^Environment=//p' <<<\"$unit\")\"; NIGHTLY_FLAGS=--accept;"
      "eval \"exec $(sed -n '/^ExecStart=/,/^[^ E]/{s/^ExecStart=//p;/^ /p}' <<<\"$unit\")\" %s";
  ASSERT_EXIT(0, "mkdir incoming checks");
  WRITE_ARCHIVE("incoming/a.tar.gz", {"a.c", "int a;\n"});
  ASSERT_EXIT(0, run_unit, "nightly", "");
  ASSERT_EXIT(0, "ls baseline.db report/report.html");
  write_text("checks/broken.sql", "SELECT no_such_column");
  ASSERT_EXIT(1, run_unit, "nightly", "");
  ASSERT_EXIT(0, run_unit, "watch",
              "2>log & until grep -q ^watching log; do kill -0 $! || exit 1; sleep 0.02; done;"
              " kill $!; wait $! && ls tokens.db");
}
END_TEST

static void deliver_version(const char *name) {
  WRITE_ARCHIVE("next.crate", {"lib.rs", name});
  ASSERT_EXIT(0, "mv next.crate in/%s.crate", name);
}

START_TEST(keep_latest_retains_one_version_of_each_project) {
  deliver_version("serde-1.0.9");
  deliver_version("serde-1.0.10-rc.1");
  keep_policy = "latest";
  start_service("0");
  wait_for_log_lines("skipped ", 1);
  deliver_version("serde-1.0.10");
  wait_for_log_lines("removed package serde-1.0.10-rc.1: serde-1.0.10 is newer", 1);
  deliver_version("serde-1.0.8");
  deliver_version("rand-0.1.0");
  wait_for_log_lines("skipped ", 2);
  wait_for_log_lines("stored ", 3);
  ck_assert_int_eq(stop_service(SIGTERM), 0);
  keep_policy = "all";
  ASSERT_PRINTS("rand-0.1.0\nserde-1.0.10\n",
                QUERY_COMMAND "'SELECT name FROM packages ORDER BY 1'");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, leave_temporary_directory);
  tcase_add_test(tests, thousand_archives_are_ingested_across_sigkill);
  tcase_add_test(tests, file_is_ingested_after_settle_interval);
  tcase_add_test(tests, watch_tracks_changes_and_recovers_from_errors);
  tcase_add_test(tests, keep_latest_retains_one_version_of_each_project);
  tcase_add_test(tests, stalled_reader_does_not_block_watch);
  tcase_add_test(tests, reader_older_than_service_is_reported_and_only_delays_it);
  tcase_add_test(tests, stopped_service_leaves_single_file);
  tcase_add_test(tests, waiting_writer_does_not_block_readers);
  tcase_add_test(tests, names_are_resolved_in_large_database);
  tcase_add_test(tests, out_of_memory_fails_only_one_archive);
  tcase_add_test(tests, invalid_directory_or_database_is_rejected);
  tcase_add_test(tests, systemd_unit_commands_run);
}
