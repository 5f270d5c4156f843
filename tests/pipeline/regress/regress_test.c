// Tests of consecutive regression runs, and of `diff`. All four report formats are checked for
// every run.
#include "tests/support/archives.h"
#include "tests/support/shell.h"

#include <stdio.h>
#include <stdlib.h>

#define REGRESS "lexmill regress --baseline base.db --checks checks --report out "
#define INPUTS " app lib.tar.gz"

constexpr char MAIN_SOURCE[] = "#include <stdio.h>\n"
                               "int main(void) {\n"
                               "  char victim[8];\n"
                               "  gets(victim);\n"
                               "  return @;\n"
                               "}\n";

// Asserts that selecting `columns` from the array `path` of report.json prints `expected` and a
// newline.
#define ASSERT_JSON(expected, columns, path)                                                       \
  ASSERT_PRINTS(expected "\n", "sqlite3 :memory: \"SELECT %s FROM json_each(%s, '\\$.%s')\"",      \
                columns, "CAST(readfile('out/report.json') AS TEXT)", path)
#define ASSERT_FINDINGS(expected)                                                                  \
  ASSERT_JSON(expected, "value->>'cause', value->>'package', value->>'path', value->>'line'",      \
              "findings")

static void assert_file_contains(const char *path, const char *substring) {
  Buffer text = read_file(path);
  buffer_append(&text, "", 1);
  ck_assert_msg(strstr((const char *)text.bytes, substring), "no \"%s\" in %s", substring, path);
  buffer_free(&text);
}

// `failing_cases` lists the JUnit cases that must fail; every report must contain `substring`.
static void assert_reports(const char *verdict, const char *title, const char *failing_cases,
                           const char *substring) {
  Message expected;
  message_set(&expected, "\"verdict\": \"%s\"", verdict);
  assert_file_contains("out/report.json", expected.text);
  message_set(&expected, "## lexmill regress: %s\n", title);
  assert_file_contains("out/report.md", expected.text);
  message_set(&expected, "<h1>%s</h1>", title);
  assert_file_contains("out/report.html", expected.text);
  message_set(&expected, "1 true %s", failing_cases);
  ASSERT_PRINTS(expected.text,
                "x() { xmllint --xpath \"$1\" out/junit.xml; };"
                "printf '%%s ' $(sqlite3 :memory: \"SELECT json_valid(CAST(readfile("
                "'out/report.json') AS TEXT))\") $(x '//testsuite/@failures = count(//failure)');"
                "x '//testcase[failure]/@name' | cut -d'\"' -f2 | xargs printf '%%s;' | tr -s ';'"
                " | sed 's/;$//'; true");
  static const char *const REPORT_PATHS[] = {"out/junit.xml", "out/report.json", "out/report.md",
                                             "out/report.html"};
  for (size_t i = 0; substring && i < COUNT_OF(REPORT_PATHS); i++)
    assert_file_contains(REPORT_PATHS[i], substring);
  ASSERT_EXIT(1, "ls -A | grep lexmill-night");
}

static void assert_regress_passes(const char *command) {
  ASSERT_EXIT(0, "cp base.db before.db && %s && cmp base.db before.db", command);
  ASSERT_CONTAINS(shell.err, "Passed.");
  assert_reports("passed", "Passed", "", nullptr);
}

static void assert_regress_fails(const char *command, const char *failing_cases,
                                 const char *substring) {
  ASSERT_EXIT(1, "cp base.db before.db; %s", command);
  ASSERT_CONTAINS(shell.out, substring);
  ASSERT_EXIT(0, "cmp base.db before.db");
  assert_reports("failed", "Failed", failing_cases, substring);
}

static void assert_regress_accepted(const char *command) {
  ASSERT_EXIT(0, "%s --accept", command);
  assert_reports("accepted", "Accepted", "", nullptr);
}

static void assert_accept_rejected(const char *command, const char *failing_cases,
                                   const char *reason) {
  ASSERT_EXIT(1, "cp base.db before.db; %s --accept", command);
  ASSERT_CONTAINS(shell.err, reason);
  ASSERT_EXIT(0, "cmp base.db before.db");
  assert_reports("refused", "Not accepted", failing_cases, reason);
}

static void write_library() {
  WRITE_ARCHIVE("lib.tar.gz", {"lib.rs", "fn one() -> u8 { 1 }\n"}, {"lib.h", "int fn;\n"});
}

