// Tests of each column's values, on sources small enough to verify manually.
#include "tests/support/shell.h"

#include <stdio.h>

// In `expected`, rows are separated by newlines and columns by spaces.
#define ASSERT_ROWS(expected, sql)                                                                 \
  do {                                                                                             \
    write_text("query.sql", sql);                                                                  \
    ASSERT_PRINTS(expected, "lexmill query --format tsv --no-header <query.sql | tr '\\t' ' '");   \
  } while (0)

static void ingest_source(const char *name, const char *source) {
  write_text(name, source);
  ASSERT_EXIT(0, "lexmill ingest %s", name);
}

START_TEST(positions_use_language_line_terminators) {
  ingest_source("a.c", "\xEF\xBB\xBFi\\\r\nf\r\n  \"\xC3\xA9\xE2\x82\" b\rc");
  ingest_source("b.rs", "a\rb\nc");
  ASSERT_ROWS("0 keyword if 3 5 1 1 0\n"
              "1 string \"\xC3\xA9\xEF\xBF\xBD\" 12 6 3 3 1\n"
              "2 identifier b 19 1 3 10 1\n"
              "3 identifier c 21 1 4 1 1\n"
              "0 identifier a 0 1 1 1 0\n"
              "1 identifier b 2 1 1 3 1\n"
              "2 identifier c 4 1 2 1 1\n",
              "SELECT seq, kind, text, start, len, line, col, spaced FROM tokens");
  ASSERT_ROWS("1\n3\n3\n4\n1\n1\n2\n", "SELECT line FROM tokens");
}
END_TEST

START_TEST(adjacent_tokens_skip_comments_within_file) {
  write_text("src/a.c", "/*0*/a/*1*//*2*/b\\\n+ c//3");
  write_text("src/b.c", "//4\nd");
  ASSERT_EXIT(0, "lexmill ingest src");
  ASSERT_ROWS("/*0*/ 0  a\na 1  b\n/*1*/ 0 a b\n/*2*/ 1 a b\nb 1 a +\n+ 0 b c\nc 1 + \n//3 0 c \n"
              "//4 0  d\nd 1  \n",
              "SELECT text, spaced, prev_text, next_text FROM tokens ORDER BY path, seq");
}
END_TEST

START_TEST(directive_brackets_nest_independently) {
  ingest_source("a.c", ") f(<%\n#if (\n#if )\n%>] [");
  ASSERT_ROWS(") 0  \nf 0  \n( 0  11\n<% 1 2 10\n"
              "# 0  \nif 0  \n( 0  \n# 0  \nif 0  \n) 0  \n"
              "%> 1 2 3\n] 0  2\n[ 0  \n",
              "SELECT text, depth, parent, partner FROM tokens");
}
END_TEST

START_TEST(directive_ends_at_unspliced_newline) {
  ingest_source("a.c",
                "#if A /* x\n*/ &&\\ \r\nB // y\r#endif\n#\n# 7 \"f\"\nint a; # b\n%:pragma  once");
  ASSERT_ROWS("1 if #if A &&B\n4 endif #endif\n5 null #\n6 linemarker # 7 \"f\"\n"
              "8 pragma %:pragma once\n",
              "SELECT line, kind, text FROM directives");
}
END_TEST

START_TEST(includes_require_header_name) {
  ingest_source("a.c",
                "#include <a/b.h>\n# include /**/ \"c.h\" // d\n#include E\n#include_next <>\n"
                "#include\n\"f.h\"");
  ASSERT_ROWS("1 a/b.h 1 include\n2 c.h 0 include\n4  1 include_next\n",
              "SELECT line, header, system, kind FROM includes");
}
END_TEST

START_TEST(function_like_macro_requires_adjacent_parenthesis) {
  ingest_source("a.c", "#define A\n#define B (x) 1\n#define C()\n#define D\\\n(x,  ...) x/**/y\n"
                       "#define E/**/(x)\n#define if(x\n#define\nF\n#define 1");
  ingest_source("b.rs", "macro_rules! /**/ g {\n  ($x:expr) => { macro_rules! $x {} }; // h\n}\n"
                        "macro_rules; macro_rules! i (j");
  ASSERT_ROWS("1 A NULL ''\n2 B NULL '(x) 1'\n3 C '' ''\n4 D 'x, ...' 'x y'\n6 E NULL '(x)'\n"
              "7 if 'x' ''\n1 g '' '($x:expr) => { macro_rules! $x {} };'\n4 i '' 'j'\n",
              "SELECT line, name, quote(params), quote(body) FROM macros");
}
END_TEST

