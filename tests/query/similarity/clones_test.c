// Compares clones with a naive finder, which tries every sequence of every file.
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/random.h"
#include "query/similarity/clone_list.h"
#include "tests/support/shell.h"

#include <stdio.h>

enum {
  FILE_COUNT = 15,
  FILES_PER_PACKAGE = 3,
  PACKAGE_COUNT = 5,
  OTHER_PACKAGE_COUNT = 2,
  MAX_TOKENS = 70,
  TOKENS_PER_LINE = 2
};

// One character per token: a letter is an identifier, and any other belongs in a table.
static char files[FILE_COUNT][MAX_TOKENS + 1];

typedef struct {
  size_t min_tokens;
  bool ignore_identifiers;
  bool is_against;   // the last packages are in the other database
  bool has_versions; // every file consists of edited copies of one sequence
} CloneCase;

static void generate_tokens(Random *random, size_t index) {
  static const char *const ALPHABETS[] = {"abcdef0,;", "ab", "01,", "0"};
  char *tokens = files[index];
  size_t size = MAX_TOKENS - random_below(random, index % 4 ? 20 : MAX_TOKENS);
  memset(tokens, 0, sizeof files[index]);
  if (index && !random_below(random, 8)) memcpy(tokens, files[index - 1], MAX_TOKENS);
  for (size_t count = strlen(tokens); count < size;) {
    const char *alphabet = ALPHABETS[random_below(random, COUNT_OF(ALPHABETS))];
    const char *original = files[random_below(random, index + 1)];
    original += random_below(random, strlen(original) / 2 + 1);
    bool is_copy = random_below(random, 3);
    for (size_t end = min_size(size, count + 1 + random_below(random, is_copy ? 40 : 15));
         count < end; count++)
      tokens[count] =
          *(is_copy && *original ? original++ : alphabet + random_below(random, strlen(alphabet)));
  }
}

static void generate_versions(Random *random, size_t index) {
  static const char ORIGINAL[] = "abcd,efg;";
  for (size_t i = 0; i < MAX_TOKENS; i++) {
    bool is_edit = i % (sizeof ORIGINAL * 2) == 0 || !random_below(random, 15);
    files[index][i] = (char)(is_edit ? "hijklmnopq"[random_below(random, 10)]
                                     : ORIGINAL[i % (sizeof ORIGINAL - 1)]);
  }
}

static void generate_files(Random *random, CloneCase options) {
  for (size_t index = 0; index < FILE_COUNT; index++) {
    (options.has_versions ? generate_versions : generate_tokens)(random, index);
    SCOPED(buffer_free) Buffer text = {};
    buffer_append_string(&text, "// header\n");
    for (size_t i = 0; files[index][i]; i++)
      buffer_printf(&text, "%c%s%c", files[index][i], random_below(random, 30) ? "" : "/**/",
                    (i + 1) % TOKENS_PER_LINE ? ' ' : '\n');
    char path[32];
    snprintf(path, sizeof path, "p%zu/%02zu.c", index / FILES_PER_PACKAGE, index);
    write_file(path, text.bytes, text.size);
  }
  for (size_t index = 0; index < FILE_COUNT && options.ignore_identifiers; index++)
    for (char *token = files[index]; *token; token++)
      if (*token >= 'a') *token = 'a';
}

typedef struct {
  size_t file, offset;
} Occurrence;

static size_t find_occurrences(const char *sequence, size_t length, Occurrence *occurrences) {
  size_t count = 0;
  char needle[MAX_TOKENS + 1] = {};
  memcpy(needle, sequence, length);
  for (size_t file = 0; file < FILE_COUNT; file++)
    for (const char *match = files[file]; (match = strstr(match, needle)); match++)
      occurrences[count++] = (Occurrence){file, (size_t)(match - files[file])};
  return count;
}

static bool is_clone(const Occurrence *occurrences, size_t count, size_t length) {
  bool extends_left = true, extends_right = true;
  for (size_t i = 1; i < count; i++) {
    Occurrence a = occurrences[i - 1], b = occurrences[i];
    const char *left = files[a.file] + a.offset, *right = files[b.file] + b.offset;
    extends_left &= a.offset && b.offset && left[-1] == right[-1];
    extends_right &= left[length] && left[length] == right[length];
    if (a.file != b.file) continue;
    if (a.offset + length > b.offset || a.offset + strspn(left, "01,;") >= b.offset + length)
      return false;
  }
  return !extends_left && !extends_right;
}