// Creates a baseline with one lexical error and one check result row.
static void set_up() {
  enter_temporary_directory();
  write_text("app/main.c", MAIN_SOURCE);
  write_library();
  write_text("checks/no_gets.sql",
             "SELECT file_id, line, col, text FROM tokens WHERE text = 'gets'");
  ASSERT_EXIT(0, REGRESS "--accept" INPUTS);
}

START_TEST(first_baseline_requires_accept) {
  assert_reports("accepted", "Accepted", "", "main.c");
  ASSERT_EXIT(2, "rm base.db; " REGRESS INPUTS);
  ASSERT_CONTAINS(shell.err, "--accept makes the first one");
  ASSERT_PRINTS("", "ls out; ! ls base.db");
  ASSERT_EXIT(1, "mkdir none; " REGRESS "--accept none");
  ASSERT_EXIT(2, "ls base.db");
}
END_TEST

START_TEST(input_changes_are_reported_without_failing) {
  assert_regress_passes(REGRESS INPUTS);
  ASSERT_PRINTS("", "ls -A | grep -vxE 'app|base.db|before.db|checks|lib.tar.gz|out'; true");

  // Existing findings change position, and the line of one is also edited.
  ASSERT_EXIT(0, "sed -i '1i // more\\n' app/main.c; sed -i 's/  gets/ (void)gets/' app/main.c");
  write_text("app/new.c", "char *latin = \"\xE9\";\n");
  WRITE_ARCHIVE("lib.tar.gz", {"lib.rs", "fn two() {}\n"});
  write_text("extra/e.c", "int e;\n");
  assert_regress_passes(REGRESS "extra" INPUTS);
  ASSERT_JSON("file_changed|app|main.c\nfile_added|app|new.c\npackage_added|extra|\n"
              "file_removed|lib|lib.h\nfile_changed|lib|lib.rs",
              "value->>'change', value->>'package', value->>'path'", "news");
  ASSERT_JSON("new.c", "value->>'path'", "notes");
  assert_file_contains("out/report.md", "- file removed: `lib/lib.h`");
  assert_file_contains("out/report.html", "<dt>file removed</dt><dd><code>lib/lib.h</code>");

  // Findings are tracked across a rename, but those in a copied file are new.
  write_text("app/main.c", MAIN_SOURCE);
  assert_regress_passes("mv app/main.c app/renamed.c && " REGRESS INPUTS);
  assert_regress_fails("cp app/renamed.c app/main.c; " REGRESS INPUTS, "lexical_error;no_gets",
                       "renamed.c");

  write_text("app/main.c", "int fixed;\n");
  assert_regress_passes("rm app/renamed.c && " REGRESS INPUTS);
  ASSERT_JSON("2", "sum(value->>'cleared')", "groups");
}
END_TEST

START_TEST(new_findings_fail_until_accepted) {
  ASSERT_EXIT(0, "sed -i '3a gets(other); `' app/main.c");
  assert_regress_fails(REGRESS INPUTS, "lexical_error;no_gets", "gets(other); `");
  ASSERT_FINDINGS("lexical_error|app|main.c|4\ncheck|app|main.c|4");
  assert_file_contains("out/report.html", "<mark>g</mark>ets(other)");
  assert_regress_fails(REGRESS INPUTS, "lexical_error;no_gets", "stray character");
  assert_regress_accepted(REGRESS INPUTS);
  assert_regress_passes(REGRESS INPUTS);
  ASSERT_JSON("2\n4", "value->>'standing_findings'", "history");
  ASSERT_PRINTS("9\n", "grep -o '<circle' out/report.html | wc -l");
}
END_TEST

START_TEST(errors_beyond_row_limit_are_counted) {
  ASSERT_EXIT(
      0, "(echo '`'; yes @ | head -19; yes '\\ ;' | head -10) >app/many.c; test -s app/many.c");
  assert_regress_accepted(REGRESS INPUTS);
  assert_regress_passes("sed -i 1d app/many.c && " REGRESS INPUTS);
  assert_regress_fails("echo @ @ >>app/many.c; " REGRESS INPUTS, "lexical_error", "many.c");
  assert_file_contains("out/report.json", "\"finding_count\": 2,");
}
END_TEST

START_TEST(token_change_for_identical_bytes_fails) {
  assert_regress_fails(REGRESS "--lang h=rust" INPUTS, "tokens_differ", "keyword `int` at 1:1");
  ASSERT_FINDINGS("tokens_differ|lib|lib.h|1");
  ASSERT_JSON("identifier `int` at 1:1, bytes 0+3", "value->>'actual'", "findings");
  ASSERT_EXIT(1, "bash <(sed -n 's/^  reproduce //p' out/report.md)");
  ASSERT_CONTAINS(shell.out, "lib/lib.h, from token 0 on");
  assert_regress_accepted(REGRESS "--lang h=rust" INPUTS);
  assert_regress_passes(REGRESS "--lang h=rust" INPUTS);
}
END_TEST

