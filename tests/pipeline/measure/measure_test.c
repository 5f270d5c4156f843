// End-to-end tests of `lexmill measure`, compared with SQL over `tokens`.
#include "base/memory.h"
#include "base/random.h"
#include "tests/support/shell.h"

#define QUERY_COMMAND "lexmill query --format tsv --no-header "
#define STARTER_METRICS "$SOURCE_DIR/pipeline/measure/starter.metrics"
#define QUERY_METRICS_BY_PATH                                                                      \
  QUERY_COMMAND                                                                                    \
  "'SELECT path, name, value FROM metrics LEFT JOIN files ON id = file_id ORDER BY 1, 2'"

// Equivalent expression templates: [0] in the metrics language, [1] in SQL. The placeholder % is an
// integer expression, and @ is a boolean expression.
typedef const char *const ExpressionTemplate[2];
static ExpressionTemplate INTEGERS[] = {
    {"len", "len"},
    {"seq", "seq"},
    {"start", "start"},
    {"line", "line"},
    {"col", "col"},
    {"depth", "depth"},
    {"u32(parent)", "coalesce(parent, 0xFFFFFFFF)"},
    {"(partner + 1u)", "coalesce(partner + 1, 0)"},
    {"7u", "7"},
    {"(% + %)", "((% + %) & 0xFFFFFFFF)"},
    {"(% - %)", "((% - %) & 0xFFFFFFFF)"},
    {"(% * 1000003)", "((% * 1000003) & 0xFFFFFFFF)"},
    {"(% / %)", "coalesce(% / %, 0)"},
    {"(% & %)", "(% & %)"},
    {"(% >> %)", "(% >> (% & 31))"},
    {"min(%, %)", "min(%, %)"},
    {"(@ ? % : %)", "iif(@, %, %)"},
    {"u32(@)", "@"},
};
static ExpressionTemplate BOOLEANS[] = {
    {"spaced", "spaced"},
    {"(kind == comment)", "(kind = 'comment')"},
    {"(\"string\" != kind)", "(kind != 'string')"},
    {"(text == \"int\")", "(text = 'int')"},
    {"(text == '\"x\"')", "(text = '\"x\"')"},
    {"(prev_text != \"(\")", "(prev_text IS NOT '(')"},
    {"(next_text == \";\")", "(next_text IS ';')"},
    {"(prev_text == next_text)", "coalesce(prev_text = next_text, 0)"},
    {"(next_kind == none)", "(next_text IS NULL)"},
    {"(prev_kind == none)", "(prev_text IS NULL)"},
    {"(directive == define)", "(directive IS 'define')"},
    {"(directive != line)", "(directive IS NOT 'line')"},
    {"bool(directive)", "(directive NOTNULL)"},
    {"(lang == rust)", "(lang = 'rust')"},
    {"(package == \"copy\")", "(package = 'copy')"},
    {"(path == \"a.c\")", "(path = 'a.c')"},
    {"(% < %)", "(% < %)"},
    {"(% == %)", "(% = %)"},
    {"(@ && @)", "(@ AND @)"},
    {"(@ || !@)", "(@ OR NOT @)"},
};
static ExpressionTemplate REDUCTIONS[] = {
    {"count(@)", "sum(@)"},
    {"sum(%)", "sum(%)"},
    {"sum(i32(%))", "sum((% + 0x80000000 & 0xFFFFFFFF) - 0x80000000)"},
    {"max(%)", "max(%)"},
    {"min(% if @)", "min(%) FILTER (WHERE @)"},
    {"avg((% & 255) if @)", "avg(% & 255) FILTER (WHERE @)"},
    {"sum((% & 255) / 4.0)", "sum((% & 255) / 4.0)"},
    {"max(-0.5 * (% & 255) if @)", "max(-0.5 * (% & 255)) FILTER (WHERE @)"},
};

