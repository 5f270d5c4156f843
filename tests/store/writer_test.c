// Tests of the writer, and of remove, compact and merge.
#include "base/memory.h"
#include "store/catalog/schema.h"
#include "store/write/maintenance.h"
#include "tests/store/packages.h"

#include <stdio.h>
#include <stdlib.h>

#define ALL_FILES_QUERY "SELECT package, path FROM files ORDER BY 1, 2"

START_TEST(public_tables_describe_package) {
  Writer *writer = open_writer("a.db");
  ADD_PACKAGE(writer, "p", {"a.c", "abc"}, {"b.c", "int b;\n\n"}, {"empty.c", ""});
  RunRecord run = {.started_at = 86400, .seconds = 1.5, .engine = "cpu", .files_lexed = 3};
  ASSERT_OK(writer_finish(writer, &run, &test_message));
  writer_close(writer);
  ASSERT_ROWS("a.db", "SELECT name, file_count, bytes, token_count FROM packages", "p|3|11|4");
  ASSERT_ROWS("a.db", "SELECT path, lang, size, lines, token_count FROM files ORDER BY id",
              "a.c|c|3|1|1 b.c|c|8|2|3 empty.c|c|0|0|0");
  ASSERT_ROWS("a.db", "SELECT sha256 FROM files WHERE path = 'a.c'",
              "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  ASSERT_ROWS("a.db",
              "SELECT started_at, seconds, engine, files_lexed, bytes, token_count FROM runs",
              "1970-01-02T00:00:00Z|1.5|cpu|3|11|4");
  assert_stored("a.db", "p", "b.c", "int b;\n\n");
  assert_stored("a.db", "p", "empty.c", "");
  ASSERT_PRINTS("a.db\n", "ls");
  ASSERT_ROWS("a.db", "SELECT * FROM pragma_auto_vacuum, pragma_page_size", "2|16384");
}
END_TEST

START_TEST(duplicate_content_is_stored_once_with_its_problems) {
  Writer *writer = open_writer("a.db");
  ck_assert_uint_eq(ADD_PACKAGE(writer, "p", {"a.c", "a\n@"}, {"b.c", "a\n@"}), 1);
  finish_writer(writer);
  writer = open_writer("a.db");
  ck_assert_uint_eq(ADD_PACKAGE(writer, "q", {"new.c", "int n;"}, {"c.c", "a\n@"}), 1);
  finish_writer(writer);
  ASSERT_ROWS("a.db", "SELECT count(*) FROM contents", "2");
  ASSERT_ROWS("a.db", "SELECT path FROM files ORDER BY id", "a.c b.c c.c new.c");
  ASSERT_ROWS("a.db", "SELECT package, path, line, code, message, count FROM problems",
              "p|a.c|2|lexical|stray character @|1 p|b.c|2|lexical|stray character @|1 "
              "q|c.c|2|lexical|stray character @|1");
}
END_TEST

START_TEST(last_problem_row_counts_overflow) {
  Buffer text = {};
  for (int i = 0; i < 50; i++) buffer_printf(&text, "` // \xFF\xFF\r\n");
  Writer *writer = open_writer("a.db");
  ADD_PACKAGE(writer, "p", {"sound.c", "// \xC3\xA9\n"}, {"a.c", (const char *)text.bytes});
  finish_writer(writer);
  ASSERT_ROWS("a.db",
              "SELECT path, code, count(*), sum(count), max(line) FROM problems GROUP BY 1, 2",
              "a.c|invalid_utf8|20|100|20 a.c|lexical|20|50|20");
  buffer_free(&text);
}
END_TEST

START_TEST(publish_waits_for_claimed_contents) {
  Writer *writer = open_writer("a.db");
  Digest key = compute_text_key("int slow;");
  bool is_new;
  ASSERT_OK(writer_claim_keys(writer, &key, 1, &is_new, &test_message));
  ck_assert_uint_eq(ADD_PACKAGE(writer, "late", {"a.c", "int a;"}, {"slow.c", "int slow;"}), 1);
  ADD_PACKAGE(writer, "ready", {"a.c", "int a;"});
  ASSERT_OK(writer_commit(writer, &test_message));
  ASSERT_ROWS("a.db", ALL_FILES_QUERY, "ready|a.c");
  ck_assert_int_eq(writer_finish(writer, nullptr, &test_message), STATUS_CORRUPT);
  writer_close(writer);
  ASSERT_ROWS("a.db", ALL_FILES_QUERY, "ready|a.c");
}
END_TEST

