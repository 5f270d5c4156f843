// A database of each released format must open in every later release. Never regenerate a fixture:
// add one for each new format.
#include "store/format/format.h"
#include "tests/store/packages.h"
#include "tests/support/archives.h"

#include <zstd.h>

#define QUERY_COMMAND "lexmill query --format tsv --no-header "

static void unpack_fixture(const char *path) {
  Buffer compressed = read_file(path), database = {};
  ZSTD_DCtx *context = nullptr;
  ASSERT_OK(decompress_zstd(&context, compressed.bytes, compressed.size, &database, &test_message));
  write_file("tokens.db", database.bytes, database.size);
  ZSTD_freeDCtx(context);
  buffer_free(&compressed);
  buffer_free(&database);
}

static void assert_format_1_files() {
  ASSERT_PRINTS("lib.rs\t2\t12\t2\t4\nmain.c\t5\t47\t4\t3\nmain.c\t11\t70\t4\t26\n", QUERY_COMMAND
                "\"SELECT path, seq, start, line, col FROM tokens WHERE text = 'total' AND "
                "package = 'one' ORDER BY 1, 2\"");
  ASSERT_PRINTS("2c112b6123d2b7f8e69d0be8a675c6adc9be9e2f762e3cc35a90fd50bbfa7ec4  -\n",
                "lexmill cat one wide.h | sha256sum");
  ASSERT_PRINTS("5da3afa41537104bf74046bcfd06d2e0fac22776413bf9a4f7d60c79594f0184  -\n",
                "lexmill cat one many.c | sha256sum");
  ASSERT_ROWS("tokens.db", "SELECT package, path, line, code FROM problems ORDER BY 1",
              "missing|||unreadable one|main.c|4|lexical");
  ASSERT_ROWS("tokens.db", "SELECT path, name, value FROM metrics JOIN files ON id = file_id",
              "main.c|size|80");
}

static void assert_format_1_tables() {
  ASSERT_ROWS("tokens.db", "SELECT name, file_count, bytes, token_count FROM packages ORDER BY 1",
              "one|4|45015|937 two|1|51|17");
  ASSERT_ROWS("tokens.db",
              "SELECT package, lang, size, lines FROM files WHERE path = 'lib.rs' ORDER BY 1",
              "one|rust|51|2 two|rust|51|2");
  ASSERT_ROWS("tokens.db", "SELECT engine, files_lexed, files_reused FROM runs", "cpu|4|1");
  ASSERT_PRINTS("954\t352\t348\n", QUERY_COMMAND
                "'SELECT sum(count), sum(file_count), sum(package_count) FROM spellings'");
  ASSERT_PRINTS("#include <stdio.h>\tstdio.h\n", QUERY_COMMAND
                "'SELECT text, header FROM directives JOIN includes USING (file_id, line)'");
  ASSERT_PRINTS("4\n", "lexmill search --count total");
  ASSERT_EXIT(0, "lexmill audit");
  ASSERT_CONTAINS(shell.err, "5 files");
}

START_TEST(format_1_is_readable_and_writable) {
  unpack_fixture(SOURCE_DIR "/tests/store/format-1.db.zst");
  assert_format_1_files();
  ASSERT_PRINTS("614fbd421f28be20a54c7f1fe072999a7ebc9b2573a504f2f11e81ef5252690f  -\n",
                QUERY_COMMAND
                "'SELECT file_id, seq, kind, text, start, len, line, col, directive FROM "
                "tokens' | sha256sum");
  assert_format_1_tables();
  write_text("new.c", "int total;\n");
  ASSERT_EXIT(0, "lexmill ingest new.c && lexmill remove two && lexmill compact");
  ASSERT_ROWS("tokens.db", "SELECT name FROM packages ORDER BY 1", "new.c one");
  assert_format_1_files();
}
END_TEST

START_TEST(format_1_is_unchanged_until_a_commit) {
  unpack_fixture(SOURCE_DIR "/tests/store/format-1.db.zst");
  ASSERT_EXIT(0, "cp tokens.db original.db");
  assert_format_1_tables();
  ASSERT_EXIT(0, "lexmill merge --db merged.db tokens.db && lexmill diff tokens.db merged.db");
  ASSERT_ROWS("merged.db", "PRAGMA user_version", "2");
  ASSERT_ROWS("merged.db", "SELECT name, value FROM metrics", "size|80");
  Writer *writer = open_writer("tokens.db");
  ADD_PACKAGE(writer, "uncommitted", {"a.c", "int a;"});
  writer_close(writer);
  ASSERT_EXIT(0, "cmp tokens.db original.db");
}
END_TEST

