// Fault injection: SIGKILL, a full disk, concurrent writers and readers, and unrecognized or
// corrupt files.
#include "base/random.h"
#include "store/catalog/open.h"
#include "store/catalog/reader.h"
#include "tests/store/packages.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PARTIAL_PACKAGES                                                                           \
  "SELECT count(*) FROM packages WHERE file_count != (SELECT count(*) FROM files WHERE package = " \
  "name)"

static void create_database(const char *path) {
  Writer *writer = open_writer(path);
  ADD_PACKAGE(writer, "good", {"a.c", "int a;"});
  finish_writer(writer);
}

static void assert_open_rejected(const char *path, Status status, const char *text) {
  Writer *writer;
  Database database;
  ck_assert_int_eq(writer_open(path, &(WriterOptions){}, &writer, &test_message), status);
  ASSERT_CONTAINS(test_message.text, text);
  ck_assert_int_eq(store_open(path, &database, &test_message), status);
  ASSERT_CONTAINS(test_message.text, text);
}

START_TEST(unrecognized_and_newer_files_are_rejected_unmodified) {
  write_text("notes.db", "some notes\n");
  execute_raw_sql("other.db", "CREATE TABLE packages (name)");
  write_text("other.db-journal", "its own program's to roll back");
  ASSERT_EXIT(0, "truncate -s 50000 zeros.db");
  execute_raw_sql("wal.db", "PRAGMA journal_mode = WAL; CREATE TABLE t (x)");
  create_database("newer.db");
  execute_raw_sql("newer.db", "PRAGMA user_version = 1000");
  ASSERT_EXIT(0, "sha256sum *db* > sums");
  assert_open_rejected("notes.db", STATUS_CORRUPT, "notes.db: not a lexmill database");
  assert_open_rejected("other.db", STATUS_CORRUPT, "not a lexmill database");
  assert_open_rejected("zeros.db", STATUS_CORRUPT, "not a lexmill database");
  assert_open_rejected("wal.db", STATUS_CORRUPT, "not a lexmill database");
  assert_open_rejected("newer.db", STATUS_CORRUPT, "newer lexmill");
  ASSERT_EXIT(0, "sha256sum *db* | cmp - sums");
}
END_TEST

START_TEST(paths_are_literal_and_readers_create_no_files) {
  Database database;
  Writer *writer;
  ck_assert_int_eq(store_open("none.db", &database, &test_message), STATUS_NOT_FOUND);
  ck_assert_int_eq(
      writer_open("none.db", &(WriterOptions){.must_exist = true}, &writer, &test_message),
      STATUS_NOT_FOUND);
  create_database(":memory:");
  create_database("file:a?mode=ro");
  ASSERT_ROWS("file:a?mode=ro", "SELECT name FROM packages", "good");
  write_text("new.db", "");
  ASSERT_ROWS("new.db", "SELECT count(*) FROM files", "0");
  ASSERT_PRINTS(":memory:\nfile:a?mode=ro\nnew.db\n", "LC_ALL=C ls");
}
END_TEST

START_TEST(database_opens_in_read_only_directory) {
  enum { NOBODY_UID = 65534 };
  ck_assert_int_eq(mkdir("shelf", 0755), 0);
  create_database("shelf/a.db");
  ASSERT_EXIT(0, "chmod 755 . && chmod 444 shelf/a.db && chmod 555 shelf");
  bool is_root = geteuid() == 0; // root bypasses permission checks
  if (is_root) ck_assert_int_eq(seteuid(NOBODY_UID), 0);
  const char *text = "";
  Status read_status = read_stored("shelf/a.db", "good", "a.c", &text);
  Writer *writer;
  Status write_status = writer_open("shelf/a.db", &(WriterOptions){}, &writer, &test_message);
  if (is_root) ck_assert_int_eq(seteuid(0), 0);
  ck_assert_int_eq(chmod("shelf", 0755), 0);
  ck_assert_int_eq(read_status, STATUS_OK);
  ck_assert_str_eq(text, "int a;");
  ck_assert_int_eq(write_status, STATUS_IO);
}
END_TEST