START_TEST(batch_claim_grants_each_new_key_once) {
  Writer *writer = open_writer("a.db");
  ADD_PACKAGE(writer, "p", {"a.c", "stored"});
  finish_writer(writer);
  writer = open_writer("a.db");
  Digest keys[] = {compute_text_key("new"), compute_text_key("stored"), compute_text_key("new"),
                   compute_text_key("other")};
  bool is_new[COUNT_OF(keys)];
  ASSERT_OK(writer_claim_keys(writer, keys, COUNT_OF(keys), is_new, &test_message));
  ck_assert_mem_eq(is_new, ((bool[]){true, false, false, true}), sizeof is_new);
  ASSERT_OK(writer_claim_keys(writer, keys, COUNT_OF(keys), is_new, &test_message));
  ck_assert_ptr_null(memchr(is_new, true, sizeof is_new));
  writer_close(writer);
}
END_TEST

START_TEST(unpublished_contents_are_reused_or_garbage_collected) {
  Writer *writer = open_writer("a.db");
  size_t lexed_count;
  ASSERT_OK(add_contents(writer, FILES({"a.c", "int a;"}), &lexed_count));
  ASSERT_OK(add_contents(writer, FILES({"b.c", "b @"}), &lexed_count));
  ASSERT_OK(writer_commit(writer, &test_message));
  writer_close(writer);
  ASSERT_ROWS("a.db", "SELECT count(*) FROM files UNION ALL SELECT count(*) FROM problems", "0 0");
  writer = open_writer("a.db");
  ck_assert_uint_eq(ADD_PACKAGE(writer, "p", {"a.c", "int a;"}), 0);
  finish_writer(writer);
  ASSERT_ROWS("a.db",
              "SELECT (SELECT count(*) FROM frames), (SELECT count(*) FROM content_keys), "
              "(SELECT count(*) FROM content_problems), (SELECT count(*) FROM filters)",
              "1|1|0|8");
  writer = open_writer("a.db");
  ck_assert_uint_eq(ADD_PACKAGE(writer, "q", {"b.c", "b @"}), 1);
  finish_writer(writer);
  ASSERT_ROWS("a.db", "SELECT id FROM contents", "1 3");
}
END_TEST

// Modifying the stored key simulates a different key with the same prefix.
START_TEST(index_prefix_match_is_verified_against_full_key) {
  Writer *writer = open_writer("a.db");
  ADD_PACKAGE(writer, "p", {"a.c", "int a;"});
  finish_writer(writer);
  execute_raw_sql("a.db",
                  "UPDATE contents SET key = CAST(substr(key, 1, 8) || zeroblob(24) AS BLOB)");
  writer = open_writer("a.db");
  ck_assert_uint_eq(ADD_PACKAGE(writer, "p", {"a.c", "int a;"}), 1);
  finish_writer(writer);
  ASSERT_ROWS("a.db", "SELECT length(entries) FROM content_keys", "8");
  writer = open_writer("a.db");
  ck_assert_uint_eq(ADD_PACKAGE(writer, "q", {"a.c", "int a;"}), 0);
  finish_writer(writer);
}
END_TEST

START_TEST(abort_removes_only_uncommitted_file_created_by_writer) {
  Writer *writer = open_writer("new.db");
  ADD_PACKAGE(writer, "p", {"a.c", "int a;"});
  writer_abort(writer);
  write_text("given.db", "");
  writer_abort(open_writer("given.db"));
  writer = open_writer("used.db");
  ASSERT_OK(writer_commit(writer, &test_message));
  writer_abort(writer);
  writer_abort(open_writer("used.db"));
  ASSERT_PRINTS("given.db\nused.db\n", "ls");
}
END_TEST

START_TEST(replacing_package_deletes_its_files_and_metrics) {
  Writer *writer = open_writer("a.db");
  ADD_PACKAGE(writer, "p", {"a.c", "int a;"}, {"b.c", "int b;"});
  ADD_PACKAGE(writer, "q", {"q.c", "int a;"});
  finish_writer(writer);
  execute_raw_sql("a.db", "INSERT INTO metrics SELECT id, path, 1 FROM files");
  writer = open_writer("a.db");
  ck_assert_uint_eq(ADD_PACKAGE(writer, "p", {"a.c", "int b;"}), 0);
  finish_writer(writer);
  ASSERT_ROWS("a.db", ALL_FILES_QUERY, "p|a.c q|q.c");
  ASSERT_ROWS("a.db", "SELECT name FROM metrics", "q.c");
  assert_stored("a.db", "p", "a.c", "int b;");
}
END_TEST