START_TEST(migration_is_atomic_and_preserves_user_objects) {
  unpack_fixture(SOURCE_DIR "/tests/store/format-1.db.zst");
  execute_raw_sql("tokens.db", "CREATE TABLE user_log (name);"
                               "CREATE VIEW user_paths AS SELECT path FROM files;"
                               "CREATE INDEX user_index ON packages (bytes);"
                               "CREATE TRIGGER user_trigger AFTER INSERT ON packages BEGIN"
                               " INSERT INTO user_log VALUES (new.name); END;"
                               "INSERT INTO marks VALUES ('regress night 00000000', '{}')");
  Writer *writer = open_writer("tokens.db");
  ADD_PACKAGE(writer, "three", {"a.c", "int a;"});
  Database *database;
  ASSERT_OK(writer_get_database(writer, &database, &test_message));
  ck_assert_int_eq(sqlite3_db_cacheflush(database->connection), SQLITE_OK);
  ASSERT_EXIT(0, "cp tokens.db killed.db && cp tokens.db-journal killed.db-journal");
  finish_writer(writer);
  ASSERT_ROWS("killed.db", "PRAGMA user_version", "1");
  ASSERT_ROWS("killed.db", "PRAGMA integrity_check", "ok");

  ASSERT_ROWS("tokens.db", "PRAGMA user_version", "2");
  ASSERT_ROWS("tokens.db", "SELECT name FROM sqlite_schema WHERE name GLOB 'user_*' ORDER BY 1",
              "user_index user_log user_paths user_trigger");
  ASSERT_ROWS("tokens.db", "SELECT name, (SELECT count(*) FROM user_paths) FROM user_log",
              "three|6");
  ASSERT_ROWS("tokens.db", "SELECT value FROM marks WHERE name GLOB 'regress *'", "{}");
  assert_format_1_files();
}
END_TEST

START_TEST(format_1_has_the_new_columns) {
  constexpr char SELECT_COLUMNS[] = QUERY_COMMAND
      "\"SELECT project, quote(version), relative_path, quote(coalesce(dialect, is_generated,"
      " is_vendored, is_test, license)) FROM files JOIN packages ON name = package WHERE name != "
      "'one'\"";
  unpack_fixture(SOURCE_DIR "/tests/store/format-1.db.zst");
  // This turns `two` into an archive, which has a size in its fingerprint, with a top directory.
  execute_raw_sql(
      "tokens.db",
      "UPDATE packages SET name = 'two-1.0', origin = '/two-1.0.crate' WHERE name = 'two';"
      "UPDATE members SET path = 'two-1.0/' || path WHERE package = (SELECT id FROM packages WHERE "
      "name = 'two-1.0');"
      "UPDATE fingerprints SET data = CAST(zeroblob(96) || '12345678' AS BLOB)");
  ASSERT_PRINTS("two\t'1.0'\tlib.rs\tNULL\n", "%s", SELECT_COLUMNS);
  ASSERT_EXIT(2, "lexmill search --skip test total");
  ASSERT_CONTAINS(shell.err, "ingest it again");
  ASSERT_PRINTS("1\n", "lexmill search --count --package 'two*' --path lib.rs total");
  WRITE_ARCHIVE("two-1.1.crate", {"two-1.1/lib.rs", "fn f() {}"});
  ASSERT_EXIT(1,
              "lexmill ingest --db new.db two-1.1.crate && lexmill diff tokens.db new.db two-1.1");
  ck_assert_str_eq(
      shell.out,
      "package changed  two-1.1 (was two-1.0)\nfile changed     two-1.1/two-1.1/lib.rs\n");
  ASSERT_PRINTS("two\t'1.0'\tlib.rs\tNULL\n",
                "lexmill merge --db merged.db tokens.db && %s --db merged.db", SELECT_COLUMNS);
  ASSERT_PRINTS("two\t'1.0'\tlib.rs\tNULL\n", "lexmill compact && %s", SELECT_COLUMNS);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_test(tests, format_1_is_readable_and_writable);
  tcase_add_test(tests, format_1_is_unchanged_until_a_commit);
  tcase_add_test(tests, format_1_has_the_new_columns);
  tcase_add_test(tests, migration_is_atomic_and_preserves_user_objects);
}
