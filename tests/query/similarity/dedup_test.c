// Compares dedup with brute force, and checks that the table `duplicates` is never stale.
#include "base/random.h"
#include "pipeline/dedup/dedup.h"
#include "tests/support/shell.h"

#include <stdio.h>

enum { FILE_COUNT = 200, MAX_TOKENS = 160, VOCABULARY_SIZE = 250 };

typedef struct {
  uint8_t tokens[MAX_TOKENS]; // nonzero
  size_t token_count, ngram_count;
  uint64_t ngrams[MAX_TOKENS]; // sorted and distinct
  bool is_rust;
  size_t cluster; // its lowest file index
} GeneratedFile;

static GeneratedFile files[FILE_COUNT];

// Most files are mutations of an earlier one, so that many pairs are near any threshold.
static void generate_file(Random *random, size_t index) {
  GeneratedFile *file = &files[index];
  uint64_t vocabulary_size = random_below(random, 3) ? VOCABULARY_SIZE : 4;
  if (index && random_below(random, 5)) {
    *file = files[random_below(random, index)];
    for (uint64_t edits = random_below(random, 7); edits && file->token_count; edits--)
      file->tokens[random_below(random, file->token_count)] =
          (uint8_t)(1 + random_below(random, vocabulary_size));
    if (!random_below(random, 3))
      file->token_count -= random_below(random, file->token_count / 3 + 1);
  } else {
    file->token_count = random_below(random, random_below(random, 4) ? MAX_TOKENS : 7);
    for (size_t i = 0; i < file->token_count; i++)
      file->tokens[i] = (uint8_t)(1 + random_below(random, vocabulary_size));
  }
  file->is_rust ^= !random_below(random, 10);
  SCOPED(buffer_free) Buffer text = {};
  buffer_printf(&text, "%s", random_below(random, 2) ? "" : "// header\n");
  for (size_t i = 0; i < file->token_count; i++)
    buffer_printf(&text, file->tokens[i] % 3 ? "t%d%s" : "\"%d\"%s", file->tokens[i],
                  random_below(random, 90) ? " " : "/* comment */\n");
  char path[32];
  snprintf(path, sizeof path, "src/%03zu.%s", index, file->is_rust ? "rs" : "c");
  write_file(path, text.bytes, text.size);
}

static void collect_ngrams(GeneratedFile *file, size_t length) {
  length = min_size(length, file->token_count);
  file->ngram_count = 0;
  for (size_t start = 0; start + length <= file->token_count; start++) {
    uint64_t ngram = 0;
    memcpy(&ngram, file->tokens + start, length);
    size_t index = 0;
    while (index < file->ngram_count && file->ngrams[index] < ngram) index++;
    if (index < file->ngram_count && file->ngrams[index] == ngram) continue;
    memmove(file->ngrams + index + 1, file->ngrams + index,
            (file->ngram_count++ - index) * sizeof ngram);
    file->ngrams[index] = ngram;
  }
}

static double compute_similarity(const GeneratedFile *a, const GeneratedFile *b) {
  size_t overlap = 0;
  for (size_t i = 0, j = 0; i < a->ngram_count && j < b->ngram_count;) {
    uint64_t left = a->ngrams[i], right = b->ngrams[j];
    overlap += left == right;
    i += left <= right;
    j += right <= left;
  }
  return (double)overlap / (double)(a->ngram_count + b->ngram_count - overlap);
}

static void cluster_by_brute_force(DedupOptions options) {
  for (size_t i = 0; i < FILE_COUNT; i++) {
    collect_ngrams(&files[i], options.ngram_length);
    files[i].cluster = i;
    for (size_t j = 0; j < i; j++) {
      if (files[i].is_rust != files[j].is_rust ||
          compute_similarity(&files[i], &files[j]) < options.threshold)
        continue;
      size_t low = min_size(files[i].cluster, files[j].cluster),
             high = max_size(files[i].cluster, files[j].cluster);
      for (size_t k = 0; k <= i; k++)
        if (files[k].cluster == high) files[k].cluster = low;
    }
  }
}

