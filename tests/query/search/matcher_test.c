// Differential test of matches() against a naive matcher, on generated files and patterns. The
// environment variable SEARCH_SEEDS sets the number of seeds.
#include "base/random.h"
#include "query/sql/tables.h"
#include "store/catalog/open.h"
#include "tests/query/search/naive.h"
#include "tests/support/shell.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_SEED_COUNT = 3, FILE_COUNT = 12, LEXEMES_PER_FILE = 45, PATTERN_COUNT = 500 };

static Random rng;
static NaiveFile files[FILE_COUNT];
static Database database;

static int pick_index(size_t bound) { return (int)random_below(&rng, bound); }
#define ONE_OF(...)                                                                                \
  ((const char *[]){__VA_ARGS__})[pick_index(COUNT_OF(((const char *[]){__VA_ARGS__})))]

// Writes source file `index`. The token set is small, so that captures recur, and covers each edge
// case of the matcher.
static void write_source(int index) {
  bool is_rust = index % 2;
  Buffer text = {};
  for (int lexeme_index = 0, depth = 0; lexeme_index < LEXEMES_PER_FILE; lexeme_index++) {
    const char *lexeme = ONE_OF("a", "a", "b", "ab", "if", "1", "\"s\"", ",", ",", "=", "<", ">");
    int choice = pick_index(20);
    if (choice < 3) lexeme = ONE_OF("(", "(", "{", "[");
    if (choice == 3 || (choice < 7 && choice > 3 && depth > 0)) lexeme = ONE_OF(")", ")", "}");
    if (choice == 7) lexeme = ONE_OF("/* c */", "// c\n", "/**/ /**/", "\n", "\n");
    if (choice >= 8 && choice < 12 && is_rust)
      lexeme = ONE_OF(">>", ">>", ">=", ">>=", "<<", "&&", "&", "||", "|", "->", "<-");
    // Generic arguments and closures need whole expressions, which expression_test.c generates.
    if (is_rust && (*lexeme == (index % 4 == 1 ? '<' : '>') || strcmp(lexeme, "|") == 0))
      lexeme = "||";
    if (choice == 8 && !is_rust) lexeme = ONE_OF("a\\\nb", "\\\n", "<%", "%>", ">>", "\n");
    if (choice == 9 || (choice == 10 && !is_rust)) lexeme = ONE_OF("\n#define", "\n#if", "\n");
    depth += strchr("({[", *lexeme) ? 1 : strchr(")}", *lexeme) ? -1 : 0;
    buffer_printf(&text, "%s%s", lexeme, strchr("(,", *lexeme) && pick_index(2) ? "" : " ");
  }
  char path[32];
  snprintf(path, sizeof path, "src/%02d.%s", index, is_rust ? "rs" : "c");
  write_file(path, text.bytes, text.size);
  buffer_free(&text);
}

static void load_files() {
  memset(files, 0, sizeof files);
  Query query = QUERY(
      &database,
      "SELECT CAST(t.path AS INTEGER), t.lang = 'rust', t.text, t.kind, t.line, t.col, t.spaced,"
      " coalesce(t.partner, -1), iif(t.directive IS NULL, -1, (SELECT max(seq) FROM directives d"
      " WHERE d.file_id = t.file_id AND d.seq <= t.seq)) FROM tokens t ORDER BY file_id, seq");
  while (query_next(&query)) {
    NaiveFile *file = &files[query_get_integer(&query, 0)];
    ck_assert_int_lt(file->count, NAIVE_MAX_TOKENS);
    file->is_rust = query_get_integer(&query, 1);
    NaiveToken *token = &file->tokens[file->count++];
    *token = (NaiveToken){.line = (int)query_get_integer(&query, 4),
                          .col = (int)query_get_integer(&query, 5),
                          .spaced = query_get_integer(&query, 6),
                          .partner = (int)query_get_integer(&query, 7),
                          .directive = (int)query_get_integer(&query, 8)};
    snprintf(token->text, sizeof token->text, "%s", query_get_text(&query, 2));
    snprintf(token->kind, sizeof token->kind, "%s", query_get_text(&query, 3));
  }
  ASSERT_OK(query_end(&query, &test_message));
}

// A and B capture single tokens or arguments; C and D capture runs.
static NaiveItem generate_item(bool may_be_run) {
  int choice = pick_index(may_be_run ? 20 : 14);
  if (choice >= 14)
    return (NaiveItem){.is_run = true, .is_deep = choice >= 18, .name = "\0\0CCD"[pick_index(5)]};
  if (choice < 6)
    return (NaiveItem){.literal =
                           ONE_OF("a", "b", "ab", "if", "\"s\"", ",", "=", "(", ")", "{", "}")};
  if (choice < 9) return (NaiveItem){.literal = ONE_OF(">", ">", ">", "<", "&", "|", ">>", ">=")};
  return (NaiveItem){.name = "\0AAB"[pick_index(4)],
                     .kind = pick_index(5) ? nullptr : ONE_OF("identifier", "string", "punctuator"),
                     .regex =
                         pick_index(5) ? nullptr : ONE_OF("a.?", "b", "[(){}]", ".{2}", "\".*")};
}