START_TEST(faulty_engine_fails_comparison_and_audit) {
  assert_regress_fails("faulty-" REGRESS INPUTS, "tokens_differ;audit_mismatch",
                       "number `victim` at 3:8");
  ASSERT_FINDINGS("tokens_differ|app|main.c|3\naudit_mismatch|app|main.c|3");
  assert_file_contains("out/report.html", "identifier `victim`");
  const char *reproduce_command =
      "bash <(sed -n 's/^  reproduce *\\(.* audit .*\\)/%s\\1/p' out/report.md)";
  ASSERT_EXIT(1, reproduce_command, "faulty-");
  ASSERT_EXIT(0, reproduce_command, "");
  assert_accept_rejected("faulty-" REGRESS INPUTS, "tokens_differ;audit_mismatch",
                         "fails its audit");

  // A renamed file is still matched by its content.
  assert_regress_fails("mv app/main.c app/moved.c; faulty-" REGRESS "--db kept.db" INPUTS,
                       "tokens_differ;audit_mismatch", "moved.c");
  ASSERT_EXIT(1, reproduce_command, "");
}
END_TEST

START_TEST(missing_or_unreadable_package_fails) {
  assert_regress_fails(REGRESS "app", "package_gone", "not in the current inputs");
  ASSERT_FINDINGS("package_gone|lib||");
  flip_bit("lib.tar.gz", -6);
  assert_regress_fails(REGRESS INPUTS, "unreadable", "lib.tar.gz");
  ASSERT_FINDINGS("unreadable|lib||");
  assert_accept_rejected(REGRESS INPUTS, "unreadable", "incomplete");
  assert_regress_fails("rm lib.tar.gz; " REGRESS INPUTS, "unreadable", "No such file");
  write_library();
  assert_accept_rejected(REGRESS "--max-file-size 50" INPUTS, "unreadable", "incomplete");
  assert_regress_fails("mkdir lib; " REGRESS "app lib", "package_gone", "it has no file left");
  assert_regress_accepted(REGRESS "app");
  assert_regress_fails("rm app/main.c; " REGRESS "app", "empty_run;package_gone",
                       "no C or Rust source");
  assert_accept_rejected(REGRESS "app", "empty_run;package_gone", "the run is empty");
}
END_TEST

START_TEST(invalid_check_fails_regress) {
  static const char *const INVALID_CHECKS[][2] = {
      {"SELECT 1 WHERE 0;\nSELECT nothing_such FROM files", "line 2: "},
      {"-- to do\n", "it holds no query"},
      {"DELETE FROM packages", "read-only"},
      {"VACUUM INTO 'copy.db'", "read-only"},
      {"SELECT json(path) FROM files", "malformed JSON"},
  };
  for (size_t i = 0; i < COUNT_OF(INVALID_CHECKS); i++) {
    write_text("checks/broken.sql", INVALID_CHECKS[i][0]);
    assert_regress_fails(REGRESS INPUTS, "check_failed", INVALID_CHECKS[i][1]);
    ASSERT_FINDINGS("check_failed||checks/broken.sql|");
  }
  assert_accept_rejected(REGRESS INPUTS, "check_failed", "a check failed to run");
  ASSERT_EXIT(2, "ls copy.db");
  ASSERT_EXIT(2, "rm -r checks; " REGRESS INPUTS);
  ASSERT_CONTAINS(shell.err, "--checks: checks: No such file");
}
END_TEST

