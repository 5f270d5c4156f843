// Transactions that exceed the page cache: isolation, read-back, rollback and write errors.
#include "store/catalog/open.h"
#include "store/write/write_behind.h"
#include "tests/store/packages.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#define ROW_TOTALS "SELECT count(*), sum(unicode(text) = 120), sum(length(text)) FROM t"
#define INITIAL_TOTALS "100|100|1000000"

static Database database;
static BlobPlaceholders placeholders;
static int descriptor, busy_count;

static int count_and_refuse(void *, int) {
  busy_count++;
  return false;
}

static Status execute_sql(const char *sql) {
  return database_execute_script(&database, sql, &test_message);
}

// Each row has 10,000 times `character`.
static Status insert_rows(int row_count, const char *character) {
  return EXECUTE(&database, &test_message,
                 "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
                 "INSERT INTO t SELECT printf('%.10000c', ?) FROM n",
                 sql_integer(row_count), sql_text(character));
}

static void open_database() {
  enter_temporary_directory();
  descriptor = open("a.db", O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  ASSERT_OK(store_open_writable("a.db", &database, &test_message));
  ASSERT_OK(execute_sql("PRAGMA cache_size = 10; CREATE TABLE t (text)"));
  sqlite3_busy_timeout(database.connection, 0);
  ASSERT_OK(write_behind_install(&database, descriptor, &placeholders, count_and_refuse, nullptr,
                                 &test_message));
  ASSERT_OK(insert_rows(100, "x"));
  busy_count = 0;
}

static void close_database() {
  store_close(&database);
  close(descriptor);
  ASSERT_ROWS("a.db", "PRAGMA integrity_check", "ok");
  leave_temporary_directory();
}

// Appends more than the queue's buffers hold, then modifies both committed and appended pages.
static void write_large_transaction() {
  ASSERT_OK(execute_sql("BEGIN"));
  ASSERT_OK(insert_rows(1200, "x"));
  ASSERT_OK(execute_sql("UPDATE t SET text = 'y' || substr(text, 2) WHERE rowid % 2"));
  int64_t updated_count;
  ASSERT_OK(QUERY_INTEGER(&database, &updated_count, &test_message,
                          "SELECT count(*) FROM t WHERE unicode(text) = 121"));
  ck_assert_int_eq(updated_count, 650);
}

START_TEST(spilled_pages_are_invisible_until_commit) {
  write_large_transaction();
  ck_assert_uint_gt(stat_file_size("a.db"), 4 << 20);
  ASSERT_ROWS("a.db", ROW_TOTALS, INITIAL_TOTALS);
  ASSERT_ROWS("a.db", "PRAGMA integrity_check", "ok");
  ASSERT_EXIT(0, "cp a.db killed.db && cp a.db-journal killed.db-journal");
  ASSERT_OK(execute_sql("COMMIT"));
  ASSERT_ROWS("a.db", ROW_TOTALS, "1300|650|13000000");
  ASSERT_ROWS("killed.db", ROW_TOTALS, INITIAL_TOTALS);
  ck_assert_uint_lt(stat_file_size("killed.db"), 4 << 20);
}
END_TEST

START_TEST(reader_blocks_commit_but_not_spill_or_rollback) {
  ASSERT_EXIT(0, "cp a.db original.db");
  SCOPED(store_close) Database reader = {};
  ASSERT_OK(store_open("a.db", &reader, &test_message));
  ASSERT_OK(database_execute_script(&reader, "BEGIN; SELECT count(*) FROM t", &test_message));
  write_large_transaction();
  ck_assert_int_eq(busy_count, 0);
  ck_assert_int_eq(execute_sql("COMMIT"), STATUS_BUSY);
  ASSERT_OK(execute_sql("ROLLBACK"));
  ck_assert_int_eq(busy_count, 1);
  ASSERT_EXIT(0, "cmp a.db original.db && test ! -e a.db-journal");
}
END_TEST

START_TEST(modified_pages_past_the_limit_are_written_under_the_lock) {
  ASSERT_OK(insert_rows(MAX_DEFERRED_BYTES / 10000, "x"));
  ASSERT_OK(execute_sql("BEGIN; UPDATE t SET text = 'y' || substr(text, 2)"));
  Database reader = {};
  ck_assert_int_eq(sqlite3_open("a.db", &reader.connection), SQLITE_OK);
  ck_assert_int_eq(database_execute_script(&reader, ROW_TOTALS, &test_message), STATUS_BUSY);
  store_close(&reader);
  ASSERT_OK(execute_sql("ROLLBACK"));
  ASSERT_ROWS("a.db", "SELECT DISTINCT unicode(text) FROM t", "120");
}
END_TEST

START_TEST(failed_background_write_fails_the_transaction) {
  struct rlimit original_limit;
  ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &original_limit), 0);
  signal(SIGXFSZ, SIG_IGN);
  ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){3 << 20, original_limit.rlim_max}), 0);
  Status status = insert_rows(_i ? 1500 : 300, "y");
  ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &original_limit), 0);
  ck_assert_int_eq(status, STATUS_IO);
  ASSERT_ROWS("a.db", ROW_TOTALS, INITIAL_TOTALS);
  ASSERT_OK(insert_rows(300, "y"));
  ASSERT_ROWS("a.db", ROW_TOTALS, "400|100|4000000");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, open_database, close_database);
  tcase_add_test(tests, spilled_pages_are_invisible_until_commit);
  tcase_add_test(tests, reader_blocks_commit_but_not_spill_or_rollback);
  tcase_add_test(tests, modified_pages_past_the_limit_are_written_under_the_lock);
  tcase_add_loop_test(tests, failed_background_write_fails_the_transaction, 0, 2);
}