static void close_first_writer(void *first, const char *reason) {
  ASSERT_CONTAINS(reason, "another lexmill");
  finish_writer(first);
}

START_TEST(second_writer_fails_or_waits) {
  Writer *first = open_writer("a.db"), *second;
  ADD_PACKAGE(first, "first", {"a.c", "int a;"});
  ASSERT_OK(writer_commit(first, &test_message));
  ck_assert_int_eq(writer_open("a.db", &(WriterOptions){}, &second, &test_message), STATUS_BUSY);
  ck_assert_str_eq(test_message.text, "a.db: another lexmill is writing to this database");
  atomic_bool stop = true;
  WriterOptions interrupted_options = {.timeout_seconds = 100, .stop = &stop};
  ck_assert_int_eq(writer_open("a.db", &interrupted_options, &second, &test_message),
                   STATUS_INTERRUPTED);

  WriterOptions waiting_options = {
      .timeout_seconds = 100, .on_wait = close_first_writer, .context = first};
  ASSERT_OK(writer_open("a.db", &waiting_options, &second, &test_message));
  ck_assert_uint_eq(ADD_PACKAGE(second, "second", {"a.c", "int a;"}), 0);
  finish_writer(second);
  ASSERT_ROWS("a.db", "SELECT name FROM packages ORDER BY 1", "first second");
}
END_TEST

START_TEST(full_disk_preserves_committed_data) {
  create_database("a.db");
  char *large_source = generate_source_text(1, 400000);
  struct rlimit original_limit, reduced_limit;
  ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &original_limit), 0);
  reduced_limit =
      (struct rlimit){stat_file_size("a.db") + (size_t)_i * 100000, original_limit.rlim_max};
  signal(SIGXFSZ, SIG_IGN);
  ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &reduced_limit), 0);
  Writer *writer = open_writer("a.db");
  ADD_PACKAGE(writer, "good", {"a.c", large_source});
  ck_assert_int_eq(writer_commit(writer, &test_message), STATUS_IO);
  ck_assert_int_eq(writer_finish(writer, nullptr, &test_message), STATUS_IO);
  ASSERT_CONTAINS(test_message.text, "a.db: ");
  writer_close(writer);
  ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &original_limit), 0);

  ASSERT_PRINTS("a.db\n", "ls");
  ASSERT_ROWS("a.db", "PRAGMA integrity_check", "ok");
  assert_stored("a.db", "good", "a.c", "int a;");
  writer = open_writer("a.db");
  ck_assert_uint_eq(ADD_PACKAGE(writer, "good", {"a.c", large_source}), 1);
  finish_writer(writer);
  assert_stored("a.db", "good", "a.c", large_source);
  free(large_source);
}
END_TEST

static void report_published(void *pipe_descriptor, const PublishedPackage *package) {
  uint32_t number = (uint32_t)strtoul(package->origin, nullptr, 10);
  if (write(*(int *)pipe_descriptor, &number, sizeof number) < 0) _exit(1);
}

// Publishes consecutively numbered packages, starting at `first`. Each iteration also replaces the
// package "churn", so that every commit includes deletions. Check's assertions are unusable in a
// child process of a test.
[[noreturn]] static void write_until_killed(uint32_t first, int pipe_descriptor) {
  WriterOptions options = {.on_published = report_published, .context = &pipe_descriptor};
  Writer *writer;
  if (writer_open("a.db", &options, &writer, &test_message) != STATUS_OK) _exit(1);
  for (uint32_t number = first;; number++) {
    char name[16], *unique_source = generate_source_text(number, 20000),
                   *churn_source = generate_source_text(~number, 60000);
    snprintf(name, sizeof name, "%u", number);
    const TestFile *files = FILES({"own.c", unique_source}, {"shared.c", "int shared;"});
    size_t lexed_count;
    if (add_contents(writer, files, &lexed_count) || publish_files(writer, name, files) ||
        add_contents(writer, FILES({"c.c", churn_source}), &lexed_count) ||
        publish_files(writer, "churn", FILES({"c.c", churn_source})) ||
        (number % 2 ? writer_finish(writer, nullptr, &test_message)
                    : writer_commit(writer, &test_message)))
      _exit(1);
    free(unique_source);
    free(churn_source);
  }
}