// Expands the placeholders of `form` to at most `max_depth` levels. Both values of `dialect`
// consume the same random numbers, so they generate equivalent expressions.
static void expand_template(const char *form, int dialect, int max_depth, Random *random,
                            Buffer *text) {
  for (; *form; form++) {
    ExpressionTemplate *forms = *form == '%' ? INTEGERS : *form == '@' ? BOOLEANS : nullptr;
    size_t count = forms == INTEGERS ? COUNT_OF(INTEGERS) : COUNT_OF(BOOLEANS);
    const char *replacement = nullptr;
    while (forms && (!replacement || (!max_depth && strpbrk(replacement, "%@"))))
      replacement = forms[random_below(random, count)][dialect];
    if (replacement)
      expand_template(replacement, dialect, max_depth - 1, random, text);
    else
      buffer_printf(text, "%c", *form);
  }
}

static void ingest_corpus() {
  write_text("own/a.c", "#line 3\nin\\\nt x = f(\"x\", /* a */ /* b */ x);\n// end");
  write_text("own/comment.c", "/* alone */");
  write_text("own/empty.c", "");
  ASSERT_EXIT(0,
              "lexmill ingest own copy=own/a.c $SOURCE_DIR/tests/cases $SOURCE_DIR/corpora/sample");
}

// The query at `query_path` must return file_id and one column per metric, named after the metric.
static void assert_equal_to_query(const char *query_path, int metric_count) {
  ASSERT_EXIT(0, QUERY_COMMAND
              "\"SELECT DISTINCT printf('WHEN %%Q THEN %%s', name, name) FROM metrics\" >cases");
  ASSERT_EXIT(0, "test $(wc -l <cases) = %d", metric_count);
  ASSERT_PRINTS("1\t\n",
                QUERY_COMMAND
                "\"WITH wanted AS MATERIALIZED ($(cat %s)) SELECT count(*) = %d * (SELECT "
                "count(*) FROM files WHERE token_count), max(name) FILTER (WHERE value IS NOT "
                "CASE name $(cat cases) END) FROM wanted JOIN metrics USING (file_id)\"",
                query_path, metric_count);
}

START_TEST(generated_metrics_equal_sql_aggregates) {
  ingest_corpus();
  Buffer texts[2] = {};
  buffer_printf(&texts[1], "SELECT file_id");
  for (int dialect = 0; dialect < 2; dialect++) {
    Random random = {(uint64_t)_i};
    for (size_t i = 0; i < 2 * COUNT_OF(REDUCTIONS); i++) {
      buffer_printf(&texts[dialect], dialect ? ", " : "\nm%zu = ", i);
      expand_template(REDUCTIONS[i % COUNT_OF(REDUCTIONS)][dialect], dialect, 3, &random,
                      &texts[dialect]);
      if (dialect) buffer_printf(&texts[dialect], " AS m%zu", i);
    }
  }
  buffer_printf(&texts[1], " FROM tokens GROUP BY file_id");
  write_text("made.metrics", (char *)texts[0].bytes);
  write_text("made.sql", (char *)texts[1].bytes);
  ASSERT_EXIT(0, "lexmill measure made.metrics --engine %s", _i ? "cpu" : "reference");
  assert_equal_to_query("made.sql", 2 * COUNT_OF(REDUCTIONS));
  buffer_free(&texts[0]);
  buffer_free(&texts[1]);
}
END_TEST

START_TEST(starter_metrics_equal_sql_query) {
  ingest_corpus();
  ASSERT_EXIT(0, "lexmill measure " STARTER_METRICS);
  assert_equal_to_query("$SOURCE_DIR/tests/pipeline/measure/starter.sql", 20);
}
END_TEST

START_TEST(adjacent_tokens_skip_comments_and_empty_file_has_rows) {
  write_text("src/a.c", "int /* c */ a = 1 // d\n;");
  write_text("src/empty.c", "");
  write_text("m", "k = count(prev_kind == keyword)\nn = min(seq if next_kind == punctuator)\n");
  ASSERT_EXIT(0, "lexmill ingest src && lexmill measure m");
  ASSERT_PRINTS("a.c\tk\t2\na.c\tn\t2\nempty.c\tk\t0\nempty.c\tn\t\n", QUERY_METRICS_BY_PATH);
}
END_TEST

START_TEST(float_sums_are_independent_of_engine_and_jobs) {
  ingest_corpus();
  write_text("m", "real = sum((seq & 1 ? 1e12 : -1e-7) / len / (seq + 1))");
  ASSERT_PRINTS("1\n",
                "for way in '--jobs 1' '--jobs 5' '--engine reference'; do lexmill measure m "
                "$way && " QUERY_METRICS_BY_PATH " | cksum; done | uniq | wc -l");
}
END_TEST