START_TEST(failure_record_is_cleared_by_successful_read) {
  Writer *writer = open_writer("a.db");
  ADD_PACKAGE(writer, "p", {"a.c", "int a;"});
  ASSERT_OK(writer_commit(writer, &test_message));
  for (int i = 0; i < 2; i++)
    ASSERT_OK(writer_record_failure(writer, "p", "/p", &(ProblemRecord){nullptr, "damaged", "cut"},
                                    &test_message));
  ASSERT_OK(writer_commit(writer, &test_message));
  ASSERT_ROWS("a.db", "SELECT package, path IS NULL, code, count FROM problems", "p|1|damaged|1");
  ASSERT_ROWS("a.db", ALL_FILES_QUERY, "p|a.c");
  ASSERT_OK(writer_refresh_package(writer, &(PackageRecord){.name = "p", .origin = "/moved"},
                                   &test_message));
  finish_writer(writer);
  ASSERT_ROWS("a.db", "SELECT origin, (SELECT count(*) FROM problems) FROM packages", "/moved|0");
}
END_TEST

START_TEST(forced_writer_relexes_and_repairs_corruption) {
  Writer *writer = open_writer("a.db");
  ADD_PACKAGE(writer, "p", {"a.c", "int a;"});
  finish_writer(writer);
  execute_raw_sql("a.db", "UPDATE frames SET data = x'00'");
  ASSERT_OK(writer_open("a.db", &(WriterOptions){.ignore_cache = true}, &writer, &test_message));
  ck_assert_uint_eq(ADD_PACKAGE(writer, "p", {"a.c", "int a;"}, {"b.c", "int a;"}), 1);
  finish_writer(writer);
  assert_stored("a.db", "p", "b.c", "int a;");
  ASSERT_ROWS("a.db", "SELECT count(*) FROM frames", "1");
}
END_TEST

START_TEST(file_id_allocation_reuses_lower_id_when_last_is_used) {
  Writer *writer = open_writer("a.db");
  ADD_PACKAGE(writer, "p", {"a.c", "int a;"}, {"b.c", "int b;"});
  finish_writer(writer);
  execute_raw_sql("a.db", "UPDATE members SET id = id + " SQL_STRIDE " - 1 WHERE path = 'a.c'");
  writer = open_writer("a.db");
  ADD_PACKAGE(writer, "q", {"a.c", "int a;"});
  finish_writer(writer);
  assert_stored("a.db", "q", "a.c", "int a;");
}
END_TEST

// The keys exceed the writer's in-memory capacity, so claims use the filter and the index.
START_TEST(keys_beyond_memory_capacity_are_found) {
  enum { KEY_COUNT = 270 * 1000, TEXT_BYTES = 8, STEP = 16 };
  TestFile *files = calloc(KEY_COUNT + 1, sizeof *files);
  char *texts = calloc(KEY_COUNT, TEXT_BYTES);
  for (size_t i = 0; i < KEY_COUNT; i++) {
    snprintf(texts + i * TEXT_BYTES, TEXT_BYTES, "%zu", i);
    files[i] = (TestFile){texts + i * TEXT_BYTES, texts + i * TEXT_BYTES};
  }
  Writer *writer = open_writer("a.db");
  if (_i == 1) { // with an existing index, the filter is created early and receives every key
    ADD_PACKAGE(writer, "earlier", {"a.c", "int a;"});
    ASSERT_OK(writer_finish(writer, nullptr, &test_message));
  }
  size_t lexed_count;
  ASSERT_OK(add_contents(writer, files, &lexed_count));
  ck_assert_uint_eq(lexed_count, KEY_COUNT);
  for (size_t i = 0; i < KEY_COUNT / STEP; i++) files[i] = files[i * STEP];
  files[KEY_COUNT / STEP] = (TestFile){"new", "new"};
  files[KEY_COUNT / STEP + 1].path = nullptr;
  ck_assert_uint_eq(add_package(writer, "p", files), 1);
  finish_writer(writer);
  assert_stored("a.db", "p", "160000", "160000");
  ASSERT_ROWS("a.db",
              "SELECT sum(length(entries)) / 8 - (SELECT count(*) FROM contents) "
              "FROM content_keys",
              "0");
  writer = open_writer("a.db");
  ck_assert_uint_eq(ADD_PACKAGE(writer, "q", {"old.c", "16"}, {"new.c", "new"}), 0);
  finish_writer(writer);
  free(files);
  free(texts);
}
END_TEST

static Status remove_packages(const char *path, const char *first, const char *second) {
  Writer *writer = open_writer(path);
  Status status =
      store_remove(writer, (const char *[]){first, second}, second ? 2 : 1, &test_message);
  if (status == STATUS_OK) status = writer_finish(writer, nullptr, &test_message);
  writer_close(writer);
  return status;
}