START_TEST(sigkill_preserves_package_atomicity_and_durability) {
  Random random = {7};
  write_text("a.db", "");
  uint32_t next_number = 0;
  for (int round = 0; round < 40; round++) {
    int pipe_descriptors[2], status;
    ck_assert_int_eq(pipe(pipe_descriptors), 0);
    pid_t child = fork();
    if (child == 0) write_until_killed(next_number, pipe_descriptors[1]);
    close(pipe_descriptors[1]);
    uint32_t number, last_published = 0;
    if (round % 2) { // block until a package is published, independent of machine speed
      ck_assert_int_eq(read(pipe_descriptors[0], &last_published, sizeof last_published),
                       sizeof last_published);
      ASSERT_ROWS("a.db", PARTIAL_PACKAGES, "0");
    }
    usleep((useconds_t)random_below(&random, 15000));
    kill(child, SIGKILL);
    ck_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    while (read(pipe_descriptors[0], &number, sizeof number) == sizeof number)
      if (number > last_published) last_published = number;
    close(pipe_descriptors[0]);

    ASSERT_ROWS("a.db", "PRAGMA integrity_check", "ok");
    ASSERT_ROWS("a.db", PARTIAL_PACKAGES, "0");
    uint32_t stored_count = (uint32_t)strtoul(
        fetch_rows_as_text("a.db", "SELECT count(*) FROM packages WHERE name != 'churn'"), nullptr,
        10);
    ck_assert(stored_count >= next_number &&
              (stored_count > last_published || last_published == 0));
    next_number = stored_count;
  }
  ck_assert_uint_ge(next_number, 20);
  for (uint32_t number = 0; number < next_number; number++) {
    char name[16], *unique_source = generate_source_text(number, 20000);
    snprintf(name, sizeof name, "%u", number);
    assert_stored("a.db", name, "own.c", unique_source);
    free(unique_source);
  }
}
END_TEST

START_TEST(reader_rolls_back_hot_journal) {
  create_database("a.db");
  Database database = {};
  ck_assert_int_eq(sqlite3_open("a.db", &database.connection), SQLITE_OK);
  ASSERT_OK(database_execute_script(&database, "BEGIN; DELETE FROM members", &test_message));
  ck_assert_int_eq(sqlite3_db_cacheflush(database.connection), SQLITE_OK);
  ASSERT_EXIT(0, "cp a.db hot.db && cp a.db-journal hot.db-journal");
  store_close(&database);
  ASSERT_EXIT(1, "cmp a.db hot.db");
  assert_stored("hot.db", "good", "a.c", "int a;");
  ASSERT_PRINTS("a.db\nhot.db\n", "ls");
}
END_TEST