START_TEST(metrics_follow_their_files) {
  write_text("p/a.c", "a b");
  write_text("q/b.c", "a b c");
  write_text("r/c.c", "a");
  ASSERT_EXIT(0, "lexmill ingest p q r && echo 'n = count(1)' | lexmill measure -");
  write_text("p/a.c", "a b c d");
  ASSERT_EXIT(0, "lexmill ingest p");
  ASSERT_CONTAINS(shell.err, "stored definitions for 1 file\n");
  ASSERT_PRINTS("a.c\tn\t4\nb.c\tn\t3\nc.c\tn\t1\n", QUERY_METRICS_BY_PATH);
  ASSERT_EXIT(0, "lexmill remove q && lexmill compact");
  ASSERT_PRINTS("a.c\tn\t4\nc.c\tn\t1\n", QUERY_METRICS_BY_PATH);
}
END_TEST

START_TEST(new_files_use_latest_definition_of_each_metric) {
  write_text("p/a.c", "a bc");
  write_text("q/b.c", "a bc def");
  write_text("both", "let size = len\nn = count(1)\nw = sum(size if path == 'b.c')\n");
  ASSERT_EXIT(0, "lexmill ingest p && lexmill measure both && echo 'n = max(len) ' |"
                 " lexmill measure - && lexmill ingest q");
  ASSERT_PRINTS("a.c\tn\t2\na.c\tw\t0\nb.c\tn\t3\nb.c\tw\t6\n", QUERY_METRICS_BY_PATH);
  ASSERT_PRINTS(
      "",
      "lexmill measure --replace /dev/null && lexmill ingest --force q && " QUERY_METRICS_BY_PATH);
}
END_TEST

START_TEST(values_without_definition_survive_or_are_reported) {
  write_text("p/a.c", "a b");
  write_text("p/b.c", "a b c");
  ASSERT_EXIT(0, "lexmill ingest p && sqlite3 tokens.db \"INSERT INTO metrics"
                 " SELECT id, 'old', size FROM files\" && lexmill ingest --force p");
  ASSERT_NOT_CONTAINS(shell.err, "Metrics");
  ASSERT_PRINTS("a.c\told\t3\nb.c\told\t5\n", QUERY_METRICS_BY_PATH);
  ASSERT_EXIT(0, "echo d >>p/b.c && lexmill ingest p");
  ASSERT_CONTAINS(shell.err, "missing for 1 file until");
  ASSERT_CONTAINS(shell.err, "definition of: old");
  ASSERT_PRINTS("a.c\told\t3\n", QUERY_METRICS_BY_PATH);
}
END_TEST

START_TEST(merge_computes_every_metric_with_one_definition) {
  write_text("a.c", "a bc");
  write_text("b.c", "a bc def");
  write_text("c.c", "four");
  write_text("first", "n = count(1)");
  write_text("second", "n = sum(len)\nw = max(len)");
  ASSERT_EXIT(0, "lexmill ingest a.c && lexmill measure first && lexmill ingest --db b.db b.c &&"
                 " lexmill measure --db b.db second && lexmill ingest --db c.db c.c &&"
                 " lexmill merge b.db c.db tokens.db");
  ASSERT_CONTAINS(shell.err, "is retained for: n\n");
  ASSERT_PRINTS("a.c\tn\t2\na.c\tw\t2\nb.c\tn\t3\nb.c\tw\t3\nc.c\tn\t1\nc.c\tw\t4\n",
                QUERY_METRICS_BY_PATH);
}
END_TEST

START_TEST(other_metrics_are_preserved_without_replace) {
  write_text("a.c", "a bc");
  write_text("both", "\xEF\xBB\xBF# saved on Windows\r\nn = count(1)\r\nw = sum(len) # bytes\r\n");
  ASSERT_EXIT(0, "lexmill ingest a.c && lexmill measure both");
  ASSERT_EXIT(0, "echo 'n = max(len) ' | lexmill measure - && lexmill measure /dev/null");
  ASSERT_PRINTS("a.c\tn\t2\na.c\tw\t3\n", QUERY_METRICS_BY_PATH);
  ASSERT_EXIT(0, "echo 'n = min(len)' | lexmill measure --replace -");
  ASSERT_PRINTS("a.c\tn\t1\n", QUERY_METRICS_BY_PATH);
}
END_TEST