typedef struct {
  CloneCase options;
  size_t clone_count, omitted_count;
  Buffer rows, package_rows;
  bool is_listed[FILE_COUNT][MAX_TOKENS];
  bool is_shared[FILE_COUNT][MAX_TOKENS][PACKAGE_COUNT];
} ExpectedClones;

static bool is_other_file(const ExpectedClones *expected, size_t file) {
  return expected->options.is_against &&
         file / FILES_PER_PACKAGE >= PACKAGE_COUNT - OTHER_PACKAGE_COUNT;
}

static bool has_unlisted_token(const ExpectedClones *expected, Occurrence occurrence,
                               size_t length) {
  return !is_other_file(expected, occurrence.file) &&
         memchr(expected->is_listed[occurrence.file] + occurrence.offset, false, length);
}

static void add_expected_clone(ExpectedClones *expected, const Occurrence *occurrences,
                               size_t count, size_t length) {
  if (expected->options.is_against && (is_other_file(expected, occurrences->file) ||
                                       !is_other_file(expected, occurrences[count - 1].file)))
    return;
  bool is_abridged = count > MAX_UNABRIDGED_OCCURRENCES, is_listed = !is_abridged;
  for (size_t i = 0; i < count; i++)
    is_listed |= has_unlisted_token(expected, occurrences[i], length);
  expected->clone_count += is_listed;
  for (size_t i = 0; i < count; i++) {
    size_t file = occurrences[i].file, offset = occurrences[i].offset;
    for (size_t j = 0; j < count; j++)
      for (size_t k = offset; k < offset + length; k++)
        expected->is_shared[file][k][occurrences[j].file / FILES_PER_PACKAGE] = true;
    if (is_other_file(expected, file)) continue;
    if (!is_listed || (is_abridged && i > 0 && i + 1 < count &&
                       !has_unlisted_token(expected, occurrences[i], length))) {
      expected->omitted_count++;
      continue;
    }
    memset(expected->is_listed[file] + offset, true, length);
    buffer_printf(&expected->rows, "%zu\tp%zu\t%02zu.c\t%zu\t%zu\t%zu\n", expected->clone_count,
                  file / FILES_PER_PACKAGE, file, 2 + offset / TOKENS_PER_LINE,
                  2 + (offset + length - 1) / TOKENS_PER_LINE, length);
  }
}

static size_t count_shared_tokens(const ExpectedClones *expected, size_t package, size_t peer) {
  size_t count = 0;
  for (size_t file = package * FILES_PER_PACKAGE; file < (package + 1) * FILES_PER_PACKAGE; file++)
    for (size_t i = 0; i < MAX_TOKENS; i++) count += expected->is_shared[file][i][peer];
  return count;
}

static void find_clones_naively(ExpectedClones *expected) {
  static Occurrence occurrences[FILE_COUNT * MAX_TOKENS];
  for (size_t length = MAX_TOKENS; length >= expected->options.min_tokens; length--)
    for (size_t file = 0; file < FILE_COUNT; file++)
      for (size_t offset = 0; offset + length <= strlen(files[file]); offset++) {
        size_t count = find_occurrences(files[file] + offset, length, occurrences);
        if (occurrences->file == file && occurrences->offset == offset &&
            is_clone(occurrences, count, length))
          add_expected_clone(expected, occurrences, count, length);
      }
  buffer_printf(&expected->package_rows, "%s", "");
  for (size_t a = 0; a < PACKAGE_COUNT; a++)
    for (size_t b = a + 1; b < PACKAGE_COUNT; b++)
      if (count_shared_tokens(expected, a, b) &&
          (!expected->options.is_against || is_other_file(expected, a * FILES_PER_PACKAGE) !=
                                                is_other_file(expected, b * FILES_PER_PACKAGE)))
        buffer_printf(&expected->package_rows, "p%zu\tp%zu\t%zu\t%zu\n", a, b,
                      count_shared_tokens(expected, a, b), count_shared_tokens(expected, b, a));
}

