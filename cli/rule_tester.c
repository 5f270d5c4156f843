#include "cli/rule_tester.h"

#include "cli/flags.h"
#include "cli/search_common.h"
#include "cli/terminal.h"
#include "pipeline/rules/rule_scan.h"
#include "store/catalog/open.h"

// One example in one language. Its file is named after its index.
typedef struct {
  const Rule *rule;
  const RuleExample *example;
  Language language;
  bool has_finding;
} TestCase;

typedef struct {
  TestCase *items;
  size_t count, capacity;
} TestCases;

static void free_cases(TestCases *cases) { free(cases->items); }

static Status add_cases(TestCases *cases, const Rule *rule, Message *message) {
  if (!rule->example_count)
    report_error("%s: line %zu: %s has no tests", rule->path, rule->line, rule->id);
  for (Language language = 0; language < LANGUAGE_COUNT; language++) {
    for (size_t i = 0; i < rule->example_count && rule->languages >> language & 1; i++) {
      if (!ARRAY_RESERVE(cases->items, cases->capacity, cases->count + 1))
        return fail_no_memory(message);
      cases->items[cases->count++] = (TestCase){rule, &rule->examples[i], .language = language};
    }
  }
  return STATUS_OK;
}

static Status write_case(const char *directory, const TestCase *test, size_t index,
                         Message *message) {
  SCOPED(buffer_free) Buffer buffer = {};
  buffer_printf(&buffer, "%s/%zu.%s", directory, index,
                describe_language(test->language).extensions[0]);
  if (buffer.failed) return fail_no_memory(message);
  const char *path = (const char *)buffer.bytes;
  FILE *file = fopen(path, "w");
  if (!file) return fail_errno(message, path);
  bool is_written = fprintf(file, "%s\n", test->example->source) >= 0;
  return fclose(file) == 0 && is_written ? STATUS_OK : fail_errno(message, path);
}

static Status open_examples(const TestCases *cases, Database *database, Message *message) {
  SCOPED(temporary_directory_remove) Buffer directory = {};
  TRY(temporary_directory_create(&directory, message));
  const char *path = (const char *)directory.bytes;
  for (size_t i = 0; i < cases->count; i++) TRY(write_case(path, &cases->items[i], i, message));
  SCOPED(buffer_free) Buffer buffer = {};
  buffer_printf(&buffer, "examples=%s", path);
  if (buffer.failed) return fail_no_memory(message);
  const char *input = (const char *)buffer.bytes;
  bool is_partial;
  TRY(open_searched_database((StringList){&input, 1}, nullptr, database, &is_partial, message));
  int64_t file_count;
  TRY(QUERY_INTEGER(database, &file_count, message, "SELECT count(*) FROM files"));
  if ((size_t)file_count == cases->count) return STATUS_OK;
  return fail(message, STATUS_USAGE, "%zu of the examples are not C or Rust source text",
              cases->count - (size_t)file_count);
}

static Status record_finding(void *context, const RuleFinding *finding, Message *message) {
  TestCase *test = &((TestCases *)context)->items[strtoul(finding->path, nullptr, 10)];
  if (test->rule != finding->rule) return STATUS_OK;
  test->has_finding = true;
  if (!finding->error) return STATUS_OK;
  return fail(message, STATUS_LIMIT, "%s: line %zu: %s", test->rule->path, test->example->line,
              finding->error);
}

static Status run_cases(const RuleSet *rules, TestCases *cases, Message *message) {
  SCOPED(store_close) Database database = {};
  TRY(open_examples(cases, &database, message));
  SCOPED(segment_cache_free)
  SegmentCache corpus = {.database = {.connection = database.connection}, .jobs = get_job_count()};
  SCOPED(file_filter_free) FileFilter filter = {};
  file_filter_reset(&filter);
  return rules_scan(&(RuleScan){rules, &corpus, &filter, .ignores_paths = true,
                                .consume = record_finding, .context = cases},
                    message);
}

Status test_rules(const RuleSet *rules, size_t *failure_count, Message *message) {
  SCOPED(free_cases) TestCases cases = {};
  for (size_t i = 0; i < rules->count; i++) TRY(add_cases(&cases, &rules->rules[i], message));
  if (!cases.count) return fail(message, STATUS_USAGE, "--test: no rule has an example");
  TRY(run_cases(rules, &cases, message));
  *failure_count = 0;
  for (const TestCase *test = cases.items; test < cases.items + cases.count; test++) {
    if (test->has_finding == test->example->expects_finding) continue;
    ++*failure_count;
    print_line(stdout, "%s:%zu: %s %s: %s", test->rule->path, test->example->line, test->rule->id,
               test->has_finding ? "matches a no-match example" : "misses a match example",
               test->example->source);
  }
  print_line(stderr, "%s, %s, %zu failed", format_count(rules->count, "rule").text,
             format_count(cases.count, "example").text, *failure_count);
  return STATUS_OK;
}
