// A mirror whose packages change version, through `regress`, `diff` and `ingest --keep latest`.
#include "tests/support/archives.h"
#include "tests/support/shell.h"

#include <stdio.h>

#define QUERY_COMMAND "lexmill query --format tsv --no-header "
#define REGRESS "lexmill regress --baseline baseline.db --checks checks --report out "
#define ASSERT_PACKAGES(expected)                                                                  \
  ASSERT_PRINTS(expected "\n", QUERY_COMMAND "'SELECT name FROM packages ORDER BY 1' | xargs")

constexpr char ONE_CALL[] = "strcpy(a, b);\n";
constexpr char TWO_CALLS[] = "strcpy(c, d);\nstrcpy(a, b);\n";

// Each version also has an unchanged file with a call, and a changed one with a lexical error.
static void add_version(const char *name, const char *source) {
  char archive[64], changed[64], unchanged[64], erroneous[64], text[64];
  snprintf(archive, sizeof archive, "mirror/%s.tar.gz", name);
  snprintf(changed, sizeof changed, "%s/src/a.c", name);
  snprintf(unchanged, sizeof unchanged, "%s/b.c", name);
  snprintf(erroneous, sizeof erroneous, "%s/error.c", name);
  snprintf(text, sizeof text, "// %s\n'\n", name);
  WRITE_ARCHIVE(archive, {changed, source}, {unchanged, "strcpy(x, y);\n"}, {erroneous, text});
}

static void set_up() {
  enter_temporary_directory();
  write_text("checks/strcpy.sql",
             "SELECT package, path, line, text FROM tokens WHERE text = 'strcpy'");
  ASSERT_EXIT(0, "mkdir mirror");
}

// `expected` has a line for each finding, with its package, path and line.
static void assert_findings(const char *options, const char *expected) {
  ASSERT_EXIT(*expected ? 1 : 0, REGRESS "%s mirror", options);
  ASSERT_PRINTS(expected, "python3 -c 'import json\n"
                          "for row in json.load(open(\"out/report.json\"))[\"findings\"]:\n"
                          "  print(row[\"package\"], row[\"path\"], row[\"line\"])'");
}

START_TEST(an_upgrade_reports_only_its_new_findings) {
  add_version("zlib-1.9", ONE_CALL);
  add_version("other-1.0", ONE_CALL);
  ASSERT_EXIT(0, REGRESS "--accept mirror && rm mirror/zlib-1.9.*");
  add_version("zlib-1.10", TWO_CALLS);
  assert_findings("--db new.db", "zlib-1.10 zlib-1.10/src/a.c 1\n");
  ASSERT_EXIT(1, "lexmill diff baseline.db new.db");
  ck_assert_str_eq(shell.out, "package changed  zlib-1.10 (was zlib-1.9)\n"
                              "file changed     zlib-1.10/zlib-1.10/error.c\n"
                              "file changed     zlib-1.10/zlib-1.10/src/a.c\n");
  ASSERT_EXIT(0, "lexmill diff baseline.db new.db zlib-1.9 b.c");
  ASSERT_EXIT(1, "lexmill diff baseline.db new.db zlib-1.10 zlib-1.9/src/a.c");

  ASSERT_EXIT(0, REGRESS "--accept mirror && rm mirror/zlib-1.10.*");
  add_version("zlib-1.8", ONE_CALL);
  assert_findings("", "");
  ASSERT_EXIT(0, "rm mirror/other-1.0.*");
  WRITE_ARCHIVE("mirror/fresh-1.0.tar", {"fresh-1.0/a.c", "\nstrcpy(e, f);"});
  assert_findings("", "other-1.0 None None\nfresh-1.0 fresh-1.0/a.c 2\n");
}
END_TEST

START_TEST(named_packages_pair_by_relative_path) {
  add_version("zlib-1.2", ONE_CALL);
  add_version("zlib-1.3", TWO_CALLS);
  ASSERT_EXIT(0, REGRESS "--accept z=mirror/zlib-1.2.tar.gz");
  ASSERT_EXIT(1, REGRESS "z=mirror/zlib-1.3.tar.gz");
  ASSERT_CONTAINS(shell.err, "1 new finding");
}
END_TEST

START_TEST(each_version_inherits_from_its_nearest) {
  add_version("zlib-1.0", ONE_CALL);
  add_version("zlib-2.0", TWO_CALLS);
  ASSERT_EXIT(0, REGRESS "--accept mirror && rm mirror/zlib-1.0.*");
  add_version("zlib-1.99", TWO_CALLS);
  add_version("zlib-2.1", TWO_CALLS);
  assert_findings("", "zlib-1.99 zlib-1.99/src/a.c 1\n");
}
END_TEST