static NaivePattern generate_pattern() {
  NaivePattern pattern = {};
  int length = 1 + pick_index(6), line_end = 0;
  if (pick_index(5) == 0) {
    pattern.items[pattern.count++].literal = "#";
    pattern.items[pattern.count++].literal = ONE_OF("define", "if");
    line_end = 2 + pick_index(4);
  }
  while (pattern.count < length) {
    if (pick_index(6)) {
      NaiveItem item = generate_item(pattern.count > 0);
      pattern.items[pattern.count++] = item;
      continue;
    }
    pattern.items[pattern.count++].literal = ONE_OF("(", "{", ",");
    pattern.items[pattern.count++] =
        pick_index(2) ? (NaiveItem){.is_argument = true, .name = "\0AB"[pick_index(3)]}
                      : (NaiveItem){.is_run = true, .is_deep = pick_index(2)};
    pattern.items[pattern.count++].literal = ONE_OF(")", "}", ",");
  }
  for (int i = 1; i < pattern.count; i++) {
    pattern.items[i].in_directive = i < line_end;
    pattern.items[i].follows_directive = i == line_end;
  }
  return pattern;
}

static void format_pattern(const NaivePattern *pattern, Buffer *text) {
  for (const NaiveItem *item = pattern->items; item < pattern->items + pattern->count; item++) {
    int name = item->name ? item->name : '_';
    buffer_printf(text, "%s", item->follows_directive ? "\n" : " ");
    if (item->literal)
      buffer_printf(text, "%s", item->literal);
    else if (item->is_run)
      buffer_printf(text, "%s%.1s", item->is_deep ? "$..." : "$$$", &item->name);
    else if (item->is_argument)
      buffer_printf(text, "$%c", name);
    else if (!item->kind && !item->regex)
      buffer_printf(text, "${%c:token}", name);
    else
      buffer_printf(text, "${%c%s%s%s%s}", name, item->kind ? ":" : "",
                    item->kind ? item->kind : "", item->regex ? "~" : "",
                    item->regex ? item->regex : "");
  }
}

#define MATCHES_QUERY                                                                              \
  "SELECT CAST(path AS INTEGER), printf('%d\t%d\t%d\t%d\t%s\t%s\t%s\t%s\t%s\n', seq, line, col,"   \
  " last_seq, text, json_extract(captures, '$.A'), json_extract(captures, '$.B'),"                 \
  " json_extract(captures, '$.C'), json_extract(captures, '$.D')) FROM matches(?1)"

// Compares both matchers on `pattern`, and returns whether it matched. One query in 8 uses narrow
// seq ranges, which exercise a different code path.
static bool check_pattern(const NaivePattern *pattern, int seed) {
  Buffer text = {}, actual_rows[FILE_COUNT] = {};
  format_pattern(pattern, &text);
  SqlValue argument = sql_text((char *)text.bytes);
  Query query = pick_index(8) ? QUERY(&database, MATCHES_QUERY, argument)
                              : QUERY(&database,
                                      MATCHES_QUERY " WHERE seq < 9 UNION ALL " MATCHES_QUERY
                                                    " WHERE seq BETWEEN 9 AND 30"
                                                    " UNION ALL " MATCHES_QUERY " WHERE seq > 30",
                                      argument);
  while (query_next(&query))
    buffer_printf(&actual_rows[query_get_integer(&query, 0)], "%s", query_get_text(&query, 1));
  ASSERT_OK(query_end(&query, &test_message));
  bool matched = false;
  for (int i = 0; i < FILE_COUNT; i++) {
    Buffer expected_rows = {};
    naive_search(pattern, &files[i], &expected_rows);
    matched |= expected_rows.size > 0;
    const char *expected = expected_rows.size ? (char *)expected_rows.bytes : "";
    const char *actual = actual_rows[i].size ? (char *)actual_rows[i].bytes : "";
    if (strcmp(expected, actual) != 0) {
      shell_run("cat src/%02d.*", i);
      ck_abort_msg("seed %d, pattern%s\nin file %d:\n%s\nexpected:\n%.1400s\nactual:\n%.1400s",
                   seed, text.bytes, i, shell.out, expected, actual);
    }
    buffer_free(&expected_rows);
    buffer_free(&actual_rows[i]);
  }
  buffer_free(&text);
  return matched;
}

START_TEST(matcher_equals_naive_matcher) {
  rng = (Random){(uint64_t)_i};
  // Two ingests create multiple segments, which are distributed among the threads.
  for (int i = 0; i < FILE_COUNT; i++) {
    write_source(i);
    if ((i + 1) % (FILE_COUNT / 2) == 0) ASSERT_EXIT(0, "lexmill ingest src");
  }
  ASSERT_OK(store_open("tokens.db", &database, &test_message));
  ck_assert_int_eq(tables_register(database.connection, 2), SQLITE_OK);
  load_files();
  int matched_count = 0;
  for (int i = 0; i < PATTERN_COUNT; i++) {
    NaivePattern pattern = generate_pattern();
    matched_count += check_pattern(&pattern, _i);
  }
  store_close(&database);
  ck_assert_int_gt(matched_count, PATTERN_COUNT / 3);
}
END_TEST

void test_register(TCase *tests) {
  const char *seed_count_text = getenv("SEARCH_SEEDS");
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_loop_test(tests, matcher_equals_naive_matcher, 0,
                      seed_count_text ? (int)strtol(seed_count_text, nullptr, 10)
                                      : scale_iterations(DEFAULT_SEED_COUNT));
}
