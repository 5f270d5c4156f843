// Tests of `query` and `export`: output formats, rejected statements, and termination.
#include "tests/support/shell.h"

#define INFINITE_QUERY                                                                             \
  "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"

static void set_up() {
  enter_temporary_directory();
  write_text("src/a.c", "x = \"a,b\";\n");
  write_text("values.sql", "SELECT -1 AS a, 0.1 + 0.2 AS b, NULL AS c, '' AS d, x'00ff' AS e,"
                           "  char(61, 34, 9, 10, 13, 92, 27, 0x202e, 0xe9) AS a");
  ASSERT_EXIT(0, "lexmill ingest src");
}

START_TEST(every_format_serializes_every_type) {
  static const char *const CASES[][2] = {
      {"tsv", "a\tb\tc\td\te\ta\n"
              "-1\t0.30000000000000004\t\t\t00ff\t=\"\\t\\n\\r\\\\\x1b\xE2\x80\xAE\xC3\xA9\n"},
      {"csv --no-header",
       "-1,0.30000000000000004,,\"\",00ff,\"'=\"\"\t\n\r\\\x1b\xE2\x80\xAE\xC3\xA9\"\n"},
      {"jsonl", "{\"a\":-1,\"b\":0.30000000000000004,\"c\":null,\"d\":\"\",\"e\":\"00ff\","
                "\"a:1\":\"=\\\"\\t\\n\\r\\\\\\u001b\\u202e\xC3\xA9\"}\n"},
      {"table", " a                    b  c  d  e     a\n"
                "--  -------------------  -  -  ----  --------------------\n"
                "-1  0.30000000000000004        00ff  =\"\\t\\n\\r\\\\x1b\\u202e\xC3\xA9\n"},
  };
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
    ASSERT_PRINTS(CASES[i][1], "lexmill query --format %s <values.sql", CASES[i][0]);
}
END_TEST

START_TEST(json_output_is_valid_array) {
  ASSERT_PRINTS("[]\n", "lexmill query --format json 'SELECT 1 WHERE 0'");
  ASSERT_PRINTS("[{\"v\":9e999},\n{\"v\":2.0},\n{\"v\":\"\xEF\xBF\xBD\\u0000\"}]\n",
                "lexmill query --format json \"SELECT 1e999 AS v UNION ALL "
                "VALUES (2.0), (CAST(x'e28200' AS TEXT))\"");
}
END_TEST

START_TEST(terminal_output_escapes_control_characters) {
  ASSERT_EXIT(0, "script -qec 'lexmill query --format tsv <values.sql' /dev/null");
  ASSERT_CONTAINS(shell.out, "\\x1b\\u202e");
}
END_TEST

START_TEST(sql_input_accepts_bom_crlf_and_utf16) {
  write_text("saved.sql",
             "\xEF\xBB\xBF-- note\r\nCREATE TEMP VIEW v AS SELECT text FROM tokens;\r\n"
             "CREATE TEMP TABLE t AS SELECT * FROM v; SELECT * FROM t LIMIT 1;\r\n");
  ASSERT_PRINTS("x\n", "lexmill query --no-header <saved.sql");
  ASSERT_PRINTS("x\n", "iconv -f UTF-8 -t UTF-16LE saved.sql | lexmill query --no-header");
  ASSERT_EXIT(2, "echo 'SELECT 1' | iconv -f UTF-8 -t UTF-16LE | lexmill query");
  ASSERT_CONTAINS(shell.err, "UTF-16");
  ASSERT_EXIT(2, "lexmill query");
}
END_TEST

START_TEST(invalid_query_reports_error) {
  ASSERT_EXIT(2, "lexmill query 'SELECT 1;\nSELECT txt FROM tokens'");
  ASSERT_CONTAINS(shell.err, "no such column: txt");
  ASSERT_EXIT(2, "lexmill query 'SELECT ?'");
  ASSERT_EXIT(
      2,
      "lexmill query --db missing.db 'SELECT 1'; status=$?; test ! -e missing.db && exit $status");
}
END_TEST

START_TEST(statements_cannot_write_files) {
  static const char *const CASES[] = {
      "DELETE FROM packages",      "DROP TABLE metrics",
      "CREATE TABLE t (x)",        "PRAGMA user_version = 9",
      "PRAGMA journal_mode = WAL", "VACUUM INTO 'new.db'",
      "ATTACH 'new.db' AS new",    "ATTACH 'file:new.db?mode=rwc' AS new",
  };
  ASSERT_EXIT(0, "cp tokens.db before.db");
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
    ASSERT_EXIT(2, "lexmill query \"%s\"", CASES[i]);
  ASSERT_EXIT(0, "cmp tokens.db before.db && test ! -e new.db");
}
END_TEST

START_TEST(rows_stream_until_pipe_closes) {
  ASSERT_EXIT(141,
              "trap '' PIPE; lexmill query --no-header '" INFINITE_QUERY "' | head -1 | tr -d ' '");
  ck_assert_str_eq(shell.out, "1\n");
  ck_assert_str_eq(shell.err, "");
}
END_TEST

START_TEST(first_row_is_flushed_and_sigint_cancels_query) {
  ASSERT_PRINTS("1 130\n", "set -m; mkfifo rows; lexmill query --no-header '" INFINITE_QUERY
                           " WHERE i = 1' >rows &"
                           "read row <rows; kill -INT $!; wait $!; echo $row $?");
}
END_TEST

