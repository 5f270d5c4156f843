// Tests of sources with more than LARGE_SOURCE_TOKENS tokens, and of those that exhaust memory.
#include "tests/support/shell.h"

#include <sys/resource.h>

#define QUERY_COMMAND "lexmill query --format tsv --no-header "

// Has brackets in code, in a directive and in both branches of a conditional.
constexpr char UNIT_SOURCE[] = "#if A\nvoid f(int a) {\n#else\nvoid f() {\n#endif\n"
                               "#define M(x) [(x\n  g((a[1]), /* b\n */ {{2}}); } ) z\n";

START_TEST(large_source_has_the_columns_of_a_small_one) {
  write_text("src/unit.c", UNIT_SOURCE);
  ASSERT_EXIT(0, "(yes \"$(<src/unit.c)\" || true) | head -n 176000 >src/large.c;"
                 "lexmill ingest src && lexmill audit");
  // Each of the 22,000 repetitions must equal unit.c, after subtracting its offsets.
  write_text("compare.sql",
             "CREATE TEMP TABLE unit AS SELECT * FROM tokens WHERE path = 'unit.c';"
             "SELECT large.token_count > 1 << 20, count(*), sum("
             "  (t.start - t.seq / n * size_n, t.line - t.seq / n * 8, t.col, t.depth,"
             "   t.parent - t.seq / n * n, t.partner - t.seq / n * n) IS"
             "  (u.start, u.line, u.col, u.depth, u.parent, u.partner))"
             " FROM (SELECT token_count AS n, size AS size_n FROM files WHERE path = 'unit.c')"
             " CROSS JOIN files large CROSS JOIN tokens t CROSS JOIN unit u"
             " WHERE large.path = 'large.c' AND t.file_id = large.id"
             " AND t.seq BETWEEN 1000000 AND 1019999 AND u.seq = t.seq % n");
  ASSERT_PRINTS("1\t20000\t20000\n", QUERY_COMMAND "<compare.sql");
  ASSERT_PRINTS("22001\t175999\t3\n", QUERY_COMMAND
                "\"SELECT count(*), max(line), max(col) FROM matches('g(\\$\\$\\$)')\"");
}
END_TEST

// The dictionary sizes, which include "," and ";", are on both sides of the limits of 1-byte and
// 2-byte ids.
START_TEST(large_source_is_read_at_each_id_width) {
  static const unsigned ENTRY_COUNTS[] = {256, 257, 65536, 65537};
  for (size_t i = 0; i < sizeof ENTRY_COUNTS / sizeof *ENTRY_COUNTS; i++) {
    unsigned last_number = ENTRY_COUNTS[i] - 2;
    ASSERT_EXIT(0,
                "{ head -c 1100000 /dev/zero | tr '\\0' ,; seq %u; echo ';'; } >a.c;"
                "lexmill ingest big=a.c && lexmill cat big a.c | cmp - a.c &&"
                "test $(lexmill search --count '%u;') = 1",
                last_number, last_number);
  }
}
END_TEST

// Sanitizers change memory use, and cannot run under `ulimit -v`.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define HAS_MEMORY_TESTS

// The highest peak among the finished commands of this test.
static long get_peak_child_memory() {
  struct rusage usage;
  ck_assert_int_eq(getrusage(RUSAGE_CHILDREN, &usage), 0);
  return usage.ru_maxrss;
}

START_TEST(reading_takes_less_memory_than_ingesting) {
  ASSERT_EXIT(0, "(yes '{1,2,3},' || true) | head -n 1000000 | tr -d '\\n' >dense.c");
  ASSERT_EXIT(0, "lexmill ingest --jobs 1 big=dense.c");
  long ingest_peak = get_peak_child_memory();
  ck_assert_int_lt(ingest_peak * 1024, 15 * 8'000'000);
  ASSERT_EXIT(0, "lexmill query 'SELECT * FROM tokens LIMIT 1'");
  ASSERT_EXIT(0, "lexmill cat big dense.c | cmp - dense.c");
  ASSERT_EXIT(0, "echo 'm = max(depth + col)' | lexmill measure -");
  ASSERT_EXIT(0, "lexmill audit");
  ck_assert_int_eq(get_peak_child_memory(), ingest_peak);
}
END_TEST

START_TEST(source_that_exhausts_memory_is_named_and_skipped) {
  write_text("p/small.c", "int a;");
  write_text("q/small.c", "int b;");
  ASSERT_EXIT(3, "head -c 40000000 /dev/zero | tr '\\0' , >p/dense.c; ln p/dense.c q/copy.c;"
                 "ulimit -v 300000; lexmill ingest --engine cpu --jobs 1 p q");
  ASSERT_CONTAINS(shell.err, "dense.c: out of memory");
  ASSERT_PRINTS("copy.c\tlimit\ndense.c\tlimit\n2\n", QUERY_COMMAND
                "'SELECT path, code FROM problems ORDER BY 1; SELECT count(*) FROM files'");
}
END_TEST
#endif

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_test(tests, large_source_has_the_columns_of_a_small_one);
  tcase_add_test(tests, large_source_is_read_at_each_id_width);
#ifdef HAS_MEMORY_TESTS
  tcase_add_test(tests, reading_takes_less_memory_than_ingesting);
  tcase_add_test(tests, source_that_exhausts_memory_is_named_and_skipped);
#endif
}