static void format_expected_rows(Buffer *rows) {
  size_t sizes[FILE_COUNT] = {}, ids[FILE_COUNT] = {}, cluster_count = 0;
  for (size_t i = 0; i < FILE_COUNT; i++) sizes[files[i].cluster]++;
  for (size_t i = 0; i < FILE_COUNT; i++) {
    if (sizes[i] > 1) ids[i] = ++cluster_count;
    if (ids[files[i].cluster])
      buffer_printf(rows, "%03zu,%zu,%d\n", i, ids[files[i].cluster], files[i].cluster == i);
  }
  ck_assert_uint_gt(cluster_count, 1);
}

static const DedupOptions OPTIONS[] = {{0.7, 5}, {0.5, 3},  {0.8, 1}, {1, 2},
                                       {0.1, 8}, {0.75, 4}, {0.9, 2}, {0.6, 5}};

START_TEST(clusters_equal_brute_force) {
  Random random = {(uint64_t)_i};
  for (size_t i = 0; i < FILE_COUNT; i++) generate_file(&random, i);
  ASSERT_EXIT(0, "lexmill ingest src");
  cluster_by_brute_force(OPTIONS[_i]);
  SCOPED(buffer_free) Buffer expected = {};
  format_expected_rows(&expected);
  // The smaller budgets spill, and split the index into blocks of one set or a few.
  static const size_t BUDGETS[] = {1 << 26, 40000, 0};
  for (size_t i = 0; i < COUNT_OF(BUDGETS); i++) {
    Writer *writer;
    ASSERT_OK(writer_open("tokens.db", &(WriterOptions){}, &writer, &test_message));
    SimilarityJob job = {
        .thread_count = 3 - i, .memory_bytes = BUDGETS[i], .spill_path = "tokens.db"};
    ASSERT_OK(deduplicate_files(writer, OPTIONS[_i], &job, &(DedupTotals){}, &test_message));
    writer_close(writer);
    ASSERT_PRINTS(
        (char *)expected.bytes,
        "lexmill query --format csv --no-header 'SELECT substr(path, 1, 3), cluster_id, keep"
        " FROM duplicates JOIN files ON id = file_id ORDER BY path' | tr -d '\\r'");
  }
  ASSERT_PRINTS("src\ntokens.db\n", "ls -A");
}
END_TEST

// A file of the distinct tokens [first, end).
static void write_token_range(const char *path, int first, int end) {
  SCOPED(buffer_free) Buffer text = {};
  for (int token = first; token < end; token++) buffer_printf(&text, "t%d ", token);
  write_file(path, text.bytes, text.size);
}

// a0 and b0 share 810 of 1,000 tokens each, and a similarity of 0.7 needs 824. The variant a1 is
// shifted toward b0 by 7 tokens, and b1 toward a0 by 7 or by 6.
START_TEST(variants_alone_connect_two_clusters) {
  int shift = 7 - _i % 2;
  write_token_range("src/a0.c", 0, 1000);
  write_token_range("src/a1.c", 7, 1007);
  write_token_range("src/b0.c", 190, 1190);
  write_token_range("src/b1.c", 190 - shift, 1190 - shift);
  ASSERT_EXIT(0, "lexmill ingest src");
  Writer *writer;
  ASSERT_OK(writer_open("tokens.db", &(WriterOptions){}, &writer, &test_message));
  SimilarityJob job = {1, .memory_bytes = _i / 2 ? 0 : 1 << 26, .spill_path = "tokens.db"};
  DedupTotals totals;
  ASSERT_OK(deduplicate_files(writer, (DedupOptions){0.7, 1}, &job, &totals, &test_message));
  writer_close(writer);
  ck_assert_uint_eq(totals.file_count, 4);
  ck_assert_uint_eq(totals.cluster_count, shift == 7 ? 1 : 2);
  ck_assert_uint_eq(totals.duplicate_count, shift == 7 ? 3 : 2);
}
END_TEST