// Simulates power loss during database creation: the journal exists, and any page may be missing.
START_TEST(partially_created_database_opens_as_empty) {
  static const char *const CORRUPTION_COMMANDS[] = {
      "dd if=/dev/zero of=cut.db bs=16384 count=1 conv=notrunc",
      "dd if=/dev/zero of=cut.db bs=512 count=99 seek=1 conv=notrunc",
      "truncate -s 20000 cut.db",
  };
  create_database("a.db");
  Database database = {};
  ck_assert_int_eq(sqlite3_open("new.db", &database.connection), SQLITE_OK);
  ASSERT_OK(database_execute_script(&database, "BEGIN; CREATE TABLE t (x)", &test_message));
  ck_assert_int_eq(sqlite3_db_cacheflush(database.connection), SQLITE_OK);
  for (int is_read_first = 0; is_read_first < 2; is_read_first++) {
    ASSERT_EXIT(0, "cp a.db cut.db && cp new.db-journal cut.db-journal && %s",
                CORRUPTION_COMMANDS[_i]);
    if (is_read_first) ASSERT_ROWS("cut.db", "SELECT count(*) FROM files", "0");
    create_database("cut.db");
    assert_stored("cut.db", "good", "a.c", "int a;");
  }
  store_close(&database);
}
END_TEST

START_TEST(missing_or_mismatched_blob_is_reported_as_corrupt) {
  static const char *const CORRUPTION_STATEMENTS[] = {
      "DELETE FROM frames",
      "DELETE FROM segments",
      "UPDATE frames SET data = 7",
      "UPDATE frames SET data = (SELECT data FROM frames WHERE segment = 2)",
      "UPDATE contents SET segment = 2",
      "UPDATE contents SET segment = 1",
      "INSERT INTO originals SELECT id, zeroblob(30) FROM contents",
  };
  create_database("sound.db");
  Writer *writer = open_writer("sound.db");
  ADD_PACKAGE(writer, "other", {"b.c", "int b;"});
  finish_writer(writer);
  for (size_t i = 0; i < COUNT_OF(CORRUPTION_STATEMENTS); i++) {
    ASSERT_EXIT(0, "cp sound.db a.db");
    execute_raw_sql("a.db", CORRUPTION_STATEMENTS[i]);
    const char *text;
    Status status = read_stored("a.db", "good", "a.c", &text);
    if (status == STATUS_OK) status = read_stored("a.db", "other", "b.c", &text);
    ck_assert_msg(status == STATUS_CORRUPT, "%s was not detected", CORRUPTION_STATEMENTS[i]);
  }
}
END_TEST

static Status count_candidate_segments(const char *name, size_t *segment_count) {
  Database database;
  IdList segments = {};
  TRY(store_open("a.db", &database, &test_message));
  Status status = find_segments_with_text(&database, (const uint8_t *)name, strlen(name), 0,
                                          INT64_MAX, &segments, &test_message);
  *segment_count = segments.count;
  free(segments.ids);
  store_close(&database);
  return status;
}

START_TEST(corrupt_filter_fails_lookup) {
  create_database("a.db");
  size_t count = 0;
  ck_assert(count_candidate_segments("INT", &count) == STATUS_OK && count == 1);
  ck_assert(count_candidate_segments("absent", &count) == STATUS_OK && count == 0);
  execute_raw_sql("a.db", "UPDATE filters SET data = zeroblob(length(data))");
  ck_assert_int_eq(count_candidate_segments("int", &count), STATUS_CORRUPT);
  execute_raw_sql("a.db", "DELETE FROM filters");
  ck_assert_int_eq(count_candidate_segments("int", &count), STATUS_CORRUPT);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_test(tests, unrecognized_and_newer_files_are_rejected_unmodified);
  tcase_add_test(tests, paths_are_literal_and_readers_create_no_files);
  tcase_add_test(tests, database_opens_in_read_only_directory);
  tcase_add_test(tests, second_writer_fails_or_waits);
  tcase_add_loop_test(tests, full_disk_preserves_committed_data, 0, 3);
  tcase_add_test(tests, sigkill_preserves_package_atomicity_and_durability);
  tcase_add_test(tests, reader_rolls_back_hot_journal);
  tcase_add_loop_test(tests, partially_created_database_opens_as_empty, 0, 3);
  tcase_add_test(tests, missing_or_mismatched_blob_is_reported_as_corrupt);
  tcase_add_test(tests, corrupt_filter_fails_lookup);
}