static void compact_database(const char *path) {
  Writer *writer = open_writer(path);
  ASSERT_OK(store_compact(writer, &test_message));
  finish_writer(writer);
}

START_TEST(remove_and_compact_reclaim_space) {
  char *exclusive_source = generate_source_text(1, 300000),
       *mixed_source = generate_source_text(2, 300000);
  Writer *writer = open_writer("small.db");
  ADD_PACKAGE(writer, "kept", {"k.c", "int kept; @"});
  finish_writer(writer);
  writer = open_writer("a.db");
  ADD_PACKAGE(writer, "alone", {"a.c", exclusive_source});
  ADD_PACKAGE(writer, "mixed", {"m.c", mixed_source}, {"k.c", "int kept; @"}, {"bad.c", "`"});
  ADD_PACKAGE(writer, "kept", {"k.c", "int kept; @"});
  finish_writer(writer);
  size_t initial_size = stat_file_size("a.db");

  ck_assert_int_eq(remove_packages("a.db", "alone", "unknown"), STATUS_NOT_FOUND);
  ASSERT_ROWS("a.db", "SELECT count(*) FROM packages", "3");
  ASSERT_OK(remove_packages("a.db", "alone", "mixed"));
  ck_assert_uint_lt(stat_file_size("a.db"), initial_size - 150000);
  compact_database("a.db");
  ck_assert_uint_eq(stat_file_size("a.db"), stat_file_size("small.db"));
  assert_stored("a.db", "kept", "k.c", "int kept; @");
  ASSERT_ROWS("a.db", "SELECT path FROM problems", "k.c");

  writer = open_writer("a.db");
  ck_assert_uint_eq(ADD_PACKAGE(writer, "back", {"m.c", mixed_source}, {"k.c", "int kept; @"}), 1);
  finish_writer(writer);
  assert_stored("a.db", "back", "m.c", mixed_source);
  free(exclusive_source);
  free(mixed_source);
}
END_TEST

static Status merge_databases(const char *path, const char *first, const char *second,
                              MergeTotals *totals) {
  Writer *writer = open_writer(path);
  Status status = store_merge(writer, (const char *[]){first, second}, 2, totals, &test_message);
  if (status == STATUS_OK) status = writer_finish(writer, nullptr, &test_message);
  writer_close(writer);
  return status;
}

START_TEST(merge_deduplicates_and_is_idempotent) {
  char *shared_source = generate_source_text(1, 300000);
  Writer *writer = open_writer("0.db");
  ADD_PACKAGE(writer, "p", {"s.c", shared_source}, {"p.c", "p @"});
  ASSERT_OK(writer_finish(writer, &(RunRecord){.engine = "cpu"}, &test_message));
  writer_close(writer);
  writer = open_writer("1.db");
  ADD_PACKAGE(writer, "q", {"s.c", shared_source}, {"q.c", "q `"}, {"same.c", "p @"});
  ASSERT_OK(writer_record_failure(writer, "r", "/r", &(ProblemRecord){nullptr, "damaged", "cut"},
                                  &test_message));
  finish_writer(writer);
  execute_raw_sql(
      "1.db", "INSERT INTO metrics SELECT id, 'half', size / 2.0 FROM files WHERE path = 'q.c'");

  MergeTotals totals;
  for (uint64_t iteration = 0; iteration < 2; iteration++) {
    ASSERT_OK(merge_databases("all.db", "0.db", "1.db", &totals));
    ck_assert_uint_eq(totals.packages_skipped, 2 * iteration);
    ck_assert_uint_eq(totals.contents_copied, iteration ? 0 : 3);
    ASSERT_ROWS("all.db", ALL_FILES_QUERY, "p|p.c p|s.c q|q.c q|s.c q|same.c");
    ASSERT_ROWS("all.db", "SELECT package, path FROM problems ORDER BY 1, 2",
                "p|p.c q|q.c q|same.c r|");
    ASSERT_ROWS("all.db", "SELECT path, value FROM metrics JOIN files ON id = file_id", "q.c|1.5");
    ASSERT_ROWS("all.db", "SELECT engine FROM runs", "cpu");
    ck_assert_uint_lt(stat_file_size("all.db"), stat_file_size("0.db") + 50000);
  }
  assert_stored("all.db", "q", "s.c", shared_source);
  assert_stored("all.db", "q", "q.c", "q `");
  ASSERT_OK(merge_databases("0.db", "0.db", "1.db", &totals));
  ASSERT_ROWS("0.db", "SELECT name FROM packages ORDER BY 1", "p q");
  free(shared_source);
}
END_TEST

