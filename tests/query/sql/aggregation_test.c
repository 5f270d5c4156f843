// Tests of which statements are rewritten, and of `row_weight`. generated_query_test.c compares
// their rows with those of plain tables.
#include "tests/support/shell.h"

#include <stdio.h>
#include <stdlib.h>

#define QUERY "lexmill query --format tsv --no-header "

static void set_up() {
  enter_temporary_directory();
  write_text("src/a.c", "#define b 1\nb a b a\nb");
  ASSERT_EXIT(0, "cp src/a.c src/copy.c && lexmill ingest src");
}

static void assert_plan_contains(const char *sql, const char *text, bool is_expected) {
  char statement[512];
  snprintf(statement, sizeof statement, "EXPLAIN %s", sql);
  write_text("query.sql", statement);
  ASSERT_EXIT(0, QUERY "<query.sql");
  ck_assert_msg((strstr(shell.out, text) != nullptr) == is_expected, "%s\n%.2000s", sql, shell.out);
}

START_TEST(weights_apply_only_where_results_are_equal) {
  static const char *const WEIGHTED[] = {
      "SELECT count(*) FROM main.tokens",
      "select lower(text), AVG(len) from \"tokens\" t group by 1 having count(*) > 1",
      "WITH c AS (SELECT kind, count(directive) n FROM tokens GROUP BY kind) SELECT sum(n) FROM c",
      "SELECT f.size, sum(kind = 'comment') FROM tokens JOIN files f ON id = file_id GROUP BY 1",
      "SELECT text, rank() OVER (ORDER BY count(*)) FROM tokens GROUP BY text",
  };
  static const char *const UNWEIGHTED[] = {
      "SELECT group_concat(text), count(*) FROM tokens",
      "SELECT count(*) FROM tokens WHERE random() % 2",
      "SELECT sum(len * 0.1), count(*) FROM tokens",
      "SELECT count(*) OVER () FROM tokens",
      "SELECT count(*), (SELECT sum(t.len)) FROM tokens t",
      "SELECT (SELECT count(f.id) FROM tokens) FROM files f",
      "WITH tokens AS (SELECT 1 FROM main.tokens) SELECT count(*) FROM tokens",
  };
  for (size_t i = 0; i < sizeof WEIGHTED / sizeof *WEIGHTED; i++)
    assert_plan_contains(WEIGHTED[i], "measure_request", true);
  for (size_t i = 0; i < sizeof UNWEIGHTED / sizeof *UNWEIGHTED; i++)
    assert_plan_contains(UNWEIGHTED[i], "measure_request", false);
}
END_TEST

START_TEST(table_evaluates_expressions_and_file_joins) {
  assert_plan_contains("SELECT LOWER(text), count(*) FROM tokens t GROUP BY lower(t.text)",
                       "lexmill_string_0 ASC", true);
  assert_plan_contains("SELECT count(*) FROM tokens WHERE text != 'a' AND path GLOB '*.c'",
                       "checked", false);
  static constexpr char FILE_JOIN[] =
      "SELECT is_test, count(*) FROM tokens JOIN files ON id = file_id GROUP BY 1";
  assert_plan_contains(FILE_JOIN, "OpenRead", false);
  ASSERT_PRINTS("7\t18\n",
                QUERY "'CREATE TEMP VIEW files AS SELECT id, 7 AS size FROM main.files;"
                      "SELECT size, count(*) FROM tokens JOIN files ON id = file_id GROUP BY 1'");
  ASSERT_PRINTS("0\n", QUERY "\"PRAGMA case_sensitive_like = ON;"
                             "SELECT sum(text LIKE 'B') FROM tokens\"");
}
END_TEST

START_TEST(invalid_group_argument_is_rejected) {
  static const char *const ARGUMENTS[] = {"", "0 0 5 0 0, 0 0 0 0", "0 0 0 0 0, 1 21 0 0",
                                          "0 0 0 0 0, 0 0 0 0; 21 text",
                                          "0 0 0 0 0, 0 0 0 0; 99 len"};
  for (size_t i = 0; i < sizeof ARGUMENTS / sizeof *ARGUMENTS; i++) {
    setenv("ARGUMENT", ARGUMENTS[i], true);
    ASSERT_EXIT(2, QUERY "\"SELECT measure_0 FROM lexmill_groups('$ARGUMENT')\"");
    ASSERT_CONTAINS(shell.err, "lexmill_groups is internal");
  }
}
END_TEST

START_TEST(text_join_is_one_search) {
  assert_plan_contains("SELECT t.line FROM macros m CROSS JOIN tokens t ON t.text = m.name",
                       "text IN", true);
  assert_plan_contains(
      "WITH n(w) AS (VALUES ('a'), ('b')) SELECT body FROM n JOIN macros ON name = w", "name IN",
      true);
}
END_TEST

START_TEST(row_weight_counts_merged_tokens) {
  ASSERT_PRINTS("a\t4\nb\t8\n",
                QUERY "\"SELECT text, row_weight FROM tokens WHERE text IN ('a', 'b') "
                      "ORDER BY text\"");
  ASSERT_PRINTS("12\n", QUERY "\"SELECT sum(row_weight) FROM tokens WHERE text = 'b' OR "
                              "(text GLOB '[ab]' AND path = 'a.c') OR (text = 'a' AND line = 2)\"");
}
END_TEST

START_TEST(grouping_preserves_token_order_within_groups) {
  ASSERT_PRINTS("#defineb1#defineb1\nbabababa\nbb\n",
                QUERY "\"SELECT group_concat(text, '') FROM tokens GROUP BY line\"");
  ASSERT_PRINTS("#\ndefine\nb\n", QUERY "'SELECT DISTINCT text FROM tokens LIMIT 3'");
}
END_TEST

START_TEST(condition_on_alias_applies_before_limit) {
  ASSERT_PRINTS("define\t2\ndefine\t2\n",
                "for name in t '\"t\"'; do " QUERY "\"SELECT text AS t, count(*) AS n FROM tokens "
                "WHERE length($name) > 1 GROUP BY text ORDER BY n DESC LIMIT 1\"; done");
}
END_TEST

START_TEST(invalid_memory_budget_is_reported) {
  ASSERT_EXIT(2, "LEXMILL_GROUP_MEMORY=1GB " QUERY "'SELECT count(*) FROM tokens'");
  ASSERT_CONTAINS(shell.err, "LEXMILL_GROUP_MEMORY=1GB");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, leave_temporary_directory);
  tcase_add_test(tests, weights_apply_only_where_results_are_equal);
  tcase_add_test(tests, table_evaluates_expressions_and_file_joins);
  tcase_add_test(tests, invalid_group_argument_is_rejected);
  tcase_add_test(tests, text_join_is_one_search);
  tcase_add_test(tests, row_weight_counts_merged_tokens);
  tcase_add_test(tests, grouping_preserves_token_order_within_groups);
  tcase_add_test(tests, condition_on_alias_applies_before_limit);
  tcase_add_test(tests, invalid_memory_budget_is_reported);
}