START_TEST(export_output_equals_query_output) {
  ASSERT_EXIT(0,
              "for format in csv jsonl; do"
              "  lexmill export --format $format --out out --where \"seq > 0 -- all but one\" &&"
              "  lexmill query --format $format 'SELECT * FROM tokens WHERE seq > 0' | cmp - out "
              "|| exit; done");
  ASSERT_CONTAINS(shell.err, "3 tokens");
  ASSERT_PRINTS("x = \"a,b\" ;\n",
                "lexmill export --out x.db --where 0 && lexmill export --out x.db &&"
                "sqlite3 x.db \"SELECT group_concat(text, ' ') FROM tokens\"");
}
END_TEST

START_TEST(failed_export_preserves_existing_files) {
  ASSERT_EXIT(0,
              "mkdir out && echo old >out/old.csv && cp tokens.db out && ln -s tokens.db out/link");
  ASSERT_EXIT(2, "lexmill export --format csv --out out/link");
  ASSERT_EXIT(2, "lexmill export --out out/old.csv --where 'abs(-9223372036854775807 - seq)'");
  ASSERT_EXIT(2, "lexmill export --out out/old.csv --where '1); SELECT (1'");
  ASSERT_EXIT(2, "lexmill export --out out/new.txt");
  ASSERT_EXIT(2, "ulimit -f 1; lexmill export --out out/new.db");
  ASSERT_EXIT(130,
              "set -m; lexmill export --out out/new.db --where '(" INFINITE_QUERY " WHERE i = 0)' &"
              "until ls out/new.db.*; do sleep 0.01; done; kill -INT $!; wait $!");
  ASSERT_PRINTS("link\nold.csv\ntokens.db\nold\n",
                "ls out; cat out/old.csv; cmp tokens.db out/link");
}
END_TEST

START_TEST(csv_prefixes_only_formulas) {
  ASSERT_PRINTS("=\n->\n--\n+=\n@\n-1\n+.5e-3\n'=A1\n'-1+2\n'-e1\n'@f()\n'+1e\n",
                "lexmill query --format csv --no-header \"VALUES ('='), ('->'), ('--'), ('+='),"
                " ('@'), ('-1'), ('+.5e-3'), ('=A1'), ('-1+2'), ('-e1'), ('@f()'), ('+1e')\"");
  ASSERT_CONTAINS(shell.err, "apostrophe to 5 cells");
  ASSERT_EXIT(0, "lexmill export --out a.csv && ! grep \"'\" a.csv");
  ASSERT_NOT_CONTAINS(shell.err, "apostrophe");
}
END_TEST

START_TEST(export_preserves_user_objects) {
  static const char *const CASES[][2] = {
      {"CREATE TABLE notes (x)", "table notes"},
      {"CREATE VIEW few AS SELECT 1", "view few"},
      {"ALTER TABLE tokens ADD label", "column tokens.label"},
      {"PRAGMA journal_mode = WAL; CREATE VIRTUAL TABLE words USING fts5 (x)", "table words"},
  };
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
    ASSERT_EXIT(0, "rm -f x.db; lexmill export --out x.db && sqlite3 x.db '%s' && cp x.db before",
                CASES[i][0]);
    ASSERT_EXIT(2, "lexmill export --out x.db --format %s", i ? "sqlite" : "csv");
    ASSERT_CONTAINS(shell.err, CASES[i][1]);
    ASSERT_EXIT(0, "cmp x.db before");
  }
  ASSERT_EXIT(0, "lexmill export --out y.db && sqlite3 y.db 'CREATE INDEX i ON tokens (text);"
                 " ANALYZE' && lexmill export --out y.db");
}
END_TEST

START_TEST(export_removes_only_abandoned_temporary_files) {
  ASSERT_PRINTS("2\nb.csv\n",
                "mkdir out; lexmill export --out out/a.db --where '(" INFINITE_QUERY
                " WHERE i = 0)' & until ls out/a.db.* >&2; do sleep 0.01; done; sleep 0.1;"
                "lexmill export --out out/b.csv; ls out | wc -l; kill -KILL $!; wait $!;"
                "lexmill export --out out/b.csv; ls out");
  ASSERT_EXIT(0, "lexmill export --out $(printf %%0251d 0).csv");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, leave_temporary_directory);
  tcase_add_test(tests, every_format_serializes_every_type);
  tcase_add_test(tests, json_output_is_valid_array);
  tcase_add_test(tests, terminal_output_escapes_control_characters);
  tcase_add_test(tests, sql_input_accepts_bom_crlf_and_utf16);
  tcase_add_test(tests, invalid_query_reports_error);
  tcase_add_test(tests, statements_cannot_write_files);
  tcase_add_test(tests, rows_stream_until_pipe_closes);
  tcase_add_test(tests, first_row_is_flushed_and_sigint_cancels_query);
  tcase_add_test(tests, export_output_equals_query_output);
  tcase_add_test(tests, csv_prefixes_only_formulas);
  tcase_add_test(tests, export_preserves_user_objects);
  tcase_add_test(tests, export_removes_only_abandoned_temporary_files);
  tcase_add_test(tests, failed_export_preserves_existing_files);
}