START_TEST(checks_accept_varied_encodings_and_columns) {
  write_text("checks/Team/ALIASED.SQL",
             "\xEF\xBB\xBF-- aliases\r\nCREATE TEMP VIEW hits AS SELECT f.id AS file, t.line AS n,"
             "\r\n t.seq FROM tokens t JOIN files f ON f.id = t.file_id WHERE text = 'gets';\r\n"
             "SELECT * FROM hits;\r\n");
  write_text("checks/.unsaved.sql", "not SQL");
  write_text("checks/bare.sql", "SELECT path, line FROM matches('gets($$$)')");
  write_text("checks/found.sql", "SELECT * FROM matches('gets($$$)')");
  write_text("checks/README", "not SQL");
  ASSERT_EXIT(0, "echo \"SELECT * FROM includes\" | iconv -t UTF-16 >checks/wide.sql");
  write_text("app/a_first.c", "int shifts_the_ids;\n");
  assert_regress_passes("sed -i '1i int moved;' app/main.c && " REGRESS INPUTS);
  ASSERT_JSON("Team/ALIASED,bare,found,no_gets,wide|6",
              "group_concat(value->>'check'), sum(value->>'known')", "groups");
  write_text("app/b.c", "\xEF\xBB\xBF#include <b.h>\rchar *b = gets(b);\r\n");
  assert_regress_fails(REGRESS INPUTS, "Team/ALIASED;bare;found;no_gets;wide",
                       "header = b.h, system = 1");
  ASSERT_JSON("char *b = gets(b);\n#include <b.h>", "DISTINCT value->>'source'", "findings");
  assert_file_contains("out/report.json",
                       "\"bare\", \"package\": \"app\", \"path\": \"b.c\", \"line\": 2");
}
END_TEST

START_TEST(regress_overwrites_only_its_output_databases) {
  ASSERT_EXIT(0, "lexmill ingest --db mine.db" INPUTS " && echo text >notes.txt &&"
                 " cp base.db other.db && ln -s base.db link.db && md5sum *.db *.txt >sums");
  ASSERT_EXIT(0, "lexmill regress --baseline mine.db" INPUTS);
  static const char *const REJECTED_FLAGS[] = {
      "--baseline mine.db --accept",
      "--baseline notes.txt --accept",
      "--baseline base.db --db mine.db",
      "--baseline base.db --db notes.txt",
      "--baseline base.db --db link.db",
      "--baseline base.db --db other.db",
      "--baseline new.db --db ./new.db --accept",
  };
  for (size_t i = 0; i < COUNT_OF(REJECTED_FLAGS); i++)
    ASSERT_EXIT(2, "lexmill regress %s" INPUTS, REJECTED_FLAGS[i]);
  ASSERT_EXIT(0, "md5sum -c sums");

  assert_regress_passes(REGRESS "--db kept.db" INPUTS);
  ASSERT_EXIT(0, "chmod 640 base.db; lexmill regress --baseline link.db --db kept.db --accept app");
  ASSERT_PRINTS("640\n", "test -L link.db && lexmill diff base.db kept.db && stat -c %%a base.db");
  ASSERT_EXIT(2, "lexmill ingest --db kept.db lib.tar.gz && " REGRESS "--db kept.db app");
  ASSERT_CONTAINS(shell.err, "will not be overwritten");
}
END_TEST

START_TEST(interrupted_regress_preserves_baseline) {
  const char *interrupt_script =
      "cp base.db before.db; mkfifo pipe; exec 3<>pipe;" REGRESS "--accept x=- <pipe &"
      " until ls .lexmill-night-*/tonight.db; do sleep 0.01; done;"
      " kill -%s $!; wait $!; rm pipe; cmp base.db before.db && ls -A out";
  ASSERT_EXIT(0, interrupt_script, "TERM");
  ASSERT_NOT_CONTAINS(shell.out, "report");
  ASSERT_EXIT(1, "ls -A | grep lexmill-night");
  ASSERT_EXIT(0, interrupt_script, "KILL");
  assert_regress_passes(REGRESS INPUTS);
}
END_TEST

START_TEST(empty_checks_directory_fails) {
  ASSERT_EXIT(0, "mv checks/no_gets.sql checks/no_gets.sql.txt");
  assert_regress_fails(REGRESS INPUTS, "check_failed", "has no .sql file");
  assert_accept_rejected(REGRESS INPUTS, "check_failed", "a check failed to run");
}
END_TEST

START_TEST(databases_with_user_tables_are_not_replaced) {
  ASSERT_EXIT(0, REGRESS "--db kept.db" INPUTS " && sqlite3 base.db 'CREATE TABLE notes (x)' &&"
                         " sqlite3 kept.db 'ALTER TABLE packages ADD owner' && md5sum *.db >sums");
  ASSERT_EXIT(2, REGRESS "--accept" INPUTS);
  ASSERT_CONTAINS(shell.err, "table notes");
  ASSERT_EXIT(2, REGRESS "--db kept.db" INPUTS);
  ASSERT_CONTAINS(shell.err, "column packages.owner");
  ASSERT_EXIT(0, "md5sum -c sums");
}
END_TEST

START_TEST(partly_created_scratch_directories_are_removed) {
  write_text(".lexmill-night-locked/lock", "");
  assert_regress_passes("mkdir .lexmill-night-vacant && " REGRESS INPUTS);
}
END_TEST