#define COUNT_ROWS "lexmill query --format tsv --no-header 'SELECT count(*) FROM duplicates'"

static void ingest_copies() {
  write_text("a/x.c", "int x = 1;\n");
  write_text("b/x.c", "int x = 1;\n");
  write_text("c/y.c", "int y;\n");
  ASSERT_PRINTS("2\n", "lexmill ingest a b && lexmill dedup && " COUNT_ROWS);
}

static const char *const CHANGES[] = {"lexmill ingest c", "lexmill remove b",
                                      "echo 'int z;' >b/x.c && lexmill ingest b",
                                      "lexmill ingest --db other.db c && lexmill merge other.db"};

START_TEST(changing_files_drops_table) {
  ingest_copies();
  ASSERT_PRINTS("2\n", "lexmill compact && " COUNT_ROWS);
  ASSERT_EXIT(0, "%s", CHANGES[_i]);
  ASSERT_EXIT(2, COUNT_ROWS);
  ASSERT_CONTAINS(shell.err, "run lexmill dedup");
  ASSERT_EXIT(2, "lexmill search --skip duplicate int");
  ASSERT_CONTAINS(shell.err, "run lexmill dedup");
}
END_TEST

START_TEST(search_skips_duplicates) {
  ingest_copies();
  ASSERT_PRINTS("2\n1\n",
                "lexmill search --count int && lexmill search --count --skip duplicate int");
  ASSERT_PRINTS("2\n", "lexmill search --count --skip test,duplicate int a b c");
  ASSERT_EXIT(2, "lexmill ingest --db new.db a && lexmill search --db new.db --skip duplicate int");
  ASSERT_CONTAINS(shell.err, "run lexmill dedup");
  ASSERT_PRINTS(
      "1\n",
      "lexmill dedup --db new.db && lexmill search --db new.db --count --skip duplicate int");
}
END_TEST

static void execute_sql(const char *sql) {
  sqlite3 *connection;
  ck_assert_int_eq(sqlite3_open("tokens.db", &connection), SQLITE_OK);
  ck_assert_int_eq(sqlite3_exec(connection, sql, nullptr, nullptr, nullptr), SQLITE_OK);
  sqlite3_close(connection);
}

START_TEST(user_table_is_preserved) {
  ingest_copies();
  execute_sql("DROP TABLE duplicates; CREATE TABLE duplicates (file_id, cluster_id, keep);"
              "INSERT INTO duplicates VALUES (1, 2, 3)");
  ASSERT_EXIT(2, "lexmill dedup");
  ASSERT_CONTAINS(shell.err, "rename or drop");
  ASSERT_PRINTS("1\n", "lexmill ingest c && " COUNT_ROWS);
}
END_TEST

START_TEST(regress_accepts_table) {
  write_text("a/x.c", "int x = 1;\n");
  ASSERT_EXIT(0, "lexmill regress --accept --baseline base.db a && lexmill dedup --db base.db &&"
                 " lexmill regress --baseline base.db a");
}
END_TEST

START_TEST(shebang_is_a_token) {
  write_text("a/x.rs", "#!/bin/one\n");
  write_text("a/y.rs", "#!/bin/two\n");
  write_text("a/z.rs", "#!/bin/two\n/// comment\n");
  ASSERT_PRINTS("2\n", "lexmill ingest a && lexmill dedup && " COUNT_ROWS);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_loop_test(tests, variants_alone_connect_two_clusters, 0, 4);
  tcase_add_loop_test(tests, clusters_equal_brute_force, 0, COUNT_OF(OPTIONS));
  tcase_add_loop_test(tests, changing_files_drops_table, 0, COUNT_OF(CHANGES));
  tcase_add_test(tests, search_skips_duplicates);
  tcase_add_test(tests, user_table_is_preserved);
  tcase_add_test(tests, regress_accepts_table);
  tcase_add_test(tests, shebang_is_a_token);
}
