// Tests of the commands that read, verify and maintain a database, and of `tokens`.
#include "tests/support/archives.h"
#include "tests/support/shell.h"

#define SQL "sqlite3 tokens.db \"%s\""

static void ingest_sample() {
  ASSERT_EXIT(0, "cp -r $SOURCE_DIR/corpora/sample/* . && lexmill ingest ringlog tally");
}

START_TEST(tokens_requires_no_database) {
  write_text("a.c", "\xEF\xBB\xBF#if\\\ndef X\r\n\t'\xFF'\ry");
  ASSERT_PRINTS("path\tseq\tline\tcol\tstart\tlen\tkind\tdirective\ttext\n"
                "a.c\t0\t1\t1\t3\t1\tpunctuator\tifdef\t#\n"
                "a.c\t1\t1\t2\t4\t7\tidentifier\tifdef\tifdef\n"
                "a.c\t2\t2\t5\t12\t1\tidentifier\tifdef\tX\n"
                "a.c\t3\t3\t2\t16\t3\tchar\t\t'\xEF\xBF\xBD'\n"
                "a.c\t4\t4\t1\t20\t1\tidentifier\t\ty\n",
                "lexmill tokens --format tsv a.c && test ! -e tokens.db");
}
END_TEST

START_TEST(tokens_reports_unreadable_files) {
  write_text("a.rs", "fn");
  write_text("a.inc", "fn");
  ASSERT_EXIT(3, "lexmill tokens gone.c a.rs a.inc");
  ASSERT_CONTAINS(shell.out, "keyword");
  ASSERT_CONTAINS(shell.err, "gone.c: ");
  ASSERT_CONTAINS(shell.err, "a.inc: ");
  ASSERT_EXIT(2, "lexmill tokens gone.c");
  ASSERT_PRINTS("keyword\n",
                "lexmill tokens --lang inc=rust --format tsv --no-header a.inc | cut -f7");
}
END_TEST

START_TEST(cat_prints_original_bytes) {
  write_file("p/wide.c", "\xFF\xFEi\0;\0", 6);
  write_file("p/odd\xE9.rs", "\0\033[2J\r\n\"\xFF", 9);
  write_text("p/empty.h", "");
  ASSERT_EXIT(0, "lexmill ingest p && cd p && for file in *; do"
                 "  lexmill cat --db ../tokens.db p $file | cmp - $file || exit; done");
  ASSERT_EXIT(0, "lexmill audit");
  ASSERT_PRINTS("\\x00\\x1b[2J\r\r\n\"\\xff",
                "script -qec 'cd p; lexmill cat --db ../tokens.db p odd*' /dev/null");
  ASSERT_EXIT(2, "lexmill cat p gone.c");
  ASSERT_CONTAINS(shell.err, "gone.c");
}
END_TEST

START_TEST(stats_prints_totals_languages_packages_and_problems) {
  WRITE_ARCHIVE("big.tar", {"a.c", "int a;\n@\n"}, {"b.rs", "fn b() {}\n"}, {"README", ""});
  write_text("small.c", "x");
  ASSERT_EXIT(0, "lexmill ingest big.tar small.c && lexmill stats --top 1 | tr -s ' '");
  ASSERT_CONTAINS(shell.out,
                  "Packages: 2\nFiles: 3, and 1 ignored\nTokens: 11\nSource: 20 bytes\n");
  ASSERT_CONTAINS(shell.out, "c 2 3 10 5\nrust 1 1 10 6\n");
  ASSERT_CONTAINS(shell.out, "big 2 19 10\n\nProblems:");
  ASSERT_NOT_CONTAINS(shell.out, "Problems: none");
}
END_TEST

START_TEST(commands_reject_missing_or_invalid_database) {
  static const char *const COMMANDS[] = {"stats", "audit", "cat p a.c", "remove p", "compact"};
  write_text("notes.txt", "precious");
  for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
    ASSERT_EXIT(2, "lexmill %s", COMMANDS[i]);
    ASSERT_CONTAINS(shell.err, "tokens.db");
    ASSERT_EXIT(2, "lexmill %s --db notes.txt", COMMANDS[i]);
  }
  ASSERT_EXIT(2, "lexmill ingest --db notes.txt $SOURCE_DIR/corpora/sample");
  ASSERT_PRINTS("notes.txt\nprecious", "ls; cat notes.txt");
}
END_TEST

START_TEST(audit_detects_bit_flips_in_frames_and_filters) {
  ingest_sample();
  ASSERT_PRINTS("", "lexmill audit && cp tokens.db sound.db");
  ASSERT_CONTAINS(shell.err, "Audited 5 files");
  for (int case_index = 0; case_index < 12; case_index++) {
    const char *table = case_index < 10 ? "frames" : "filters";
    ASSERT_EXIT(0,
                "cp sound.db tokens.db && sqlite3 tokens.db \"SELECT writefile('blob', data)"
                " FROM %s ORDER BY rowid LIMIT 1\"",
                table);
    Buffer blob = read_file("blob");
    flip_bit("blob", (long)blob.size * (case_index * 7 % 10) / 10);
    buffer_free(&blob);
    ASSERT_EXIT(1,
                "sqlite3 tokens.db \"UPDATE %s SET data = readfile('blob')"
                " WHERE rowid = (SELECT min(rowid) FROM %s)\" && lexmill audit",
                table, table);
    ASSERT_CONTAINS(shell.out, "reproduce  lexmill audit --db tokens.db");
  }
}
END_TEST