START_TEST(reports_escape_untrusted_text) {
  write_text("app/<img src=x onerror=a()>]]>\x1B[2J\n```&'\"\xFF.c",
             "gets(\"</pre><script>a()</script> ``` \x1B \xE2\x80\xAE \xEF\xBF\xBF \xFF\");\n");
  ASSERT_EXIT(0, "printf 'gets(\"\\0\");' >app/nul.c; mv checks/no_gets.sql 'checks/<b>|`.sql'");
  assert_regress_fails(REGRESS "'<svg>=app' lib.tar.gz", "package_gone;&lt;b&gt;|`", "onerror=a()");
  ASSERT_EXIT(1, "grep -E '<(script|img|svg>|b>[|])' out/report.html");
  ASSERT_EXIT(1, "LC_ALL=C grep -aP '[\\x00\\x1b\\xff]|\\xe2\\x80\\xae' out/*");
  assert_file_contains("out/report.html", "&lt;/pre&gt;&lt;script&gt;");
  assert_file_contains("out/report.md", "- ```` <img src=x onerror=a()>]]>\\x1b[2J\\n```&");
  assert_file_contains("out/report.json", "gets(\\\"\\u0000\\\");");
  ASSERT_EXIT(1, "grep -E '(src|href)=.?[a-z]+:|url\\(' out/report.html");
}
END_TEST

START_TEST(diff_reports_every_change_kind) {
  ASSERT_PRINTS("", "lexmill ingest --engine reference --db same.db" INPUTS
                    " && lexmill diff base.db same.db");
  write_text("app/added.c", "int added;\n");
  write_text("new/copy.h", "int fn;\n");
  ASSERT_EXIT(1,
              "echo >>app/main.c; lexmill ingest --db new.db app new; lexmill diff base.db new.db");
  ck_assert_str_eq(shell.out, "package changed  app\n"
                              "file added       app/added.c\n"
                              "file changed     app/main.c\n"
                              "package removed  lib (2 files)\n"
                              "package added    new (1 file)\n");
  ASSERT_EXIT(1, "lexmill diff --format tsv --no-header new.db base.db app added.c");
  ck_assert_str_eq(shell.out,
                   "package_changed\tapp\t\t\t\t\t\nfile_removed\tapp\tadded.c\t\t\t\t\n");
  ASSERT_EXIT(1, "touch blank.db; lexmill diff blank.db base.db");
  ASSERT_EXIT(2, "lexmill diff base.db new.db app nothing.c");
  ASSERT_EXIT(2, "lexmill diff base.db missing.db");
  ASSERT_EXIT(2, "lexmill diff base.db app/main.c");
}
END_TEST

START_TEST(diff_detects_text_change_from_encoding) {
  write_text("old/a.c", "int a;\nchar *s = \"\xE9\";\n");
  ASSERT_EXIT(1, "lexmill ingest --db 1.db --encoding LATIN1 old &&"
                 " lexmill ingest --db 2.db --encoding CP1251 old && lexmill diff 1.db 2.db");
  ASSERT_CONTAINS(shell.out, "tokens differ    old/a.c, from token 7 on\n"
                             "  old  string `\"\xC3\xA9\"` at 2:11");
  ASSERT_CONTAINS(shell.out, "  new  string `\"\xD0\xB9\"`");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, leave_temporary_directory);
  tcase_add_test(tests, first_baseline_requires_accept);
  tcase_add_test(tests, input_changes_are_reported_without_failing);
  tcase_add_test(tests, new_findings_fail_until_accepted);
  tcase_add_test(tests, errors_beyond_row_limit_are_counted);
  tcase_add_test(tests, token_change_for_identical_bytes_fails);
  tcase_add_test(tests, faulty_engine_fails_comparison_and_audit);
  tcase_add_test(tests, missing_or_unreadable_package_fails);
  tcase_add_test(tests, invalid_check_fails_regress);
  tcase_add_test(tests, checks_accept_varied_encodings_and_columns);
  tcase_add_test(tests, regress_overwrites_only_its_output_databases);
  tcase_add_test(tests, interrupted_regress_preserves_baseline);
  tcase_add_test(tests, empty_checks_directory_fails);
  tcase_add_test(tests, databases_with_user_tables_are_not_replaced);
  tcase_add_test(tests, partly_created_scratch_directories_are_removed);
  tcase_add_test(tests, reports_escape_untrusted_text);
  tcase_add_test(tests, diff_reports_every_change_kind);
  tcase_add_test(tests, diff_detects_text_change_from_encoding);
}