START_TEST(invalid_metrics_report_error_and_preserve_rows) {
  write_text("a.c", "a bc");
  write_text("bad", "n = sum(len)\r\nm = sum(len + text)\r\n");
  ASSERT_EXIT(2, "lexmill measure /dev/null || { test ! -e tokens.db && exit 2; }");
  ASSERT_EXIT(0, "lexmill ingest a.c && echo 'n = count(1)' | lexmill measure -");
  ASSERT_EXIT(2, "lexmill measure --replace bad");
  ck_assert_str_eq(shell.err,
                   "lexmill: bad:2:15: a number is needed here, and this is text: use == or !=\n"
                   "  m = sum(len + text)\n"
                   "                ^\n");
  ASSERT_EXIT(2, "lexmill measure absent");
  ASSERT_CONTAINS(shell.err, "absent");
  ASSERT_PRINTS("a.c\tn\t2\n", QUERY_METRICS_BY_PATH);
}
END_TEST

#define REGRESS "lexmill regress --baseline base.db --checks checks --metrics m src"

START_TEST(regress_checks_can_query_metrics) {
  write_text("src/a.c", "int a[1];");
  write_text("m", "deepest = max(depth)");
  write_text("checks/deep.sql",
             "SELECT path FROM metrics JOIN files ON id = file_id WHERE value > 1");
  ASSERT_EXIT(0, REGRESS " --accept && " REGRESS);
  write_text("src/a.c", "int a[(1)];");
  ASSERT_EXIT(1, REGRESS " 2>&1");
  ASSERT_CONTAINS(shell.out, "deep");
  write_text("m", "deepest = max(");
  ASSERT_EXIT(2, REGRESS);
}
END_TEST

#define REGRESS_WITHOUT_METRICS "lexmill regress --baseline base.db --checks checks src"

START_TEST(checks_see_their_metrics_or_fail) {
  write_text("src/a.c", "goto a;");
  write_text("checks/gotos.sql", "SELECT path FROM metrics JOIN files ON id = file_id\n"
                                 "WHERE name IN ('n', /* name = 'x' */ 'gotos') AND value > 0");
  ASSERT_EXIT(1, "lexmill ingest --db base.db src; " REGRESS_WITHOUT_METRICS);
  ASSERT_CONTAINS(shell.out, "give --metrics FILE");
  write_text("m", "n = count(0)");
  ASSERT_EXIT(1, REGRESS);
  ASSERT_CONTAINS(shell.out, "the metric 'gotos'");
  // The baseline lacks these metrics, and its goto is known nevertheless.
  write_text("m", "n = count(0)\ngotos = count(text == 'goto')");
  ASSERT_EXIT(0, "cp base.db before && " REGRESS " && cmp base.db before");
  ASSERT_EXIT(0, "rm base.db; " REGRESS " --accept && " REGRESS_WITHOUT_METRICS " --accept");
  write_text("src/b.c", "goto b;");
  ASSERT_EXIT(1, REGRESS_WITHOUT_METRICS);
  ASSERT_CONTAINS(shell.out, "src/b.c");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_loop_test(tests, generated_metrics_equal_sql_aggregates, 0, 6);
  tcase_add_test(tests, starter_metrics_equal_sql_query);
  tcase_add_test(tests, adjacent_tokens_skip_comments_and_empty_file_has_rows);
  tcase_add_test(tests, float_sums_are_independent_of_engine_and_jobs);
  tcase_add_test(tests, metrics_follow_their_files);
  tcase_add_test(tests, new_files_use_latest_definition_of_each_metric);
  tcase_add_test(tests, values_without_definition_survive_or_are_reported);
  tcase_add_test(tests, merge_computes_every_metric_with_one_definition);
  tcase_add_test(tests, checks_see_their_metrics_or_fail);
  tcase_add_test(tests, other_metrics_are_preserved_without_replace);
  tcase_add_test(tests, invalid_metrics_report_error_and_preserve_rows);
  tcase_add_test(tests, regress_checks_can_query_metrics);
}