START_TEST(a_source_directory_is_not_mistaken_for_a_top_directory) {
  WRITE_ARCHIVE("mirror/a.tar", {"code/a.c", ONE_CALL});
  ASSERT_EXIT(0, REGRESS "--accept mirror");
  WRITE_ARCHIVE("mirror/a.tar", {"code/a.c", TWO_CALLS}, {"README", ""});
  assert_findings("", "a code/a.c 1\n");
}
END_TEST

// Like a source RPM, the package has its sources in a tarball with a version.
static void add_nested_version(const char *version, const char *source) {
  Message archive, path;
  message_set(&archive, "zlib-%s.tar.gz", version);
  message_set(&path, "zlib-%s/src/a.c", version);
  WRITE_ARCHIVE(archive.text, {path.text, source});
  write_text("extra.c", ONE_CALL);
  ASSERT_EXIT(0, "rm -f mirror/*; tar cf mirror/zlib-%s.tar extra.c %s", version, archive.text);
}

START_TEST(files_pair_across_versioned_directories) {
  add_nested_version("1.9", ONE_CALL);
  ASSERT_EXIT(0, REGRESS "--accept mirror");
  add_nested_version("1.10", TWO_CALLS);
  assert_findings("--db new.db", "zlib-1.10 zlib-1.10.tar.gz!/zlib-1.10/src/a.c 1\n");
  static const char *const FILTERS[] = {"", "zlib-1.9 'zlib-1.9.tar.gz!/zlib-1.9/src/a.c'",
                                        "zlib-1.10 'zlib-1.10.tar.gz!/zlib-1.10/src/a.c'"};
  for (size_t i = 0; i < sizeof FILTERS / sizeof *FILTERS; i++) {
    ASSERT_EXIT(1, "lexmill diff baseline.db new.db %s", FILTERS[i]);
    ck_assert_str_eq(shell.out, "package changed  zlib-1.10 (was zlib-1.9)\n"
                                "file changed     zlib-1.10/zlib-1.10.tar.gz!/zlib-1.10/src/a.c\n");
  }

  ASSERT_EXIT(0, "rm mirror/* baseline.db");
  WRITE_ARCHIVE("mirror/app-1.tar", {"syn-1.0.1/a.c", ""}, {"syn-2.0.1/a.c", ONE_CALL},
                {"issue-1/a.c", "strcpy(e, f);"});
  ASSERT_EXIT(0, REGRESS "--accept mirror && rm mirror/*");
  WRITE_ARCHIVE("mirror/app-2.tar", {"syn-1.0.1/a.c", ""}, {"syn-2.0.2/a.c", TWO_CALLS},
                {"issue-2/a.c", "strcpy(g, h);"});
  assert_findings("", "app-2 issue-2/a.c 1\napp-2 syn-2.0.2/a.c 1\n");
}
END_TEST

START_TEST(keep_latest_retains_the_highest_readable_version) {
  add_version("zlib-1.9", ONE_CALL);
  add_version("zlib-1.10-rc1", ONE_CALL);
  add_version("other-1.0", ONE_CALL);
  write_text("mirror/zlib-1.10.tar.gz", "\x1F\x8B damaged");
  ASSERT_EXIT(3, "lexmill ingest --keep latest mirror");
  ASSERT_PACKAGES("other-1.0 zlib-1.10-rc1");
  add_version("zlib-1.10", TWO_CALLS);
  ASSERT_EXIT(0, "lexmill ingest --keep latest mirror");
  ASSERT_CONTAINS(shell.err, "removed package zlib-1.10-rc1: zlib-1.10 is newer");
  ASSERT_EXIT(0, "lexmill ingest --keep latest mirror/zlib-1.9.tar.gz");
  ASSERT_CONTAINS(shell.err, "1 input skipped");
  ASSERT_PACKAGES("other-1.0 zlib-1.10");

  ASSERT_EXIT(0, "lexmill ingest mirror");
  ASSERT_EXIT(2, "lexmill remove --glob 'zlib-*' --glob 'absent*'");
  ASSERT_EXIT(0, "lexmill remove --glob 'zlib-1.10*' other-1.0");
  ASSERT_PACKAGES("zlib-1.9");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, leave_temporary_directory);
  tcase_add_test(tests, an_upgrade_reports_only_its_new_findings);
  tcase_add_test(tests, named_packages_pair_by_relative_path);
  tcase_add_test(tests, each_version_inherits_from_its_nearest);
  tcase_add_test(tests, a_source_directory_is_not_mistaken_for_a_top_directory);
  tcase_add_test(tests, files_pair_across_versioned_directories);
  tcase_add_test(tests, keep_latest_retains_the_highest_readable_version);
}
