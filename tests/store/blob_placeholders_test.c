// Blobs that are inserted as placeholders read back whole, whatever their size and their pages.
#include "base/random.h"
#include "store/catalog/open.h"
#include "store/write/write_behind.h"
#include "tests/store/packages.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

enum { DATA_BYTES = 3 << 20 };
static const int PAGE_SIZES[] = {512, 4096, 16384, 65536};

static Database database;
static BlobPlaceholders placeholders;
static int descriptor;
static uint8_t data[DATA_BYTES];

static int refuse_to_wait(void *, int) { return false; }

static Status execute_sql(const char *sql) {
  return database_execute_script(&database, sql, &test_message);
}

static void open_database(int page_bytes) {
  Random random = {1};
  for (size_t i = 0; i < DATA_BYTES; i += sizeof(uint64_t))
    store_u64(data + i, random_next(&random));
  enter_temporary_directory();
  descriptor = open("a.db", O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  ASSERT_OK(store_open_writable("a.db", &database, &test_message));
  char sql[64];
  snprintf(sql, sizeof sql, "PRAGMA page_size = %d; VACUUM", page_bytes);
  ASSERT_OK(execute_sql(sql));
  ASSERT_OK(write_behind_install(&database, descriptor, &placeholders, refuse_to_wait, nullptr,
                                 &test_message));
  ck_assert(placeholders.is_enabled);
  ASSERT_OK(execute_sql("BEGIN"));
}

static void close_database() {
  store_close(&database);
  placeholders_free(&placeholders);
  placeholders = (BlobPlaceholders){};
  close(descriptor);
  ASSERT_ROWS("a.db", "PRAGMA integrity_check", "ok");
  leave_temporary_directory();
}

// A row's id is its size, and its bytes are the last ones of `data`.
static SqlValue get_blob(size_t size) { return sql_blob(data + DATA_BYTES - size, size); }

static Status insert_blobs(size_t first_size, size_t count, size_t step) {
  TRY(placeholders_begin(&placeholders, &database, &test_message));
  Status status = STATUS_OK;
  for (size_t size = first_size; size < first_size + count * step && status == STATUS_OK;
       size += step)
    status = EXECUTE(&database, &test_message, "INSERT OR FAIL INTO frames VALUES (?, ?)",
                     sql_count(size), placeholders_replace_blob(&placeholders, get_blob(size)));
  return placeholders_end(&placeholders, &database, status, &test_message);
}

static void assert_blobs(Database *reader, size_t expected_count) {
  size_t count = 0;
  Query query = QUERY(reader, "SELECT segment, data FROM frames");
  for (; query_next(&query); count++) {
    SqlValue expected = get_blob(query_get_unsigned(&query, 0)), blob = query_get_blob(&query, 1);
    ck_assert_msg(blob.size == expected.size && memcmp(blob.bytes, expected.bytes, blob.size) == 0,
                  "the blob of %zu bytes differs", expected.size);
  }
  ASSERT_OK(query_end(&query, &test_message));
  ck_assert_uint_eq(count, expected_count);
}

static void commit_and_assert_blobs(size_t expected_count) {
  assert_blobs(&database, expected_count);
  ASSERT_OK(execute_sql("COMMIT"));
  SCOPED(store_close) Database reader = {};
  ASSERT_OK(store_open("a.db", &reader, &test_message));
  assert_blobs(&reader, expected_count);
}

// The share of a blob in its leaf page changes abruptly just below each multiple of the page size.
START_TEST(blobs_of_boundary_sizes_read_back) {
  size_t page_bytes = (size_t)PAGE_SIZES[_i];
  open_database(PAGE_SIZES[_i]);
  ASSERT_OK(insert_blobs(0, 60, page_bytes / 64 - 1));
  ASSERT_OK(insert_blobs(page_bytes - 45, 16, 1));
  ASSERT_OK(insert_blobs(3 * page_bytes - 52, 16, 1));
  ASSERT_OK(insert_blobs(4 * page_bytes, 20, page_bytes / 16 + 1));
  ASSERT_OK(insert_blobs(DATA_BYTES / 3, 3, DATA_BYTES / 3));
  commit_and_assert_blobs(60 + 16 + 16 + 20 + 3);
  close_database();
}
END_TEST

START_TEST(blobs_reuse_free_pages_and_survive_relocation) {
  open_database(16384);
  ASSERT_OK(insert_blobs(200'000, 20, 1001));
  ASSERT_OK(execute_sql("COMMIT; DELETE FROM frames WHERE segment % 2; BEGIN"));
  ASSERT_OK(insert_blobs(300'000, 20, 1001));
  ASSERT_OK(execute_sql("DELETE FROM frames WHERE segment < 300000; PRAGMA incremental_vacuum"));
  commit_and_assert_blobs(20);
  close_database();
}
END_TEST

START_TEST(failed_write_is_reported_and_rolled_back) {
  open_database(16384);
  struct rlimit original_limit;
  ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &original_limit), 0);
  signal(SIGXFSZ, SIG_IGN);
  ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){3'000'000, original_limit.rlim_max}),
                   0);
  Status status = insert_blobs(200'000, 40, 1001);
  if (status == STATUS_OK) status = execute_sql("COMMIT");
  ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &original_limit), 0);
  ck_assert_int_eq(status, STATUS_IO);
  (void)execute_sql("ROLLBACK");
  assert_blobs(&database, 0);
  close_database();
}
END_TEST

START_TEST(unexpected_record_layout_is_an_error) {
  open_database(16384);
  ASSERT_OK(execute_sql(
      "DROP TABLE frames; "
      "CREATE TABLE frames (segment INTEGER PRIMARY KEY, data, extra AS (1000) STORED)"));
  ck_assert_int_eq(insert_blobs(200'000, 1, 1), STATUS_CORRUPT);
  ASSERT_OK(execute_sql("ROLLBACK"));
  close_database();
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_loop_test(tests, blobs_of_boundary_sizes_read_back, 0, COUNT_OF(PAGE_SIZES));
  tcase_add_test(tests, blobs_reuse_free_pages_and_survive_relocation);
  tcase_add_test(tests, failed_write_is_reported_and_rolled_back);
  tcase_add_test(tests, unexpected_record_layout_is_an_error);
}