START_TEST(spellings_count_every_live_duplicate) {
  write_text("one/a.c", "ab a\\\nb c");
  write_text("one/b.c", "ab a\\\nb c");
  write_text("one/c.rs", "ab");
  write_text("gone/a.c", "ab gone");
  ASSERT_EXIT(0, "lexmill ingest one gone two=one/a.c && lexmill remove gone");
  ASSERT_ROWS("ab c 6 3 2\nc c 3 3 2\nab rust 1 1 1\n",
              "SELECT text, lang, count, file_count, package_count FROM spellings "
              "ORDER BY count DESC");
}
END_TEST

START_TEST(unfiltered_count_equals_row_count) {
  write_text("src/a.c", "a b c");
  ASSERT_EXIT(0, "cp -r src copy && lexmill ingest src copy");
  ASSERT_ROWS("6\n6\n2\n0\n", "SELECT count(*) FROM tokens; SELECT count(seq) FROM tokens;"
                              "SELECT count(*) FROM tokens WHERE seq = 1;"
                              "CREATE TEMP TABLE tokens (x); SELECT count(*) FROM tokens");
  ASSERT_PRINTS("{\"COUNT( 1 )\":6}\n{\"n\":6}\n",
                "lexmill query --format jsonl 'select COUNT( 1 ) from Tokens; -- all\n"
                "SELECT count(*) AS n FROM tokens t'");
}
END_TEST

START_TEST(number_value_follows_language_syntax) {
  static const char *const CASES[][3] = {
      {"0x10", "16", "16"},
      {"020", "16", "20"},
      {"020u", "16", ""},
      {"0B1''0000ULL", "16", ""},
      {"1_6_u8", "", "16"},
      {"0o20", "", "16"},
      {"08", "", "8"},
      {"0", "0", "0"},
      {"0x1f32", "7986", "7986"},
      {"1f32", "", "1.0"},
      {"1.5e1f", "15.0", ""},
      {".5", "0.5", ""},
      {"0x1.8p1", "3.0", ""},
      {"09.5", "9.5", "9.5"},
      {"1e-2", "0.01", "0.01"},
      {"0x", "", ""},
      {"1e", "", ""},
      {"0b12", "", ""},
      {"1x", "", ""},
      {"1''", "", ""},
      {"x1", "", ""},
      {"1u l", "", ""},
      {"0x7FFFFFFFFFFFFFFF", "9223372036854775807", "9223372036854775807"},
      {"0xFFFFFFFFFFFFFFFFu", "1.8446744073709552e+19", ""},
  };
  ingest_source("a.c", "");
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
    const char *const *row = CASES[i];
    char expected[100];
    snprintf(expected, sizeof expected, "%s\t%s\t%s\n", row[1], row[2], *row[1] ? row[1] : row[2]);
    ASSERT_PRINTS(expected,
                  "lexmill query --format tsv --no-header \"SELECT number_value(t, 'c'), "
                  "number_value(t, 'rust'), number_value(t) FROM (SELECT '%s' AS t)\"",
                  row[0]);
  }
}
END_TEST

START_TEST(regexp_matches_utf8_and_reports_errors) {
  ingest_source("a.c", "// \xC3\xA9\naaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab");
  ASSERT_ROWS("comment  1\n", "SELECT kind, NULL REGEXP 'a', "
                              "printf('%.100000c', 'a') REGEXP '^(a|b)*$' "
                              "FROM tokens WHERE text REGEXP '^// .$'");
  ASSERT_EXIT(2, "lexmill query \"SELECT 1 FROM tokens WHERE text REGEXP '('\"");
  ASSERT_CONTAINS(shell.err, "missing closing parenthesis");
  ASSERT_EXIT(2, "lexmill query \"SELECT 1 FROM tokens WHERE text REGEXP '^(a+)+$'\"");
  ASSERT_CONTAINS(shell.err, "backtracks too much");
}
END_TEST

START_TEST(query_plans_push_down_constraints_and_avoid_sorting) {
  static const char *const CASES[][3] = {
      {"tokens a JOIN tokens b ON b.file_id = a.file_id AND b.seq = a.seq + 1 WHERE b.text = '('",
       "SCAN a", "file_id =, seq ="},
      {"files f JOIN tokens t ON t.file_id = f.id WHERE t.text = 'a' AND f.package = 'p'", "SCAN t",
       "text ="},
      {"tokens t JOIN files f ON t.file_id = f.id WHERE f.path = 'a.c'", "S", "file_id ="},
      {"tokens WHERE package = 'p' AND lang = 'c' ORDER BY file_id, seq", "SCAN",
       "package =, lang ="},
      {"spellings GROUP BY text", "SCAN", ""},
      {"tokens WHERE next_text = '(' AND function GLOB 'a*'", "SCAN", "next_text =, function GLOB"},
      {"tokens GROUP BY text, next_text", "SCAN", "text ASC, next_text ASC"},
  };
  ingest_source("a.c", "");
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
    ASSERT_EXIT(0,
                "lexmill query --format tsv --no-header \"EXPLAIN QUERY PLAN SELECT 1 FROM %s\""
                "| cut -f4",
                CASES[i][0]);
    ck_assert_msg(strncmp(shell.out, CASES[i][1], strlen(CASES[i][1])) == 0, "%s", shell.out);
    ASSERT_CONTAINS(shell.out, CASES[i][2]);
    ASSERT_NOT_CONTAINS(shell.out, "TEMP B-TREE");
  }
}
END_TEST