START_TEST(merge_rejects_name_collision_and_corruption) {
  Writer *writer = open_writer("0.db");
  ADD_PACKAGE(writer, "first", {"a.c", "int f;"});
  ADD_PACKAGE(writer, "p", {"a.c", "int a;"});
  finish_writer(writer);
  writer = open_writer("1.db");
  ADD_PACKAGE(writer, "p", {"a.c", "int b;"});
  finish_writer(writer);
  MergeTotals totals;
  ck_assert_int_eq(merge_databases("all.db", "0.db", "1.db", &totals), STATUS_USAGE);
  ck_assert_str_eq(test_message.text, "1.db: its package p clashes with a different one in 0.db");
  ck_assert_int_eq(merge_databases("1.db", "0.db", "0.db", &totals), STATUS_USAGE);
  execute_raw_sql(
      "1.db", "UPDATE frames SET data = CAST(substr(data, 1, length(data) - 1) || 'x' AS BLOB)");
  ck_assert_int_eq(merge_databases("all.db", "1.db", "1.db", &totals), STATUS_CORRUPT);
  ASSERT_ROWS("all.db", "SELECT count(*) FROM packages", "0");
}
END_TEST

START_TEST(stop_request_interrupts_long_statement) {
  static atomic_bool stop;
  SCOPED_POINTER(writer_close) Writer *stopped_writer = nullptr;
  Database *connection;
  ASSERT_OK(
      writer_open("stopped.db", &(WriterOptions){.stop = &stop}, &stopped_writer, &test_message));
  ASSERT_OK(writer_get_database(stopped_writer, &connection, &test_message));
  stop = true;
  ck_assert_int_eq(
      EXECUTE(connection, &test_message,
              "WITH n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"),
      STATUS_INTERRUPTED);
}
END_TEST

// Such a batch is inserted as placeholders, and add_contents frees it before the commit.
START_TEST(large_batch_of_segments_reads_back) {
  enum { FILE_COUNT = 24, RANDOM_BYTES = 100'000 };
  TestFile files[FILE_COUNT + 1] = {};
  char paths[FILE_COUNT][8];
  for (size_t i = 0; i < FILE_COUNT; i++) {
    char *text = generate_source_text(i, RANDOM_BYTES), *padded_text;
    ck_assert_int_gt(asprintf(&padded_text, "%s%*s", text, SEGMENT_BYTES, ""), 0);
    free(text);
    snprintf(paths[i], sizeof paths[i], "%zu.c", i);
    files[i] = (TestFile){paths[i], padded_text};
  }
  Writer *writer = open_writer("a.db");
  add_package(writer, "large", files);
  finish_writer(writer);
  ASSERT_ROWS("a.db", "SELECT count(*) FROM frames WHERE length(data) > 2 * 16384", "24");
  ASSERT_ROWS("a.db", "PRAGMA integrity_check", "ok");
  for (size_t i = 0; i < FILE_COUNT; i++) {
    assert_stored("a.db", "large", files[i].path, files[i].text);
    free((char *)files[i].text);
  }
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_test(tests, large_batch_of_segments_reads_back);
  tcase_add_test(tests, stop_request_interrupts_long_statement);
  tcase_add_test(tests, public_tables_describe_package);
  tcase_add_test(tests, duplicate_content_is_stored_once_with_its_problems);
  tcase_add_test(tests, last_problem_row_counts_overflow);
  tcase_add_test(tests, publish_waits_for_claimed_contents);
  tcase_add_test(tests, batch_claim_grants_each_new_key_once);
  tcase_add_test(tests, unpublished_contents_are_reused_or_garbage_collected);
  tcase_add_test(tests, index_prefix_match_is_verified_against_full_key);
  tcase_add_test(tests, abort_removes_only_uncommitted_file_created_by_writer);
  tcase_add_test(tests, replacing_package_deletes_its_files_and_metrics);
  tcase_add_test(tests, failure_record_is_cleared_by_successful_read);
  tcase_add_test(tests, forced_writer_relexes_and_repairs_corruption);
  tcase_add_test(tests, file_id_allocation_reuses_lower_id_when_last_is_used);
  tcase_add_loop_test(tests, keys_beyond_memory_capacity_are_found, 0, 2);
  tcase_add_test(tests, remove_and_compact_reclaim_space);
  tcase_add_test(tests, merge_deduplicates_and_is_idempotent);
  tcase_add_test(tests, merge_rejects_name_collision_and_corruption);
}
