// `remove` on a nearly full disk, and `compact` after many small ingests.
#include "store/catalog/open.h"
#include "store/write/maintenance.h"
#include "tests/store/packages.h"

#include <stdio.h>
#include <sys/stat.h>

enum { FILE_COUNT = 3000 };

static off_t max_journal_bytes;
static int failure_count, remaining_commit_count;

static ssize_t write_with_journal_limit(int descriptor, const void *bytes, size_t size,
                                        off_t offset) {
  struct stat file, journal;
  bool is_journal = fstat(descriptor, &file) == 0 && stat("a.db-journal", &journal) == 0 &&
                    file.st_ino == journal.st_ino;
  if (!is_journal || offset + (off_t)size <= max_journal_bytes)
    return pwrite(descriptor, bytes, size, offset);
  failure_count++;
  errno = ENOSPC;
  return -1;
}

// Replaces SQLite's positioned write, or restores it if `function` is null.
static void set_write_function(ssize_t (*function)(int, const void *, size_t, off_t)) {
  sqlite3_vfs *vfs = sqlite3_vfs_find(nullptr);
  vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr)function);
  vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)function);
}

static void create_large_package() {
  static char paths[FILE_COUNT][128], texts[FILE_COUNT][32];
  static TestFile files[FILE_COUNT + 1];
  for (size_t i = 0; i < FILE_COUNT; i++) {
    snprintf(paths[i], sizeof paths[i], "%0100zu.c", i);
    snprintf(texts[i], sizeof texts[i], "int a%zu;", i);
    files[i] = (TestFile){paths[i], texts[i]};
  }
  Writer *writer = open_writer("a.db");
  add_package(writer, "large", files);
  ADD_PACKAGE(writer, "kept", {"k.c", "int kept;"});
  finish_writer(writer);
}

static int count_commit(void *) {
  if (remaining_commit_count-- == 0) max_journal_bytes = 0;
  return 0;
}

// After `commit_count` commits, every journal write fails.
static Status remove_with_journal_limit(int commit_count) {
  max_journal_bytes = 400 << 10;
  remaining_commit_count = commit_count;
  failure_count = 0;
  Writer *writer = open_writer("a.db");
  Database *database;
  ASSERT_OK(writer_get_database(writer, &database, &test_message));
  sqlite3_commit_hook(database->connection, count_commit, nullptr);
  set_write_function(write_with_journal_limit);
  Status status = store_remove(writer, (const char *[]){"large"}, 1, &test_message);
  if (status == STATUS_OK) status = writer_finish(writer, nullptr, &test_message);
  set_write_function(nullptr);
  writer_close(writer);
  ck_assert_int_gt(failure_count, 0);
  ASSERT_PRINTS("ok\n", "sqlite3 a.db 'PRAGMA integrity_check'");
  return status;
}

static void assert_package_removed(size_t initial_size) {
  ASSERT_ROWS("a.db", "SELECT name, (SELECT count(*) FROM contents) FROM packages", "kept|1");
  ASSERT_ROWS("a.db", "SELECT count(*) FROM problems", "0");
  ck_assert_uint_lt(stat_file_size("a.db"), initial_size / 2);
  assert_stored("a.db", "kept", "k.c", "int kept;");
}

START_TEST(remove_succeeds_when_its_journal_does_not_fit) {
  create_large_package();
  size_t initial_size = stat_file_size("a.db");
  ASSERT_OK(remove_with_journal_limit(INT32_MAX));
  assert_package_removed(initial_size);
}
END_TEST

START_TEST(interrupted_removal_is_reported_and_resumable) {
  create_large_package();
  size_t initial_size = stat_file_size("a.db");
  ck_assert_int_eq(remove_with_journal_limit(2), STATUS_IO);
  Database database;
  ck_assert_int_eq(store_open("a.db", &database, &test_message), STATUS_BUSY);
  ck_assert_ptr_nonnull(strstr(test_message.text, "package large is partly removed"));
  ASSERT_PRINTS("large|partly_removed\n1\n1\n",
                "sqlite3 a.db 'SELECT package, code FROM problems; SELECT (file_count, bytes) ="
                " (SELECT count(*), sum(size) FROM files WHERE package = name) FROM packages'");
  ASSERT_OK(remove_with_journal_limit(INT32_MAX));
  assert_package_removed(initial_size);
}
END_TEST