START_TEST(audit_detects_inconsistent_metadata) {
  static const char *const CASES[][2] = {
      {"UPDATE contents SET sha256 = zeroblob(32) WHERE lang = 'rust'", "SHA-256"},
      {"UPDATE contents SET token_count = token_count + 1", "token_count"},
      {"DELETE FROM members WHERE path = 'src/lib.rs'", "tally: its totals"},
      {"DELETE FROM frames", "src/"},
      {"DELETE FROM segments", "src/"},
  };
  ingest_sample();
  ASSERT_EXIT(0, "cp tokens.db sound.db");
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    ASSERT_EXIT(1, "cp sound.db tokens.db && " SQL " && lexmill audit | tee report", CASES[i][0]);
    ASSERT_CONTAINS(shell.out, CASES[i][1]);
    ASSERT_EXIT(1, "eval \"$(sed -n 's/^  reproduce//p' report | head -1)\"");
  }
}
END_TEST

START_TEST(forced_ingest_repairs_corrupt_frames) {
  ingest_sample();
  ASSERT_EXIT(1, SQL " && lexmill audit", "UPDATE frames SET data = zeroblob(length(data))");
  ASSERT_EXIT(0, "lexmill ingest --force ringlog tally && lexmill audit --engine cpu");
}
END_TEST

START_TEST(audit_accepts_sample_and_package_filters) {
  ingest_sample();
  ASSERT_EXIT(0, "lexmill audit --sample 0.4 && lexmill audit --sample 1e-9 --seed 7");
  ASSERT_CONTAINS(shell.err, "Audited 2 files");
  ASSERT_CONTAINS(shell.err, "Sampled 1 of 5 files, with --seed 7");
  ASSERT_EXIT(0, "lexmill audit ringlog && lexmill audit tally src/lib.rs");
  ASSERT_CONTAINS(shell.err, "Audited 3 files");
  ASSERT_CONTAINS(shell.err, "Audited 1 file,");
  ASSERT_EXIT(2, "lexmill audit nothing");
  ASSERT_EXIT(2, "lexmill audit --sample 0");
}
END_TEST

START_TEST(remove_and_compact_reclaim_space) {
  ASSERT_EXIT(0, "head -c 600000 /dev/urandom | base64 | sed 's|^|//|' >large.c && echo x >small.c"
                 " && lexmill ingest --jobs 1 large.c small.c && cp tokens.db before.db");
  ASSERT_EXIT(2, "lexmill remove large.c unknown");
  ASSERT_PRINTS("2\n", SQL, "SELECT count(*) FROM packages");
  ASSERT_PRINTS("x\n", "lexmill remove large.c && lexmill compact && lexmill audit &&"
                       "lexmill cat small.c small.c");
  ASSERT_EXIT(0, "(($(wc -c <before.db) - $(wc -c <tokens.db) > 550000))");
}
END_TEST

START_TEST(merged_shards_equal_unsharded_ingest) {
  ingest_sample();
  ASSERT_EXIT(
      0, "for i in 0 1 2; do lexmill ingest --db $i.db --shard $i/3 ringlog tally || exit;"
         "done; lexmill merge --db all.db ?.db && lexmill merge --db all.db ?.db &&"
         "lexmill audit --db all.db && files() { sqlite3 $1 'SELECT package, path, sha256,"
         "token_count FROM files ORDER BY 1, 2'; } && diff <(files all.db) <(files tokens.db)");
  ASSERT_EXIT(2, "lexmill ingest --db clash.db tally=ringlog && lexmill merge clash.db");
  ASSERT_CONTAINS(shell.err, "tally");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_test(tests, tokens_requires_no_database);
  tcase_add_test(tests, tokens_reports_unreadable_files);
  tcase_add_test(tests, cat_prints_original_bytes);
  tcase_add_test(tests, stats_prints_totals_languages_packages_and_problems);
  tcase_add_test(tests, commands_reject_missing_or_invalid_database);
  tcase_add_test(tests, audit_detects_bit_flips_in_frames_and_filters);
  tcase_add_test(tests, audit_detects_inconsistent_metadata);
  tcase_add_test(tests, forced_ingest_repairs_corrupt_frames);
  tcase_add_test(tests, audit_accepts_sample_and_package_filters);
  tcase_add_test(tests, remove_and_compact_reclaim_space);
  tcase_add_test(tests, merged_shards_equal_unsharded_ingest);
}