static const CloneCase CASES[] = {{.min_tokens = 1},
                                  {.min_tokens = 2},
                                  {.min_tokens = 5},
                                  {.min_tokens = 8},
                                  {.min_tokens = 13},
                                  {7, .ignore_identifiers = true},
                                  {12, .ignore_identifiers = true},
                                  {4, .is_against = true},
                                  {9, .ignore_identifiers = true, .is_against = true},
                                  {3, .has_versions = true},
                                  {4, .is_against = true, .has_versions = true}};

START_TEST(clones_equal_naive_finder) {
  ExpectedClones expected = {.options = CASES[_i]};
  generate_files(&(Random){(uint64_t)_i}, expected.options);
  find_clones_naively(&expected);
  ck_assert_uint_gt(expected.clone_count, 2);
  ASSERT_EXIT(0, "lexmill ingest p0 p1 p2 %s p3 p4",
              expected.options.is_against ? "&& lexmill ingest --db other.db" : "");
  char command[200];
  snprintf(command, sizeof command, "lexmill clones --format tsv --no-header --min-tokens %zu%s%s",
           expected.options.min_tokens,
           expected.options.ignore_identifiers ? " --ignore-identifiers" : "",
           expected.options.is_against ? " --against other.db" : "");
  ASSERT_PRINTS((char *)expected.rows.bytes, "%s", command);
  if (expected.options.has_versions) ck_assert_uint_gt(expected.omitted_count, 0);
  size_t omitted_count = 0;
  for (const char *c = shell.err; *c && *c != 'r'; c++) // "Omitted 1,234 rows"
    if (*c >= '0' && *c <= '9') omitted_count = omitted_count * 10 + (size_t)(*c - '0');
  ck_assert_uint_eq(omitted_count, expected.omitted_count);
  ASSERT_PRINTS((char *)expected.package_rows.bytes, "%s --by-package | cut -f 1-4", command);
  buffer_free(&expected.rows);
  buffer_free(&expected.package_rows);
}
END_TEST

START_TEST(result_is_independent_of_budget) {
  ASSERT_EXIT(0, "for n in 1 2 3; do mkdir p$n; awk -v seed=$n 'BEGIN { srand(seed); for (i = 0; i "
                 "< 50000; i++)"
                 " print rand() < 0.01 ? \"x\" seed : \"y\" i %% 20000 }' >p$n/a.c; done; lexmill "
                 "ingest p1 p2 p3");
  ASSERT_EXIT(
      0, "lexmill clones --min-tokens 20 >resident.txt && test $(wc -l <resident.txt) -gt 1000 &&"
         " TMPDIR=. lexmill clones --min-tokens 20 --memory 1M --jobs 3 | cmp - resident.txt");
  ASSERT_EXIT(2, "TMPDIR=missing lexmill clones --memory 1M");
  ASSERT_CONTAINS(shell.err, "--memory");
}
END_TEST

START_TEST(table_is_clone_only_of_another_table) {
  ASSERT_PRINTS(
      "", "mkdir a b && { echo 'int t[] = {'; printf '0,%%.0s' {1..20000}; echo '};'; } >a/t.c &&"
          " lexmill ingest a && lexmill clones --format tsv --no-header");
  ASSERT_PRINTS("1\ta\tt.c\t1\t2\t40006\n1\tb\tt.c\t1\t2\t40006\n",
                "sed s/t\\\\[/u[/ a/t.c >b/t.c && lexmill ingest b && lexmill clones --format tsv "
                "--no-header");
}
END_TEST

START_TEST(too_many_package_pairs_are_refused) {
  ASSERT_EXIT(0,
              "seq -f '{\"path\": \"a.c\", \"content\": \"a b c\", \"repo\": %%g}' 200 >a.jsonl &&"
              " lexmill ingest a.jsonl --package-column repo");
  ASSERT_PRINTS("19900\n", "lexmill clones --by-package --min-tokens 3 --format jsonl | wc -l");
  ASSERT_EXIT(2, "lexmill clones --by-package --min-tokens 3 --memory 1M");
  ASSERT_CONTAINS(shell.err, "more than 16384 pairs");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_loop_test(tests, clones_equal_naive_finder, 0, COUNT_OF(CASES));
  tcase_add_test(tests, result_is_independent_of_budget);
  tcase_add_test(tests, too_many_package_pairs_are_refused);
  tcase_add_test(tests, table_is_clone_only_of_another_table);
}