START_TEST(compact_merges_small_segments_and_keeps_file_ids) {
  Writer *writer = open_writer("a.db");
  for (int i = 0; i < 300; i++) {
    char name[16], text[80];
    snprintf(name, sizeof name, "%d", i);
    snprintf(text, sizeof text, "#define A%d 1\n/* a\nb */ int\tname%d = %d; @\n", i, i % 7, i);
    ADD_PACKAGE(writer, name, {"a.c", text}, {"empty.c", ""});
  }
  ASSERT_OK(writer_commit(writer, &test_message));
  ASSERT_OK(store_remove(writer, (const char *[]){"0", "17"}, 2, &test_message));
  finish_writer(writer);
#define DUMP_TOKENS "lexmill query --db a.db 'SELECT * FROM tokens ORDER BY file_id, seq'"
  ASSERT_EXIT(0, DUMP_TOKENS " > expected && lexmill compact --db a.db");
  ASSERT_ROWS("a.db", "SELECT count(*), (SELECT count(*) FROM frames) FROM segments", "1|1");
  ASSERT_EXIT(0, DUMP_TOKENS " | cmp - expected");
  ASSERT_PRINTS("1\n", "lexmill search --db a.db --count A299");
  assert_stored("a.db", "18", "a.c", "#define A18 1\n/* a\nb */ int\tname4 = 18; @\n");
  assert_stored("a.db", "18", "empty.c", "");
}
END_TEST

START_TEST(compact_merges_alternating_c_and_rust_segments) {
  ASSERT_EXIT(0, "for i in $(seq 10 21); do mkdir p$i && echo \"int c$i; @\" > p$i/a.c &&"
                 " printf '\\357\\273\\277fn r%%s() {} \"\\n' $i | tee p$i/a.rs > p$i/b.rs &&"
                 " printf '\\377\\376x\\0%%s\\0%%s\\0' ${i%%?} ${i#?} > p$i/utf16.rs &&"
                 " lexmill ingest --db a.db p$i || exit; done");
  ASSERT_EXIT(0,
              "lexmill remove --db a.db p12 && lexmill dedup --db a.db &&"
              " sqlite3 a.db \"INSERT INTO metrics SELECT id, 'm', package || path FROM files\"");
  ASSERT_ROWS("a.db", "SELECT count(*), (SELECT count(*) FROM originals) FROM segments", "22|11");
#define DUMP_BY_NAME                                                                               \
  "lexmill query --db a.db 'SELECT f.package, f.path, seq, text, value, cluster_id, keep,"         \
  " (SELECT count(*) FROM problems p WHERE p.package = f.package AND p.path = f.path)"             \
  " FROM files f JOIN tokens t ON t.file_id = f.id JOIN metrics m ON m.file_id = f.id"             \
  " LEFT JOIN duplicates d ON d.file_id = f.id ORDER BY 1, 2, 3'"
  ASSERT_EXIT(0, DUMP_BY_NAME " > expected && grep -q r21 expected && lexmill compact --db a.db");
  ASSERT_ROWS("a.db", "SELECT group_concat(lang) FROM segments", "c,rust");
  ASSERT_EXIT(0, DUMP_BY_NAME " | cmp - expected && lexmill audit --db a.db");
  ASSERT_PRINTS("2\n", "lexmill search --db a.db --count r10");
  ASSERT_EXIT(0, "lexmill cat --db a.db p11 utf16.rs | cmp - p11/utf16.rs");
  ASSERT_ROWS("a.db", "SELECT sum(length(entries)) / 8 FROM content_keys", "33");
  ASSERT_EXIT(0, "cp -r p10 copy && lexmill ingest --db a.db copy");
  ASSERT_ROWS("a.db", "SELECT count(*) FROM contents", "33");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_test(tests, remove_succeeds_when_its_journal_does_not_fit);
  tcase_add_test(tests, interrupted_removal_is_reported_and_resumable);
  tcase_add_test(tests, compact_merges_small_segments_and_keeps_file_ids);
  tcase_add_test(tests, compact_merges_alternating_c_and_rust_segments);
}