START_TEST(regexp_negated_classes_match_non_ascii) {
  ingest_source("a.c", "\"caf\xC3\xA9\"");
  ASSERT_ROWS("1 1 1\n", "SELECT text REGEXP '^\\D+$', text REGEXP 'f\\W\"', "
                         "CAST(x'61FF' AS TEXT) REGEXP '^a\\S$' FROM tokens "
                         "WHERE text REGEXP '^\\S+$'");
}
END_TEST

START_TEST(attached_database_neither_shadows_nor_aliases_tables) {
  ingest_source("a.c", "a");
  ASSERT_EXIT(0, "lexmill export --out old.db && cp tokens.db other.db &&"
                 "sqlite3 other.db 'CREATE VIEW v AS SELECT * FROM macros'");
  ingest_source("b.c", "b");
  ASSERT_ROWS("b\n2\n", "ATTACH 'old.db' AS old; ATTACH 'other.db' AS other;"
                        "SELECT text FROM tokens EXCEPT SELECT text FROM old.tokens;"
                        "SELECT count(*) FROM main.tokens");
  static const char *const SOURCES[] = {"other.tokens", "files, [OTHER] . Macros", "other.v",
                                        "(other.matches('a'))", "other.spellings"};
  for (size_t i = 0; i < sizeof SOURCES / sizeof *SOURCES; i++) {
    ASSERT_EXIT(2, "lexmill query \"ATTACH 'other.db' AS other; SELECT 1 FROM %s\"", SOURCES[i]);
    ASSERT_CONTAINS(shell.err, "no such table: other.");
  }
}
END_TEST

START_TEST(matches_takes_its_argument_as_the_pattern) {
  ingest_source("a.c", "if (a) return 1; return 0;");
  ASSERT_ROWS("2\n2\n0\n2\n",
              "SELECT count(f.id) FROM files f RIGHT JOIN matches('return') m ON m.file_id = f.id;"
              "SELECT count(id) FROM files RIGHT JOIN matches('return') ON matches.file_id = id;"
              "SELECT count(*) FROM matches('return') WHERE pattern = 'if';"
              "SELECT count(*) FROM matches('return') WHERE pattern = 'RETURN' COLLATE NOCASE");
}
END_TEST

START_TEST(carriage_return_ends_sql_comment) {
  ingest_source("a.c", "a");
  ASSERT_ROWS("a 3\n", "-- it's\rSELECT text, -- b\rlength('--\r') FROM tokens\r");
  ASSERT_EXIT(2, "echo '-- SELECT 1' | lexmill query");
  ASSERT_CONTAINS(shell.err, "no SQL");
}
END_TEST

START_TEST(corrupt_segment_fails_query) {
  ingest_source("a.c", "int a;");
  ASSERT_EXIT(2, "sqlite3 tokens.db 'UPDATE frames SET data = zeroblob(length(data))' &&"
                 "lexmill query 'SELECT * FROM tokens'");
  ASSERT_CONTAINS(shell.err, "corrupt");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_test(tests, positions_use_language_line_terminators);
  tcase_add_test(tests, adjacent_tokens_skip_comments_within_file);
  tcase_add_test(tests, directive_brackets_nest_independently);
  tcase_add_test(tests, directive_ends_at_unspliced_newline);
  tcase_add_test(tests, includes_require_header_name);
  tcase_add_test(tests, function_like_macro_requires_adjacent_parenthesis);
  tcase_add_test(tests, spellings_count_every_live_duplicate);
  tcase_add_test(tests, unfiltered_count_equals_row_count);
  tcase_add_test(tests, number_value_follows_language_syntax);
  tcase_add_test(tests, regexp_matches_utf8_and_reports_errors);
  tcase_add_test(tests, query_plans_push_down_constraints_and_avoid_sorting);
  tcase_add_test(tests, regexp_negated_classes_match_non_ascii);
  tcase_add_test(tests, attached_database_neither_shadows_nor_aliases_tables);
  tcase_add_test(tests, matches_takes_its_argument_as_the_pattern);
  tcase_add_test(tests, carriage_return_ends_sql_comment);
  tcase_add_test(tests, corrupt_segment_fails_query);
}
